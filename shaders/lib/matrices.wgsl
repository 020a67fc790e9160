// Cooperative matrices of the device's size. Tiles hold quads, so strides count quads.
// Rows must be aligned to 16 bytes, which holds only if every workgroup variable has a multiple of that size.
const SIDE = {{ caps.matrix }}u;
const SUBGROUP = {{ caps.subgroup }}u;
#set matrix = "coop_mat" ~ caps.matrix ~ "x" ~ caps.matrix
alias Left = {{ matrix }}<f16, A>;
alias Right = {{ matrix }}<f16, B>;
alias Accumulator = {{ matrix }}<f32, C>;
