// Sorts the columns of an expert product into tiles that share an expert, in one workgroup. `lists` gets each
// tile's expert and then each tile's columns, with -1 for unused ones. The order within an expert varies from
// run to run, but no result depends on it.
#include "product/sites.wgsl"

// A bin for each expert, and a last one for the columns that have none.
var<workgroup> counts: array<atomic<u32>, {{ bins }}>;
var<workgroup> first_tiles: array<u32, {{ bins }}>;

const TILE_COLUMNS = {{ tile_columns }}u;
const UNUSED_TILE = 0x7fffffffu;

fn column_site(column: u32) -> Site { return site_at(vec3(column % p.columns, column / p.columns, 0)); }
fn tiles_in(bin: u32) -> u32 { return (atomicLoad(&counts[bin]) + TILE_COLUMNS - 1) / TILE_COLUMNS; }

fn run(group: u32, thread: u32) {
    let total = p.columns * p.batches.x;
    for (var bin = thread; bin <= p.experts; bin += THREADS) {
        atomicStore(&counts[bin], 0u);
    }
    for (var i = thread; i < p.column_tiles * (TILE_COLUMNS + 1); i += THREADS) {
        lists_set_word(i * 4, select(0xffffffffu, UNUSED_TILE, i < p.column_tiles));
    }
    storageBarrier();
    workgroupBarrier();
    for (var column = thread; column < total; column += THREADS) {
        let site = column_site(column);
        if is_ours(site) { atomicAdd(&counts[min(site.matrix.x, p.experts)], 1u); }
    }
    workgroupBarrier();
    for (var bin = thread; bin <= p.experts; bin += THREADS) {
        var first = 0u;
        for (var earlier = 0u; earlier < bin; earlier++) {
            first += tiles_in(earlier);
        }
        first_tiles[bin] = first;
        for (var tile = 0u; tile < tiles_in(bin); tile++) {
            lists_set_word((first + tile) * 4, select(NO_MATRIX, bin, bin < p.experts));
        }
    }
    workgroupBarrier();
    for (var column = thread; column < total; column += THREADS) {
        let site = column_site(column);
        if is_ours(site) {
            let bin = min(site.matrix.x, p.experts);
            let position = first_tiles[bin] * TILE_COLUMNS + atomicSub(&counts[bin], 1u) - 1;
            lists_set_word((p.column_tiles + position) * 4, column);
        }
    }
}
