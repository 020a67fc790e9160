// Where a sequence's state lies along axis 2 of `initial`.
fn state_of(sequence: u32) -> u32 {
#if "ids" in operands
    return min(u32(ids_integer(ids_offset(vec4(sequence, 0, 0, 0)))), p.initial_states - 1);
#else
    return sequence;
#endif
}
