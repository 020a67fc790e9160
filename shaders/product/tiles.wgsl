// What the two tiled products share. A workgroup takes TILE_ROWS rows, that is half as many tasks, a tile of
// columns, and one of `p.splits` shares of the depth, in steps of STEP values.
#include "product/sites.wgsl"
#include "product/tile_columns.wgsl"

const TILE_ROWS = {{ tile_rows }}u;
const STEP = {{ step_depth }}u;
const ROUND = {{ round_depth }}u;

struct Tile { columns: u32, first_task: u32, split: u32, site: Site, first_step: u32, end_step: u32 }

fn tile_of(group: u32) -> Tile {
    // Neighbouring workgroups share their weights, which then come from the cache.
    let index = coordinates(group, vec4(p.column_tiles, p.splits, 0x7fffffff, 1));
    let site = tile_site(index.x);
    let steps = select(0, (p.depth + STEP - 1) / STEP, has_matrix(site));
    return Tile(index.x, index.z * (TILE_ROWS / 2), index.y, site, steps * index.y / p.splits, steps * (index.y + 1) / p.splits);
}

// Partial sums lie along the last axis, which a product that is split does not use.
fn result_site(tile: Tile, column: Column) -> Site { return Site(column.place + vec3(0, 0, tile.split), tile.site.matrix); }
