// Cuts the columns of a product into tiles, each of which meets one matrix.
const TILE_COLUMNS = {{ tile_columns }}u;

struct Column { place: vec3<u32>, exists: bool }

#if routed
// The `group_experts` kernel has listed each tile's expert, and then each tile's columns.
fn tile_column(tile: u32, column: u32) -> Column {
    let listed = lists_integer(p.column_tiles + tile * TILE_COLUMNS + column);
    let index = u32(max(listed, 0));
    return Column(vec3(index % p.columns, index / p.columns, 0), listed >= 0);
}

fn tile_site(tile: u32) -> Site { return Site(vec3(0u), vec2(u32(lists_integer(tile)), 0)); }
#else
fn tile_column(tile: u32, column: u32) -> Column {
#if batched
    var place = coordinates(tile, vec4((p.columns + TILE_COLUMNS - 1) / TILE_COLUMNS, p.batches, 1)).xyz;
#else
    var place = vec3(tile, 0, 0);
#endif
    place.x = place.x * TILE_COLUMNS + column;
    return Column(vec3(min(place.x, p.columns - 1), place.yz), place.x < p.columns);
}

fn tile_site(tile: u32) -> Site { return site_at(tile_column(tile, 0).place); }
#endif
