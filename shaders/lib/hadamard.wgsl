// Defines `hadamard_values`, an array in workgroup memory, and `hadamard_runs(size, thread)`, which multiplies each run of `size`
// entries by the Hadamard matrix of ones and minus ones. The whole workgroup must make the call.
#macro hadamard(type, length)
var<workgroup> hadamard_values: array<{{ type }}, {{ length }}>;

fn hadamard_runs(size: u32, thread: u32) {
    for (var distance = 1u; distance < size; distance *= 2) {
        workgroupBarrier();
        for (var pair = thread; pair < {{ length // 2 }}; pair += THREADS) {
            let low = 2 * pair - (pair & (distance - 1));
            let a = hadamard_values[low];
            let b = hadamard_values[low + distance];
            hadamard_values[low] = a + b;
            hadamard_values[low + distance] = a - b;
        }
    }
    workgroupBarrier();
}
#endmacro
