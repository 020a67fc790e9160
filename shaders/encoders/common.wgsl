// What encoders share. Each defines `encode(at)`, which turns `block_values` into the block at that address.
// They make the same choices as ggml's, and one bit of a sum can tip a choice. So arithmetic is kept to C's rounding.

var<private> block_values: array<f32, {{ dst.block }}>;
// The number that is stored for each value, and from STEPS on those of the groups' scales.
var<private> levels: array<u32, {{ dst.block + 32 }}>;
const STEPS = {{ dst.block }}u;
// ggml's searches take groups below this for zero.
const NEGLIGIBLE = 1e-15;

fn significand(x: f32) -> u32 { return (bitcast<u32>(x) & 0x7fffff) | 0x800000; }
fn exponent(x: f32) -> u32 { return (bitcast<u32>(x) >> 23) & 0xff; }

// WGSL's quotient may be a few units off. The remainder is then small, so its low 32 bits are enough to correct it.
fn quotient(a: f32, b: f32) -> f32 {
    let shift = select(23u, 24u, significand(a) < significand(b));
    let under = u32(f32(significand(a)) / f32(significand(b)) * f32(1u << shift)) - 16;
    let remainder = (significand(a) << shift) - under * significand(b);
    let nearest = under + (2 * remainder + significand(b)) / (2 * significand(b));
    let exponents = vec3(exponent(a), exponent(b), exponent(a) - exponent(b) + 150 - shift);
    let bits = ((bitcast<u32>(a) ^ bitcast<u32>(b)) & 0x80000000) | (((exponents.z - 1) << 23) + nearest);
    return select(a / b, bitcast<f32>(bits), all(exponents - 1 < vec3(254u)));
}

fn quotient_or_zero(a: f32, b: f32) -> f32 { return select(quotient(a, b), 0.0, b == 0.0); }

// Keeps the first of the largest magnitude, with its sign.
fn further(best: f32, x: f32) -> f32 { return select(best, x, abs(x) > abs(best)); }

fn extreme_of(first: u32, count: u32) -> f32 {
    var extreme = 0.0;
    for (var i = first; i < first + count; i++) {
        extreme = further(extreme, block_values[i]);
    }
    return extreme;
}

fn range_of(first: u32, count: u32) -> vec2<f32> {
    var range = vec2(block_values[first]);
    for (var i = first; i < first + count; i++) {
        range = vec2(min(range.x, block_values[i]), max(range.y, block_values[i]));
    }
    return range;
}

// Returns what the f16 is worth.
fn store_scale(at: u32, scale: f32) -> f32 {
    let bits = pack2x16float(vec2(scale, 0.0));
    dst_set_half(at, bits);
    return unpack2x16float(opaque(bits)).x;
}

// Fills `count` bytes with `width` bits of each level, from bit `shift` on. `strides` are from byte to byte, and
// from field to field.
fn store_fields(at: u32, count: u32, first: u32, strides: vec2<u32>, shift: u32, width: u32) {
#set size = 2 - dst.bytes % 2
    for (var byte = 0u; byte < count; byte += {{ size }}) {
        var bits = 0u;
        for (var bit = 0u; bit < {{ 8 * size }}; bit += width) {
            let level = levels[first + dot(vec2(byte + bit / 8, bit % 8 / width), strides)];
            bits |= extractBits(level, shift, width) << bit;
        }
        dst_set_{{ "half" if size == 2 else "byte" }}(at + byte, bits);
    }
}

fn store_in_order(at: u32, count: u32, first: u32, shift: u32, width: u32) {
    store_fields(at, count, first, vec2(8 / width, 1), shift, width);
}

// The lowest fields of all the bytes come first.
fn store_planes(at: u32, count: u32, first: u32, shift: u32, width: u32) {
    store_fields(at, count, first, vec2(1, count), shift, width);
}

// The whole block, in planes of `count` bytes.
fn store_levels(at: u32, count: u32, shift: u32, width: u32) {
    for (var first = 0u; first < STEPS; first += count * 8 / width) {
        store_planes(at + first * width / 8, count, first, shift, width);
    }
}
