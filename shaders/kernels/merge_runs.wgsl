// Merges every four sorted runs of `p.run` entries, and writes the first `p.kept`. An entry's place is the number
// of entries that precede it, which four binary searches find side by side.
#include "ordering/entries.wgsl"

fn run(group: u32, thread: u32) {
    let index = coordinates(group * THREADS + thread, p.shape);
    if index.w >= p.shape.w { return; }
    let entry = load_entry(index);
    let merged = index.x / (4 * p.run);
    let starts = (4 * merged + vec4(0u, 1u, 2u, 3u)) * p.run;
    let ends = min(starts + p.run, vec4(p.shape.x));
    var places = starts;
    for (var step = 1u << firstLeadingBit(p.run); step > 0; step /= 2) {
        let probes = min(places + step, ends) - 1;
        let before = vec4({% for i in range(4) %}entry_precedes(load_entry(vec4(probes[{{ i }}], index.yzw)), entry), {% endfor %});
        places = select(places, places + step, before & (places + step <= ends));
    }
    let rank = dot(places - starts, vec4(1u));
    if rank < p.kept { store_entry(vec4(merged * p.kept + rank, index.yzw), entry); }
}
