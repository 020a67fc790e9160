// Defines `fn name(value, thread) -> type`, which sums or maximises over a team: `lanes` neighbouring threads,
// a power of two. Every member gets the result. Teams wider than a subgroup go through workgroup memory, and
// then the whole workgroup must make the call.
#macro team_reduction(name, type, lanes, operation="sum")
#set shuffled = [lanes, caps.subgroup]|min
#set parts = lanes // shuffled
fn {{ name }}_pair(a: {{ type }}, b: {{ type }}) -> {{ type }} { return {{ "a + b" if operation == "sum" else operation ~ "(a, b)" }}; }
#if parts > 1
var<workgroup> {{ name }}_parts: array<{{ type }}, {{ threads // shuffled }}>;
#endif

fn {{ name }}(value: {{ type }}, thread: u32) -> {{ type }} {
    var total = value;
#for distance in [1, 2, 4, 8, 16, 32, 64] if distance < shuffled
    total = {{ name }}_pair(total, subgroupShuffleXor(total, {{ distance }}u));
#endfor
#if parts > 1
    let first = thread / {{ lanes }} * {{ parts }};
    let lane = thread % {{ lanes }};
    workgroupBarrier();
    if lane % {{ shuffled }} == 0 { {{ name }}_parts[thread / {{ shuffled }}] = total; }
    workgroupBarrier();
#if parts <= shuffled
    total = {{ name }}_parts[first + lane % {{ parts }}];
#for distance in [1, 2, 4, 8, 16, 32] if distance < parts
    total = {{ name }}_pair(total, subgroupShuffleXor(total, {{ distance }}u));
#endfor
#else
#for count in [parts, parts // 8, parts // 64, parts // 512] if count >= 1
#set left = [count // 8, 1]|max
#if count > 1
    if lane < {{ left }} {
        total = {{ name }}_parts[first + lane];
        for (var i = {{ left }}u; i < {{ count }}; i += {{ left }}) {
            total = {{ name }}_pair(total, {{ name }}_parts[first + lane + i]);
        }
        {{ name }}_parts[first + lane] = total;
    }
    workgroupBarrier();
#endif
#endfor
    total = {{ name }}_parts[first];
#endif
#endif
    return total;
}
#endmacro

// Defines `fn name(value, thread) -> type`, the sum over the earlier members of a team. The whole workgroup must make
// the call, and pass a barrier before it makes another.
#macro team_scan(name, type, lanes)
#set shuffled = [lanes, caps.subgroup]|min
#set parts = threads // shuffled
#if lanes > shuffled
// Two halves that are written in turn, which saves a barrier in each step.
var<workgroup> {{ name }}_parts: array<{{ type }}, {{ 2 * parts }}>;
#endif

fn {{ name }}(value: {{ type }}, thread: u32) -> {{ type }} {
    var total = value;
    var before = {{ type }}();
#for distance in [1, 2, 4, 8, 16, 32, 64, 128, 256, 512] if distance < lanes
#if distance < shuffled
    let other{{ distance }} = subgroupShuffleXor(total, {{ distance }}u);
#else
#set half = loop.index0 % 2 * parts
    if thread % {{ shuffled }} == 0 { {{ name }}_parts[{{ half }} + thread / {{ shuffled }}] = total; }
    workgroupBarrier();
    let other{{ distance }} = {{ name }}_parts[{{ half }} + (thread ^ {{ distance }}) / {{ shuffled }}];
#endif
    before = select(before, before + other{{ distance }}, (thread & {{ distance }}) != 0);
    total += other{{ distance }};
#endfor
    return before;
}
#endmacro
