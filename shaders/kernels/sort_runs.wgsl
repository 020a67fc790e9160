// Cuts rows into runs of `p.run` entries, a power of two, and writes the first `p.kept` of each in order.
// A workgroup sorts the runs that fill its tile with a bitonic network. Once blocks are longer than `p.live`,
// only that many entries of each stay in play, so the work halves with every round.
#include "ordering/entries.wgsl"

const TILE = {{ tile }}u;
const EACH = TILE / THREADS;

var<workgroup> entries: array<Entry, TILE>;

fn put_in_order(low: u32, high: u32) {
    let a = entries[low];
    let b = entries[high];
    if entry_precedes(b, a) {
        entries[low] = b;
        entries[high] = a;
    }
}

// Where item `i` lies if every `stride` entries begin with `count` items. Both are powers of two.
fn spaced(i: u32, count: u32, stride: u32) -> u32 { return (i >> firstTrailingBit(count)) * stride + (i & (count - 1)); }

fn sort_tile(thread: u32) {
    for (var block = 2u; block <= p.run; block *= 2) {
        let blocks = TILE >> firstTrailingBit(block);
        let half = min(block / 2, p.live);
        workgroupBarrier();
        for (var i = thread; i < blocks * half; i += THREADS) {
            let low = spaced(i, half, block);
            put_in_order(low, (low ^ (half - 1)) + block / 2);
        }
        let live = min(block, p.live);
        for (var distance = half / 2; distance > 0; distance /= 2) {
            workgroupBarrier();
            for (var i = thread; i < blocks * live / 2; i += THREADS) {
                let low = spaced(spaced(i, distance, 2 * distance), live, block);
                put_in_order(low, low + distance);
            }
        }
    }
    workgroupBarrier();
}

fn run(group: u32, thread: u32) {
    let lanes = p.run / EACH;
    let team = thread / lanes;
    let index = coordinates(group * (THREADS / lanes) + team, vec4((p.shape.x + p.run - 1) / p.run, p.shape.yzw));
    let start = index.x * p.run;
    let count = select(0, min(p.run, p.shape.x - start), index.w < p.shape.w);
    for (var turn = 0u; turn < EACH; turn++) {
        let i = turn * lanes + thread % lanes;
        var entry = LAST_ENTRY;
        if i < count { entry = load_entry(vec4(start + i, index.yzw)); }
        entries[team * p.run + i] = entry;
    }
    sort_tile(thread);
    for (var i = thread % lanes; i < min(count, p.kept); i += lanes) {
        store_entry(vec4(index.x * p.kept + i, index.yzw), entries[team * p.run + i]);
    }
}
