// Cuts rows into runs of EACH entries for each thread, and writes the first `p.kept` of each, in no order. A workgroup
// finds the last entry that it keeps, a byte at a time, by counting the entries that begin as that one does.
#from "lib/team.wgsl" import team_scan
#include "ordering/entries.wgsl"
{{ team_scan("in_earlier_bins", "u32", 256) }}
{{ team_scan("in_earlier_threads", "u32", threads) }}

const EACH = {{ each }}u;
const BINS = 256u;

// The bytes of the last entry that are known so far; how many entries begin so, and how many of those are kept.
struct Limit { entry: Entry, size: u32, kept: u32 }

var<workgroup> bins: array<atomic<u32>, BINS>;
var<workgroup> found: Limit;

fn run(group: u32, thread: u32) {
    let index = coordinates(group, vec4((p.shape.x + EACH * THREADS - 1) / (EACH * THREADS), p.shape.yzw));
    let start = index.x * EACH * THREADS;
    let count = min(EACH * THREADS, p.shape.x - start);
    let kept = min(p.kept, count);
#for e in range(each)
    let exists{{ e }} = thread + {{ e }} * THREADS < count;
    let entry{{ e }} = load_entry(vec4(start + min(thread + {{ e }} * THREADS, count - 1), index.yzw));
#endfor

    var limit = Limit(Entry(), count, kept);
    var unknown = LAST_ENTRY;
    if thread < BINS { atomicStore(&bins[thread], 0u); }
    workgroupBarrier();
    // No two entries are equal, so this ends with the last byte at the latest.
    for (var byte = 0u; limit.kept < limit.size; byte++) {
        let shift = 24 - byte % 4 * 8;
#for e in range(each)
        if exists{{ e }} && all((entry{{ e }} & ~unknown) == limit.entry) {
            atomicAdd(&bins[(select(entry{{ e }}.y, entry{{ e }}.x, byte < 4) >> shift) % BINS], 1u);
        }
#endfor
        workgroupBarrier();
        var size = 0u;
        if thread < BINS { size = atomicExchange(&bins[thread], 0u); }
        let before = in_earlier_bins(size, thread);
        let unit = select(Entry(0, 1), Entry(1, 0), byte < 4) << vec2(shift);
        if before < limit.kept && limit.kept <= before + size { found = Limit(limit.entry + thread * unit, size, limit.kept - before); }
        limit = workgroupUniformLoad(&found);
        unknown -= (BINS - 1) * unit;
    }

#for e in range(each)
    let is_kept{{ e }} = exists{{ e }} && !entry_precedes(limit.entry | unknown, entry{{ e }});
#endfor
    var place = index.x * p.kept + in_earlier_threads({% for e in range(each) %}{{ " + " if e }}u32(is_kept{{ e }}){% endfor %}, thread);
#for e in range(each)
    if is_kept{{ e }} { store_entry(vec4(place, index.yzw), entry{{ e }}); }
    place += u32(is_kept{{ e }});
#endfor
}
