// Expert routing, a workgroup for each token.
#include "lib/math.wgsl"
#include "lib/routing.wgsl"

fn run(token: u32, thread: u32) { _ = route(token, thread, true); }
