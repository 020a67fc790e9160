// A column of a product: its coordinates 1 to 3 in the result, and the matrix of weights that it meets.
struct Site { place: vec3<u32>, matrix: vec2<u32> }

// The matrix of a column whose expert id is negative. Its sums are zero.
const NO_MATRIX = 0xffffffffu;

fn site_at(place: vec3<u32>) -> Site {
#if "ids" in operands
    let id = ids_integer(ids_offset(vec4(place.xy, 0, 0)));
    return Site(place, vec2(select(u32(id) - p.first_expert, NO_MATRIX, id < 0), 0));
#elif batched and not routed
    return Site(place, place.yz / p.sharing);
#else
    return Site(place, vec2(0u));
#endif
}

fn has_matrix(site: Site) -> bool { return {{ "site.matrix.x < p.experts" if routed else "true" }}; }

// The site, with a matrix that is safe to read even if it has none.
fn readable(site: Site) -> Site { return Site(site.place, select(vec2(0u), site.matrix, has_matrix(site))); }

// Experts too large for one binding take several dispatches; the first also writes the zeros.
fn is_ours(site: Site) -> bool {
    return has_matrix(site){{ " || (site.matrix.x == NO_MATRIX && p.first_expert == 0)" if routed else "" }};
}

#if "x" in operands
#if several_inputs
// Where in `x` the input of this workgroup's segment starts.
var<private> input_start: u32;
#endif
fn input_row(place: vec3<u32>) -> u32 {
    return {{ "input_start + " if several_inputs }}x_offset(vec4(0, place.x{{ " % p.input_slots" if routed else "" }}, place.yz));
}
#endif
