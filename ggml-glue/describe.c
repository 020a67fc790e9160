// Describes ggml's tensors to the engine.
#include "glue.h"

#include <string.h>

#define LENGTH(array) (sizeof(array) / sizeof((array)[0]))

static int32_t uses_of(const struct ggml_cgraph * graph, const struct ggml_tensor * tensor) {
    if (!graph || !graph->use_counts || !graph->visited_hash_set.size || (tensor->flags & GGML_TENSOR_FLAG_OUTPUT)) {
        return -1;
    }
    const size_t slot = ggml_hash_find(&graph->visited_hash_set, tensor);
    const bool found = slot != GGML_HASHSET_FULL && ggml_bitset_get(graph->visited_hash_set.used, slot);
    return found ? graph->use_counts[slot] : -1;
}

static void describe(void * context, const wgpu_HostTensor * handle, wgpu_Description * out) {
    const struct wgpu_scope * scope = context;
    const struct ggml_tensor * tensor = (const struct ggml_tensor *) handle;
    const struct ggml_tensor * owner = tensor->view_src ? tensor->view_src : tensor;
    const wgpu_Place place = ggml_wgpu_glue_place(scope->device, tensor, 0);
    *out = (wgpu_Description) {
        .op = ggml_op_desc(tensor),
        .format = ggml_type_name(tensor->type),
        .block_values = ggml_blck_size(tensor->type),
        .block_bytes = ggml_type_size(tensor->type),
        .owner = (const wgpu_HostTensor *) tensor->view_src,
        .place = place,
        .uses = uses_of(scope->graph, tensor),
        .is_weight = place.buffer && ggml_backend_buffer_get_usage(owner->buffer) == GGML_BACKEND_BUFFER_USAGE_WEIGHTS,
        .is_wanted = tensor->flags & GGML_TENSOR_FLAG_COMPUTE,
        .input_bits = input_bits(tensor),
    };

    _Static_assert(LENGTH(out->shape) == GGML_MAX_DIMS, "ggml has another number of axes");
    _Static_assert(LENGTH(out->sources) == GGML_MAX_SRC, "ggml has another number of sources");
    _Static_assert(sizeof(out->params) == sizeof(tensor->op_params), "ggml has another number of parameters");
    for (int axis = 0; axis < GGML_MAX_DIMS; axis++) {
        out->shape[axis] = tensor->ne[axis];
        out->strides[axis] = tensor->nb[axis];
    }
    for (int i = 0; i < GGML_MAX_SRC; i++) {
        out->sources[i] = (const wgpu_HostTensor *) tensor->src[i];
    }
    memcpy(out->params, tensor->op_params, sizeof(out->params));
    // The name already says which one it is.
    if (tensor->op == GGML_OP_UNARY || tensor->op == GGML_OP_GLU) {
        out->params[0] = 0;
    }
    modernise(tensor, out);
}

wgpu_HostGraph ggml_wgpu_glue_graph(struct wgpu_scope * scope, const struct ggml_tensor * const * nodes, size_t count) {
    return (wgpu_HostGraph) { .nodes = (const wgpu_HostTensor * const *) nodes, .count = count, .context = scope, .describe = describe };
}
