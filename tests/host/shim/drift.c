// Ops that differ between versions of ggml must agree with that version's CPU backend, or be declined.

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "ggml-alloc.h"
#include "ggml-wgpu.h"

#if GGML_VERSION_NUMBER < 2600
#    define ONE_STATE
#    define DELTA_STATE(size, heads, states) floats((size) * (size) * (heads), states, SEQUENCES, 1)
#else
#    define ONE_STATE , 1
#    define DELTA_STATE(size, heads, states) floats(size, size, heads, SEQUENCES)
#endif

enum { SIZE = 16, HEADS = 2, TOKENS = 3, SEQUENCES = 2, MOST_VALUES = 4096 };

static ggml_backend_t gpu, cpu;
static struct ggml_context * c;

static struct ggml_tensor * floats(int64_t ne0, int64_t ne1, int64_t ne2, int64_t ne3) {
    return ggml_new_tensor_4d(c, GGML_TYPE_F32, ne0, ne1, ne2, ne3);
}

static struct ggml_tensor * by_token(int64_t size) { return floats(size, HEADS, TOKENS, SEQUENCES); }
static struct ggml_tensor * integers(int64_t count) { return ggml_new_tensor_1d(c, GGML_TYPE_I32, count); }

// Floats lie between -0.5 and 0.5, and integers count up from 0.
static void fill(struct ggml_tensor * tensor) {
    static union { float real; int32_t whole; } values[MOST_VALUES];
    GGML_ASSERT(ggml_nbytes(tensor) <= sizeof(values));
    for (int i = 0; i < ggml_nelements(tensor); i++) {
        if (tensor->type == GGML_TYPE_I32) {
            values[i].whole = i;
        } else {
            values[i].real = (float) rand() / (float) RAND_MAX - 0.5f;
        }
    }
    ggml_backend_tensor_set(tensor, values, 0, ggml_nbytes(tensor));
}

static bool compare(int index, struct ggml_tensor * actual, struct ggml_tensor * expected, void * error) {
    static float a[MOST_VALUES], b[MOST_VALUES];
    (void) index;
    ggml_backend_tensor_get(actual, a, 0, ggml_nbytes(actual));
    ggml_backend_tensor_get(expected, b, 0, ggml_nbytes(expected));
    double difference = 0, size = 0;
    for (int i = 0; i < ggml_nelements(actual); i++) {
        difference += (a[i] - b[i]) * (a[i] - b[i]);
        size += b[i] * b[i];
    }
    *(double *) error = difference / size;
    return true;
}

static struct ggml_cgraph * placed_graph(struct ggml_tensor * result) {
    struct ggml_cgraph * graph = ggml_new_graph(c);
    ggml_build_forward_expand(graph, result);
    GGML_ASSERT(ggml_backend_alloc_ctx_tensors(c, gpu));
    return graph;
}

static void expect_right(struct ggml_tensor * op) {
    GGML_ASSERT(ggml_backend_supports_op(gpu, op));
    struct ggml_cgraph * graph = placed_graph(op);
    for (int i = 0; i < GGML_MAX_SRC && op->src[i]; i++) {
        fill(op->src[i]);
    }
    double error = NAN;
    GGML_ASSERT(ggml_backend_compare_graph_backend(gpu, cpu, graph, compare, &error, NULL, 0));
    printf("%s: error %.1e\n", ggml_op_desc(op), error);
    GGML_ASSERT(error <= 1e-7);
}

// A host that does not ask first must get a failure.
static void expect_declined(struct ggml_tensor * op, const char * reason) {
    GGML_ASSERT(!ggml_backend_supports_op(gpu, op));
    GGML_ASSERT(ggml_backend_graph_compute(gpu, placed_graph(op)) == GGML_STATUS_FAILED);
    GGML_ASSERT(strstr(ggml_backend_wgpu_get_last_error(), reason));
}

static struct ggml_tensor * yarn(void) {
    return ggml_rope_ext(c, by_token(SIZE), integers(TOKENS), NULL, SIZE, GGML_ROPE_TYPE_NEOX, 512, 1e4f, 0.25f, 1, 1, 32, 1);
}

static struct ggml_tensor * delta_net(struct ggml_tensor * state) {
    return ggml_gated_delta_net(c, by_token(SIZE), by_token(SIZE), by_token(SIZE), by_token(1), by_token(1), state ONE_STATE);
}

static struct ggml_tensor * with_param(struct ggml_tensor * op, int index) {
    op->op_params[index] = 1;
    return op;
}

int main(void) {
    ggml_backend_load_all();
    gpu = ggml_backend_wgpu_init(0);
    cpu = ggml_backend_init_by_type(GGML_BACKEND_DEVICE_TYPE_CPU, NULL);
    GGML_ASSERT(gpu && cpu);
    c = ggml_init((struct ggml_init_params) { .mem_size = 16 << 20, .no_alloc = true });

    expect_right(yarn());
    expect_right(ggml_swiglu(c, by_token(SIZE)));
    expect_right(delta_net(DELTA_STATE(SIZE, HEADS, 1)));
    expect_right(ggml_ssm_scan(c, floats(SIZE, 4, HEADS, SEQUENCES), by_token(4), floats(HEADS, TOKENS, SEQUENCES, 1),
        floats(1, HEADS, 1, 1), by_token(SIZE), by_token(SIZE), integers(SEQUENCES) ONE_STATE));
#if GGML_VERSION_NUMBER < 2600
    expect_declined(delta_net(DELTA_STATE(SIZE, HEADS, 2)), "oldest first");
#endif
#if GGML_VERSION_NUMBER < 10000
    expect_declined(ggml_diag_mask_inf(c, floats(4, 4, 1, 1), 0), "no kernel");
#endif

    // What a newer ggml might add.
    expect_declined(with_param(yarn(), 0), "parameter that is unknown");
    expect_declined(with_param(ggml_silu(c, by_token(SIZE)), 1), "parameter that is unknown");
    expect_declined(with_param(ggml_mul_mat(c, floats(SIZE, 4, 1, 1), floats(SIZE, 1, 1, 1)), 2), "parameter that is unknown");
    struct ggml_tensor * silu = ggml_silu(c, by_token(SIZE));
    silu->src[1] = by_token(SIZE);
    expect_declined(silu, "source that is unknown");
    return 0;
}
