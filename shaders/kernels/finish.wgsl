// The epilogue of a product whose sums were left in memory: because its depth was split, or because an op
// needs a whole head. A task for each thread.
#include "product/sites.wgsl"
#set group_tasks = threads
#set pair_gap = 32
#set segment_body = "product/finish_segment.wgsl"
#include "product/segments.wgsl"
