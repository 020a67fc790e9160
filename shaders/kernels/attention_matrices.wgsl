// Attention for many queries, on cooperative matrices. A workgroup takes ROWS queries, counted through the heads
// that share a cache and then through tokens, and meets KEYS keys at a time. A subgroup takes one matrix of queries:
// sharing two between neighbours loads the keys and values half as often, but is no faster.
#from "lib/team.wgsl" import team_reduction
#include "attention/common.wgsl"
#include "lib/matrices.wgsl"

#set side = caps.matrix
#set rows = threads // caps.subgroup * side
#set row_lanes = caps.subgroup // side
#set lane_quads = tile_keys // 4 // row_lanes
#set key_slices = (key_size + side - 1) // side
#set value_slices = (value_size + side - 1) // side
const ROWS = {{ rows }}u;
const KEYS = {{ tile_keys }}u;
const ROW_LANES = {{ row_lanes }}u;
// Pitches in quads, padded to stagger rows over the memory banks.
const TILE_PITCH = {{ [key_slices, value_slices]|max }} * SIDE / 4 + 2;
const SCORE_PITCH = KEYS / 4 + 1;
const WEIGHT_PITCH = KEYS / 4 + 2;
// Rescaling the sums goes through memory, so the running maximum may lag by this much: weights stay below 2^8.
const LAG = 8.0;

// Holds the queries, and then each tile of keys and of values in turn.
var<workgroup> tile: array<{{ tile_quad("f16") }}, ROWS * TILE_PITCH>;
var<workgroup> scores: array<{{ tile_quad("f32") }}, ROWS * SCORE_PITCH>;
var<workgroup> weights: array<{{ tile_quad("f16") }}, ROWS * WEIGHT_PITCH>;
// Each holds the number of the latest tile in which it was true, so that none needs clearing.
struct Stamps {
    // Some query sees this key; or sees every key of this lane's share.
    key: array<u32, KEYS>,
    share: array<u32, 4>,
    // Some query sees some key. Even and odd tiles take turns, as a skipped tile has only one barrier.
    any: array<u32, 2>,
    rescale: u32,
    padding: u32,
}
var<workgroup> stamps: Stamps;
const SHARE = KEYS / ROW_LANES;

#set mask_vectors = lane_quads // 2 if "mask" in operands and operands.mask.wide else 0
alias MaskBits = array<vec4<u32>, {{ [mask_vectors, 1]|max }}>;

// The mask over a lane's share of a tile, or ones where that is not cheap to read.
fn fetch_mask(row: u32, key: u32, end: u32) -> MaskBits {
    var bits = MaskBits();
    bits[0].x = u32({{ "key + SHARE > end" if mask_vectors or "mask" not in operands else "true" }});
    if key + SHARE <= end {
#for i in range(mask_vectors)
        bits[{{ i }}] = mask_vector((row + key) * 2 + {{ 16 * i }});
#endfor
    }
    return bits;
}

// Over a long context most of the mask is zero.
fn is_clear(bits: MaskBits) -> bool {
    return all((bits[0]{% for i in range(1, mask_vectors) %} | bits[{{ i }}]{% endfor %}) == vec4(0u));
}

{{ team_reduction("row_max", "f32", row_lanes, "max") }}
{{ team_reduction("row_sum", "f32", row_lanes) }}

#for n, size, slices in [("k", key_size, key_slices), ("v", value_size, value_slices)]
#set units = slices * side // 8
#set turns = (tile_keys * units + threads - 1) // threads
fn fetch_{{ n }}(base: u32, query: vec3<u32>, thread: u32) -> array<Raw, {{ turns }}> {
    return array(
#for t in range(turns)
        {{ n }}_fetch(
            {{ n }}_row(cache_row(base + (thread + {{ t }} * THREADS) / {{ units }}, query.z), query),
            min((thread + {{ t }} * THREADS) % {{ units }}, {{ (size - 1) // 8 }}),
            {{ size }},
        ),
#endfor
    );
}

fn stage_{{ n }}(raw: array<Raw, {{ turns }}>, stamp: u32, thread: u32) {
#for t in range(turns)
    if {{ "true" if (t + 1) * threads <= tile_keys * units else "thread < " ~ (tile_keys * units - t * threads) }} {
        let key = (thread + {{ t }} * THREADS) / {{ units }};
        let unit = (thread + {{ t }} * THREADS) % {{ units }};
        var halves = {{ n }}_halves(raw[{{ t }}], unit);
#if n == "v"
        // Hidden entries of a cache may hold anything, and zero times NaN is NaN.
        if stamps.key[key] != stamp && stamps.share[key / SHARE] != stamp { halves = array<vec4<f16>, 2>(); }
#endif
        let quads = {{ n }}_columns(unit) / 4;
        tile[key * TILE_PITCH + quads.x] = {{ to_tile("f16", "halves[0]") }};
        tile[key * TILE_PITCH + {{ "quads.y" if operands[n].kind == "quant" else "quads.x + 1" }}] = {{ to_tile("f16", "halves[1]") }};
    }
#endfor
}
#endfor

#macro store_matrix(name, column=0)
{
    let result = {{ name }};
    let destination = &scores[own * SCORE_PITCH + {{ column // 4 }}]{{ quad_start }};
    coopStoreT(result, destination, score_pitch);
}
#endmacro

fn run(group: u32, thread: u32) {
    let queries = p.tokens * p.sharing;
    let row_tiles = (queries + ROWS - 1) / ROWS;
    let index = coordinates(group, vec4(p.heads / p.sharing, p.splits, row_tiles, 0x7fffffff));
    let row = thread / ROW_LANES;
    let lane = thread % ROW_LANES;
    // Under a causal mask the last tokens have the most work, so they start first.
    let rank = (row_tiles - 1 - index.z) * ROWS + row;
    let query = vec3(min(rank / p.sharing, p.tokens - 1), index.x * p.sharing + rank % p.sharing, index.w);
    let cache = vec3(0, index.x * p.sharing, index.w);
    // The subgroup's first query.
    let own = thread / SUBGROUP * SIDE;

    let q_row = q_offset(vec4(0, query));
    var largest = 0.0;
    for (var quad = lane; quad < KEY_SIZE / 4; quad += ROW_LANES) {
        largest = max(largest, max_of(abs(q_inner_quad(q_row, quad * 4))));
    }
    let q_scale = half_range_scale(row_max(largest, thread));
    for (var quad = lane; quad < {{ key_slices }} * SIDE / 4; quad += ROW_LANES) {
        tile[row * TILE_PITCH + quad] = {{ to_tile("f16", "vec4<f16>(q_quad(q_row, quad * 4, KEY_SIZE).xzyw * q_scale)") }};
    }
    if thread == 0 { stamps = Stamps(); }
    workgroupBarrier();
#for d in range(key_slices)
    let q{{ d }} = coopLoadT<Left>(&tile[own * TILE_PITCH + {{ d }} * SIDE / 4]{{ quad_start }}, TILE_PITCH{{ per_quad }});
#endfor
#for d in range(value_slices)
    var sums{{ d }} = Accumulator();
#endfor
    var state = initial_state(query.y, p.first_split + index.y == 0);
    state.y *= f32(lane == 0);
    var has_sums = false;
    let slope = mask_slope(query.y);
    let mask_start = mask_row(query);
    let score_pitch = SCORE_PITCH{{ per_quad }};

    let start = index.y * p.split_keys;
    let end = min(start + p.split_keys, p.keys);
    var stamp = 0u;
    // Few subgroups fit on a core, so each load is issued a product before it is needed.
    var keys = fetch_k(start, cache, thread);
    var next_clear = is_clear(fetch_mask(mask_start, start + lane * SHARE, end));
    for (var base = start; base < end; base += KEYS) {
        stamp++;
        let first_key = base + lane * SHARE;
        let clear = next_clear;
        let next_mask = fetch_mask(mask_start, first_key + KEYS, end);
        if clear {
            stamps.share[lane] = stamp;
            stamps.any[stamp % 2] = stamp;
        } else {
            for (var i = 0u; i < SHARE; i += 4) {
                let visible = mask_at(mask_start, first_key + i, end) > vec4(HIDDEN);
#for e in range(4)
                if visible[{{ e }}] { stamps.key[lane * SHARE + i + {{ e }}] = stamp; }
#endfor
                if any(visible) { stamps.any[stamp % 2] = stamp; }
            }
        }
        workgroupBarrier();
        if stamps.any[stamp % 2] != stamp {
            keys = fetch_k(base + KEYS, cache, thread);
            next_clear = is_clear(next_mask);
            continue;
        }

        stage_k(keys, stamp, thread);
        let values = fetch_v(base, cache, thread);
        workgroupBarrier();
        // The chains of products are interleaved, so that none waits for the one before.
#for d in range(key_slices)
#for j in range(tile_keys // side)
        let key{{ j }}_{{ d }} = coopLoad<Right>(&tile[{{ j }} * SIDE * TILE_PITCH + {{ d }} * SIDE / 4]{{ quad_start }}, TILE_PITCH{{ per_quad }});
#if d == 0
        var dots{{ j }} = Accumulator();
#endif
        dots{{ j }} = coopMultiplyAdd(q{{ d }}, key{{ j }}_{{ d }}, dots{{ j }});
#endfor
#endfor
#for j in range(tile_keys // side)
        {{ store_matrix("dots" ~ j, j * side) }}
#endfor
        next_clear = is_clear(next_mask);
        workgroupBarrier();
        let own_quads = row * SCORE_PITCH + lane * SHARE / 4;
        var lane_scores: array<vec4<f32>, SHARE / 4>;
#for is_clear in [true, false]
        {{ "if clear" if is_clear else "else" }} {
#for i in range(lane_quads)
#set dots = from_tile("scores[own_quads + " ~ i ~ "]")
#if is_clear
            lane_scores[{{ i }}] = plain_scores({{ dots }} * (1.0 / q_scale));
#else
            lane_scores[{{ i }}] = scores_of({{ dots }} * (1.0 / q_scale), mask_at(mask_start, first_key + {{ 4 * i }}, end), slope);
#endif
#endfor
        }
#endfor
        var most = LOWEST;
#for i in range(lane_quads)
        most = max(most, max_of(lane_scores[{{ i }}]));
#endfor
        most = row_max(most, thread);
        let raises = most > state.x + LAG;
        let decay = select(1.0, exp2(state.x - most), raises);
        state = vec2(select(state.x, most, raises), state.y * decay);
#for i in range(lane_quads)
        let weights{{ i }} = weights_of(lane_scores[{{ i }}], state.x);
        state.y += sum_of(weights{{ i }});
        weights[row * WEIGHT_PITCH + lane * SHARE / 4 + {{ i }}] = {{ to_tile("f16", "vec4<f16>(weights" ~ i ~ ")") }};
#endfor
        if raises && has_sums { stamps.rescale = stamp; }
        has_sums |= most > LOWEST;

        stage_v(values, stamp, thread);
        keys = fetch_k(base + KEYS, cache, thread);
        workgroupBarrier();
        if stamps.rescale == stamp {
#for d in range(value_slices)
            workgroupBarrier();
            {{ store_matrix("sums" ~ d) }}
            workgroupBarrier();
            for (var quad = lane; quad < SIDE / 4; quad += ROW_LANES) {
#if caps.scalar_tiles
                scores[row * SCORE_PITCH + quad] = to_tile_f32(from_tile(scores[row * SCORE_PITCH + quad]) * decay);
#else
                scores[row * SCORE_PITCH + quad] *= decay;
#endif
            }
            workgroupBarrier();
            sums{{ d }} = coopLoadT<Accumulator>(&scores[own * SCORE_PITCH]{{ quad_start }}, score_pitch);
#endfor
        }
#for j in range(tile_keys // side)
        let left{{ j }} = coopLoadT<Left>(&weights[own * WEIGHT_PITCH + {{ j }} * SIDE / 4]{{ quad_start }}, WEIGHT_PITCH{{ per_quad }});
#for d in range(value_slices)
        let value{{ j }}_{{ d }} = coopLoadT<Right>(&tile[{{ j }} * SIDE * TILE_PITCH + {{ d }} * SIDE / 4]{{ quad_start }}, TILE_PITCH{{ per_quad }});
        sums{{ d }} = coopMultiplyAdd(left{{ j }}, value{{ j }}_{{ d }}, sums{{ d }});
#endfor
#endfor
    }

    state.y = row_sum(state.y, thread);
#for d in range(value_slices)
    workgroupBarrier();
    {{ store_matrix("sums" ~ d) }}
    workgroupBarrier();
    for (var quad = lane; quad < SIDE / 4; quad += ROW_LANES) {
        let column = {{ d }} * SIDE + quad * 4;
        if rank < queries && column < VALUE_SIZE {
            store_result(query, index.y, column, {{ from_tile("scores[row * SCORE_PITCH + quad]") }}.xzyw, state);
        }
    }
#endfor
}
