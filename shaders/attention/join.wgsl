// Joins softmaxes over parts of the keys. A team of JOINERS lanes takes the parts in turn, through the includer's
// `part_state` (the maximum and the sum) and `part_sums` (a quad of weighted values).
#from "lib/team.wgsl" import team_reduction
const JOINERS = {{ joiners }}u;
{{ team_reduction("joined_max", "f32", joiners, "max") }}
{{ team_reduction("joined_total", "f32", joiners) }}
{{ team_reduction("joined_sums", "vec4<f32>", joiners) }}

struct Joined { state: vec2<f32>, sums: vec4<f32> }

fn join(at: vec2<u32>, parts: u32, thread: u32) -> Joined {
    var most = LOWEST;
    var total = 0.0;
    var sums = vec4(0.0);
    for (var part = thread % JOINERS; part < parts; part += JOINERS) {
        let state = part_state(at, part);
        let raised = max(most, state.x);
        let decays = exp2(vec2(most, state.x) - raised);
        sums = sums * decays.x + part_sums(at, part) * decays.y;
        total = total * decays.x + state.y * decays.y;
        most = raised;
    }
    let all_most = joined_max(most, thread);
    let decay = exp2(most - all_most);
    return Joined(vec2(all_most, joined_total(total * decay, thread)), joined_sums(sums * decay, thread));
}
