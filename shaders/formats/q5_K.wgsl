// Q5_K: as Q4_K, with 32 bytes of fifth bits before the nibbles. Bit g of each byte belongs to group g.
#extends "formats/q4_K.wgsl"
#block load_fifth_bits
    raw.high = {{ n }}_run(block.body + 16 + part % 2 * 16 + skip);
#endblock
#block join
    let fifth = raw.high >> Run(part & 6);
    return Quants(
        byte_fields(raw.low, 0, 4) | ((fifth << Run(4)) & Run(0x10101010)),
        byte_fields(raw.low, 4, 4) | ((fifth << Run(3)) & Run(0x10101010)),
        scale,
        offset,
    );
#endblock
