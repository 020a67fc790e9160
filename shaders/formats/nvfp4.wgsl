// NVFP4: four unsigned E4M3 scales | for each, 8 bytes of E2M1 nibbles, which hold its first 8 values in the low ones.
#extends "formats/mxfp4.wgsl"
#block load
    raw.head.x = {{ n }}_word(block.extra);
    raw.tail = {{ n }}_sixteen(block.body + part * 16);
#endblock
#block nibbles
    let words = (select(raw.tail.xz, raw.tail.yw, quad % 2 == 1) >> vec2(quad / 2 * 4)) & vec2(0x0f0f0f0fu);
    let nibbles = words.x | (words.y << 4);
#endblock
#block factors
    // Moved into an f16, the bits are worth 2^-8 of their value. ggml reads NaN as zero.
    let bytes = (vec2(raw.head.x) >> (part * 16 + vec2(0u, 8u))) & vec2(0xffu);
    let halves = select(bytes & vec2(0x7fu), vec2(0u), bytes == vec2(0x7fu));
    let scale = unpack2x16float((halves.x << 7) | (halves.y << 23)) * 128.0;
#endblock
