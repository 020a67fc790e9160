// Q5_K: as Q4_K, with 32 bytes of fifth bits before the nibbles. Bit g of each byte belongs to group g.
#extends "formats/q4_K.wgsl"
#block load_fifth_bits
    raw.high = {{ n }}_run(block.body + 16 + part % 2 * 16 + skip);
#endblock
#block add_fifth_bits
    q.low |= byte_fields(raw.high, part & 6, 1) << Run(4);
    q.high |= byte_fields(raw.high, part | 1, 1) << Run(4);
#endblock
