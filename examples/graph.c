// Computes relu(W x + b) on the first device.

#include <stdio.h>

#include "ggml-alloc.h"
#include "ggml-wgpu.h"

int main(void) {
    ggml_backend_t backend = ggml_backend_wgpu_init(0);
    if (!backend) {
        fprintf(stderr, "%s\n", ggml_backend_wgpu_get_last_error());
        return 1;
    }
    char description[128];
    ggml_backend_wgpu_get_device_description(0, description, sizeof(description));
    printf("device: %s\n", description);

    // The context holds only descriptions. The values are in the device's buffer.
    const size_t size = 8 * ggml_tensor_overhead() + ggml_graph_overhead();
    struct ggml_context * context = ggml_init((struct ggml_init_params) { .mem_size = size, .no_alloc = true });
    struct ggml_tensor * w = ggml_new_tensor_2d(context, GGML_TYPE_F32, 2, 3);
    struct ggml_tensor * x = ggml_new_tensor_1d(context, GGML_TYPE_F32, 2);
    struct ggml_tensor * b = ggml_new_tensor_1d(context, GGML_TYPE_F32, 3);
    struct ggml_tensor * y = ggml_relu(context, ggml_add(context, ggml_mul_mat(context, w, x), b));
    struct ggml_cgraph * graph = ggml_new_graph(context);
    ggml_build_forward_expand(graph, y);

    ggml_backend_buffer_t buffer = ggml_backend_alloc_ctx_tensors(context, backend);
    if (buffer) {
        ggml_backend_tensor_set(w, (float[]) { 1, 2, 3, 4, -5, -6 }, 0, ggml_nbytes(w));
        ggml_backend_tensor_set(x, (float[]) { 10, 1 }, 0, ggml_nbytes(x));
        ggml_backend_tensor_set(b, (float[]) { 0.5f, -4, 1 }, 0, ggml_nbytes(b));
    }
    const bool done = buffer && ggml_backend_graph_compute(backend, graph) == GGML_STATUS_SUCCESS;
    if (done) {
        float result[3];
        ggml_backend_tensor_get(y, result, 0, sizeof(result));
        printf("result: %g %g %g\n", result[0], result[1], result[2]);
    } else {
        fprintf(stderr, "%s\n", ggml_backend_wgpu_get_last_error());
    }

    ggml_backend_buffer_free(buffer);
    ggml_free(context);
    ggml_backend_free(backend);
    return !done;
}
