// Succeeds if ggml's best device is WGPU0, and that device can square numbers.

#include <stdio.h>
#include <string.h>

#include "ggml-alloc.h"
#include "ggml-backend.h"

int main(void) {
    ggml_backend_load_all();
    ggml_backend_t backend = ggml_backend_init_best();
    if (!backend || strcmp(ggml_backend_dev_name(ggml_backend_get_device(backend)), "WGPU0") != 0) {
        fprintf(stderr, "WGPU0 is not the best device\n");
        return 1;
    }

    const size_t size = 2 * ggml_tensor_overhead() + ggml_graph_overhead();
    struct ggml_context * context = ggml_init((struct ggml_init_params) { .mem_size = size, .no_alloc = true });
    struct ggml_tensor * numbers = ggml_new_tensor_1d(context, GGML_TYPE_F32, 2);
    struct ggml_tensor * squares = ggml_sqr(context, numbers);
    struct ggml_cgraph * graph = ggml_new_graph(context);
    ggml_build_forward_expand(graph, squares);
    ggml_backend_buffer_t buffer = ggml_backend_alloc_ctx_tensors(context, backend);

    float values[2] = { 3, -4 };
    ggml_backend_tensor_set(numbers, values, 0, sizeof values);
    const enum ggml_status status = ggml_backend_graph_compute(backend, graph);
    ggml_backend_tensor_get(squares, values, 0, sizeof values);
    printf("the squares of 3 and -4 are %g and %g\n", values[0], values[1]);

    ggml_backend_buffer_free(buffer);
    ggml_free(context);
    ggml_backend_free(backend);
    return status != GGML_STATUS_SUCCESS || values[0] != 9 || values[1] != 16;
}
