// The epilogue of a product whose sums were left in memory: because its depth was split, or because a norm
// needs a whole head. A task for each thread.
#from "lib/team.wgsl" import team_reduction
#include "product/sites.wgsl"
#if head_lanes
{{ team_reduction("head_sum", "f32", head_lanes) }}
#endif
#set segment_body = "product/finish_segment.wgsl"
#include "product/segments.wgsl"
