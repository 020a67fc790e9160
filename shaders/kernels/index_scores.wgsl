// Scores each key for each token: the sum over heads of weight * relu(q . k), plus the mask.
// A workgroup multiplies ROWS keys by ROWS queries, four units at a time, and a thread keeps four by four products.
// `p.lanes` rows of threads share the heads of a token, so a workgroup takes several tokens if they have few.
const SIDE = 16u;
const ROWS = 4 * SIDE;

var<workgroup> keys: array<vec4<f32>, 8 * ROWS>;
var<workgroup> queries: array<vec4<f32>, 8 * ROWS>;

// The threads that stage one row write to different banks.
fn staged(quad: u32, row: u32) -> u32 { return quad * ROWS + (row ^ (quad & 6)); }

// The first of four heads, and the token, for a row of threads.
fn query_of(tile: vec4<u32>, y: u32) -> vec2<u32> {
    return vec2(y % p.lanes * 4, tile.y * (SIDE / p.lanes) + y / p.lanes);
}

fn stage(k_row: u32, q_row: u32, first_unit: u32, thread: u32) {
    let unit = first_unit + thread % 4;
    var key = array<vec4<f32>, 2>();
    var query = array<vec4<f32>, 2>();
    if unit * 8 < p.size {
        let columns = k_columns(unit);
        key = k_values(k_fetch(k_row, unit, p.size), unit);
        query = array(q_quad(q_row, columns.x, p.size), q_quad(q_row, columns.y, p.size));
    }
    workgroupBarrier();
#for i in range(2)
    keys[staged(thread % 4 * 2 + {{ i }}, thread / 4)] = key[{{ i }}];
    queries[staged(thread % 4 * 2 + {{ i }}, thread / 4)] = query[{{ i }}];
#endfor
    workgroupBarrier();
}

fn run(group: u32, thread: u32) {
    let tile = coordinates(group, p.tiles);
    let x = thread % SIDE;
    let y = thread / SIDE;
    let own = query_of(tile, y);
    let token = min(own.y, p.shape.y - 1);
    let k_row = k_offset(vec4(0, 0, min(tile.x * ROWS + thread / 4, p.shape.x - 1), tile.w));
    var scores = vec4(0.0);
    for (var first_head = 0u; first_head < p.heads; first_head += ROWS) {
        let head = first_head + own.x;
        let q_row = q_offset(vec4(0, min(head + x / 4, p.heads - 1), token, tile.w));
        // A vector of four keys for each head.
        var dots = mat4x4<f32>();
        for (var unit = 0u; unit * 8 < p.size; unit += 4) {
            stage(k_row, q_row, unit, thread);
            for (var quad = 0u; quad < 8; quad++) {
                let block = transpose(mat4x4({% for i in range(4) %}keys[staged(quad, x + {{ i }} * SIDE)], {% endfor %}));
#for i in range(4)
                let query{{ i }} = queries[staged(quad, y * 4 + {{ i }})];
#for j in range(4)
                dots[{{ i }}] += block[{{ j }}] * query{{ i }}[{{ j }}];
#endfor
#endfor
            }
        }
        let weights = weights_quad(weights_offset(vec4(0, token, 0, tile.w)), head, p.heads);
#for i in range(4)
        scores += weights[{{ i }}] * select(vec4(0.0), dots[{{ i }}], dots[{{ i }}] > vec4(0.0));
#endfor
    }

    // The tiles take all the workgroup memory that WebGPU promises, so the sum over heads reuses one.
    workgroupBarrier();
    keys[thread] = scores;
    workgroupBarrier();
    if own.x > 0 || own.y >= p.shape.y { return; }
    for (var lane = 1u; lane < p.lanes; lane++) { scores += keys[thread + lane * SIDE]; }
    for (var i = 0u; i < 4; i++) {
        let index = vec4(tile.x * ROWS + x + i * SIDE, token, 0, tile.w);
        if index.x < p.shape.x {
            dst_set(dst_offset(index), scores[i] + mask_get(mask_offset(vec4(index.xyz, index.w % p.masks))));
        }
    }
}
