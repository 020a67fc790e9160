// Cooperative matrices of the device's size. Tiles hold quads, so strides count quads.
// Rows must be aligned to 16 bytes, which holds only if every workgroup variable has a multiple of that size.
const SIDE = {{ caps.matrix }}u;
const SUBGROUP = {{ caps.subgroup }}u;
#set matrix = "coop_mat" ~ caps.matrix ~ "x" ~ caps.matrix
alias Left = {{ matrix }}<f16, A>;
alias Right = {{ matrix }}<f16, B>;
alias Accumulator = {{ matrix }}<f32, C>;
{# Metal reaches a tile only through a pointer to a scalar, so there a quad is an array and strides count scalars. -#}
#if caps.scalar_tiles
#for type in ["f16", "f32"]
fn to_tile_{{ type }}(quad: vec4<{{ type }}>) -> array<{{ type }}, 4> { return array(quad.x, quad.y, quad.z, quad.w); }
#endfor
fn from_tile(quad: array<f32, 4>) -> vec4<f32> { return vec4(quad[0], quad[1], quad[2], quad[3]); }
#endif
{% macro tile_quad(type) %}{{ "array<" ~ type ~ ", 4>" if caps.scalar_tiles else "vec4<" ~ type ~ ">" }}{% endmacro -%}
{% macro to_tile(type, quad) %}{{ "to_tile_" ~ type ~ "(" ~ quad ~ ")" if caps.scalar_tiles else quad }}{% endmacro -%}
{% macro from_tile(quad) %}{{ "from_tile(" ~ quad ~ ")" if caps.scalar_tiles else quad }}{% endmacro -%}
#set quad_start = "[0]" if caps.scalar_tiles else ""
#set per_quad = " * 4" if caps.scalar_tiles else ""
