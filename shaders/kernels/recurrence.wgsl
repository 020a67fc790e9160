// Linear recurrences. Each head has a state S of SIZE keys by COLUMNS values, which a token changes and then reads:
//   linear  S = gate S + k v
//   wkv6    the same, but it reads bonus k v + S beforehand
//   wkv7    S = gate S + k v + rewrite (recall . S)
//   delta   S = exp(gate) S, then S += rate k (v - k . S)
//   scan    S = exp(step gate) S + step k v, where step = softplus(rate)
// The result is q . S. Columns are independent, so a team keeps four of them in registers for a whole sequence,
// with the keys dealt out to its lanes in quads.
#from "lib/team.wgsl" import team_reduction
#include "lib/math.wgsl"
#include "lib/states.wgsl"
{{ team_reduction("key_sum", "vec4<f32>", lanes) }}

const SIZE = {{ size }}u;
const COLUMNS = {{ columns }}u;
const LANES = {{ lanes }}u;
#set quads = (size + 4 * lanes - 1) // (4 * lanes)
#set per_key = ["k", "q", "bonus", "recall", "rewrite", "gate" if gate_per_key else ""]|select("in", operands)|list
#set per_head = ["rate", "" if gate_per_key else "gate"]|select("in", operands)|list
// Tokens are loaded this many at a time, a turn before their use: too few threads run to hide the wait otherwise.
#set ahead = 1 if few_tokens else 4 if quads * per_key|length <= 4 else 2

// Masking a quad would wait for its load, so it is left out where no quad can overhang.
#macro quad(n, row, column, count, whole)
{{ n }}_{{ "inner_" if whole else "" }}quad({{ row }}, {{ column }}{{ "" if whole else ", " ~ count }})
#endmacro

struct Place {
    // The first column, the head, zero and the sequence.
    index: vec4<u32>,
    k: vec4<u32>,
    q: vec4<u32>,
    lane: u32,
    // Teams past the end repeat another's work, to take part in barriers, and write nothing.
    writes: bool,
}

struct Token {
    v: vec4<f32>,
#for n in per_key
    {{ n }}: array<vec4<f32>, {{ quads }}>,
#endfor
#for n in per_head
    {{ n }}: f32,
#endfor
}

// One vector of four columns for each of a quad's keys.
var<private> state: array<mat4x4<f32>, {{ quads }}>;

fn outer(keys: vec4<f32>, values: vec4<f32>) -> mat4x4<f32> {
    return mat4x4(keys.x * values, keys.y * values, keys.z * values, keys.w * values);
}

fn decayed(block: mat4x4<f32>, by: vec4<f32>) -> mat4x4<f32> {
    return mat4x4(block[0] * by.x, block[1] * by.y, block[2] * by.z, block[3] * by.w);
}

// `sharing` counts the neighbouring heads that share a row, the rows, and the sequences that share them.
fn shared_index(index: vec4<u32>, sharing: vec4<u32>) -> vec4<u32> {
    return vec4(0, index.y / sharing.x % sharing.y, 0, index.w / sharing.z);
}

fn first_key(place: Place, quad: u32) -> u32 { return (quad * LANES + place.lane) * 4; }

// In memory, a state has a row for each key or a row for each column.
const ROWS = {{ "SIZE" if by_keys else "COLUMNS" }};
const ROW_LENGTH = {{ "COLUMNS" if by_keys else "SIZE" }};

// The first column and row of a block in memory.
fn corner(place: Place, quad: u32) -> vec2<u32> {
    return vec2(place.index.x, first_key(place, quad)).{{ "xy" if by_keys else "yx" }};
}

fn load_block(place: Place, quad: u32, source: u32) -> mat4x4<f32> {
    let at = corner(place, quad);
    var block: mat4x4<f32>;
#for i in range(4)
    let row{{ i }} = initial_offset(vec4(0, place.index.y * ROWS + min(at.y + {{ i }}, ROWS - 1), source, 0));
    block[{{ i }}] = select(vec4(0.0), initial_quad(row{{ i }}, at.x, ROW_LENGTH), at.y + {{ i }} < ROWS);
#endfor
    return {{ "block" if by_keys else "transpose(block)" }};
}

fn store_block(place: Place, quad: u32, slot: u32, held: mat4x4<f32>) {
    let at = corner(place, quad);
    if !place.writes || at.x >= ROW_LENGTH { return; }
    let block = {{ "held" if by_keys else "transpose(held)" }};
#for i in range(4)
    if at.y + {{ i }} < ROWS {
        let row = vec4(0, place.index.y * ROWS + at.y + {{ i }}, place.index.w, slot);
#for n in ["states", "cache"] if n in operands
        {{ n }}_set_quad({{ n }}_offset(row), at.x, ROW_LENGTH, block[{{ i }}]);
#endfor
    }
#endfor
}

fn store_state(place: Place, slot: u32) {
#for i in range(quads)
    store_block(place, {{ i }}, slot, state[{{ i }}]);
#endfor
}

fn load_token(place: Place, time: u32) -> Token {
    let when = vec4(0, 0, min(time, p.shape.z - 1), 0);
    let own = vec4(0, place.index.yzw) + when;
    var token: Token;
    token.v = {{ quad("v", "v_offset(own)", "place.index.x", "COLUMNS", columns % 4 == 0) }};
#for n in per_key
    let {{ n }}_row = {{ n }}_offset({{ "place." ~ n ~ " + when" if n in ["k", "q"] else "own" }});
#for i in range(quads)
    token.{{ n }}[{{ i }}] = {{ quad(n, n ~ "_row", "first_key(place, " ~ i ~ ")", "SIZE", (i + 1) * lanes * 4 <= size) }};
#endfor
#endfor
#for n in per_head
    token.{{ n }} = {{ n }}_get({{ n }}_offset(own));
#endfor
    return token;
}

// This lane's share of `keys . S`.
fn read_state(keys: array<vec4<f32>, {{ quads }}>) -> vec4<f32> {
    return {% for i in range(quads) %}{{ " + " if i else "" }}state[{{ i }}] * keys[{{ i }}]{% endfor %};
}

fn advance(place: Place, token: Token, time: u32, thread: u32) {
    var v = token.v;
#if rule == "wkv6"
    var share = read_state(token.q);
#for i in range(quads)
    share += v * dot(token.q[{{ i }}], token.bonus[{{ i }}] * token.k[{{ i }}]);
#endfor
#elif rule == "wkv7"
    let recalled = key_sum(read_state(token.recall), thread);
#elif rule == "scan"
    let step = softplus(token.rate);
    v *= step;
#endif
#for i in range(quads)
#set gate = "token.gate[" ~ i ~ "]" if gate_per_key else "token.gate"
#set decay = "exp(" ~ gate ~ ")" if rule == "delta" else "exp(step * " ~ gate ~ ")" if rule == "scan" else gate
    state[{{ i }}] = decayed(state[{{ i }}], vec4({{ decay }}));
#endfor
#if rule == "delta"
    v = (v - key_sum(read_state(token.k), thread)) * token.rate;
#endif
#for i in range(quads)
    state[{{ i }}] += outer(token.k[{{ i }}], v);
#if rule == "wkv7"
    state[{{ i }}] += outer(token.rewrite[{{ i }}], recalled);
#endif
#endfor
    let result = key_sum({{ "share" if rule == "wkv6" else "read_state(token.q)" }}, thread) * p.scale;
    if place.writes && place.lane == 0 {
        dst_set_quad(dst_offset(vec4(0, place.index.y, time, place.index.w)), place.index.x, COLUMNS, result);
    }
#if keeps_history
    let age = p.shape.z - 1 - time + p.later_tokens;
    if age > 0 && age < p.slots { store_state(place, age); }
#endif
}

fn run(group: u32, thread: u32) {
    let team = coordinates(group * (THREADS / LANES) + thread / LANES, vec4((COLUMNS + 3) / 4, p.shape.y, 1, 1));
    let index = vec4(team.x * 4, team.yz, min(team.w, p.shape.w - 1));
    let place = Place(
        index, shared_index(index, p.k_sharing), shared_index(index, p.q_sharing), thread % LANES, team.w < p.shape.w,
    );
    let source = state_of(index.w);
#for i in range(quads)
    state[{{ i }}] = load_block(place, {{ i }}, source);
#endfor
#for t in range(ahead)
    var next{{ t }} = load_token(place, {{ t }});
#endfor
    // With no branch between them, the tokens of a turn can overlap.
    var time = 0u;
    for (; time + {{ ahead }} <= p.shape.z; time += {{ ahead }}) {
#for t in range(ahead)
        let token{{ t }} = next{{ t }};
        next{{ t }} = load_token(place, time + {{ ahead + t }});
#endfor
#for t in range(ahead)
        advance(place, token{{ t }}, time + {{ t }}, thread);
#endfor
    }
#if ahead > 1
    for (; time < p.shape.z; time++) { advance(place, load_token(place, time), time, thread); }
#endif
    store_state(place, 0);
}
