// ggml-wgpu-check: prints what a bug report needs, and tests each device. Exits with 0 if there is one and all pass.

#include <stdio.h>
#include <stdlib.h>

#include "ggml-alloc.h"
#include "ggml-wgpu.h"

enum { WIDTH = 256, HEAD = 64, HEADS = WIDTH / HEAD, KEYS = 256, MOST_TOKENS = 48, MOST_TENSORS = 64 };

// The squared error relative to the squared result, and the limit that ggml's own tests set for products.
static const double ERROR_LIMIT = 5e-4;

struct job {
    struct ggml_context * context;
    struct ggml_cgraph * graph;
    ggml_backend_buffer_t buffer;
};

static struct job new_job(void) {
    const size_t size = MOST_TENSORS * ggml_tensor_overhead() + ggml_graph_overhead();
    struct ggml_context * context = ggml_init((struct ggml_init_params) { .mem_size = size, .no_alloc = true });
    return (struct job) { .context = context, .graph = ggml_new_graph(context) };
}

static void free_job(struct job job) {
    ggml_backend_buffer_free(job.buffer);
    ggml_free(job.context);
}

static const char * last_error(void) {
    const char * error = ggml_backend_wgpu_get_last_error();
    return error ? error : "no cause is known";
}

static void set_random(struct ggml_tensor * tensor) {
    static float values[WIDTH * KEYS], encoded[WIDTH * KEYS];
    GGML_ASSERT(ggml_nelements(tensor) <= WIDTH * KEYS);
    for (int64_t i = 0; i < ggml_nelements(tensor); i++) {
        values[i] = (float) rand() / (float) RAND_MAX - 0.5f;
    }
    ggml_quantize_chunk(tensor->type, values, encoded, 0, ggml_nrows(tensor), tensor->ne[0], NULL);
    ggml_backend_tensor_set(tensor, encoded, 0, ggml_nbytes(tensor));
}

// Runs the ops of a transformer's layer, on the same numbers for every backend.
static bool run_layer(ggml_backend_t backend, enum ggml_type format, int tokens, float * result) {
    struct job job = new_job();
    struct ggml_context * c = job.context;
    struct ggml_tensor * input = ggml_new_tensor_2d(c, GGML_TYPE_F32, WIDTH, tokens);
    struct ggml_tensor * weights = ggml_new_tensor_2d(c, format, WIDTH, WIDTH);
    struct ggml_tensor * keys = ggml_new_tensor_3d(c, GGML_TYPE_F16, HEAD, KEYS, HEADS);
    struct ggml_tensor * values = ggml_dup_tensor(c, keys);
    struct ggml_tensor * positions = ggml_new_tensor_1d(c, GGML_TYPE_I32, tokens);

    struct ggml_tensor * x = ggml_mul_mat(c, weights, ggml_rms_norm(c, input, 1e-5f));
    x = ggml_rope(c, ggml_reshape_3d(c, x, HEAD, HEADS, tokens), positions, HEAD, GGML_ROPE_TYPE_NEOX);
    x = ggml_flash_attn_ext(c, ggml_permute(c, x, 0, 2, 1, 3), keys, values, NULL, 0.125f, 0, 0);
    x = ggml_swiglu_split(c, input, ggml_reshape_2d(c, x, WIDTH, tokens));
    ggml_build_forward_expand(job.graph, x);

    bool done = false;
    job.buffer = ggml_backend_alloc_ctx_tensors(c, backend);
    if (job.buffer) {
        srand(1);
        set_random(input);
        set_random(weights);
        set_random(keys);
        set_random(values);
        for (int32_t token = 0; token < tokens; token++) {
            const int32_t position = token + 1;
            ggml_backend_tensor_set(positions, &position, token * sizeof(position), sizeof(position));
        }
        done = ggml_backend_graph_compute(backend, job.graph) == GGML_STATUS_SUCCESS;
        ggml_backend_tensor_get(x, result, 0, ggml_nbytes(x));
    }
    free_job(job);
    return done;
}

static bool check_layer(ggml_backend_t gpu, ggml_backend_t cpu, enum ggml_type format, int tokens) {
    static float actual[WIDTH * MOST_TOKENS], expected[WIDTH * MOST_TOKENS];
    printf("  layer of %s, batch of %d: ", ggml_type_name(format), tokens);
    if (!run_layer(gpu, format, tokens, actual) || !run_layer(cpu, format, tokens, expected)) {
        printf("FAILED: %s\n", last_error());
        return false;
    }
    double error = 0, size = 0;
    for (int i = 0; i < WIDTH * tokens; i++) {
        error += (actual[i] - expected[i]) * (actual[i] - expected[i]);
        size += expected[i] * expected[i];
    }
    const bool agrees = error / size <= ERROR_LIMIT;
    printf("%s, error %.1e against the CPU\n", agrees ? "ok" : "FAILED", error / size);
    return agrees;
}

// Times matrix-vector products, as in generating text, over more weights than a GPU's cache holds.
static bool measure_bandwidth(ggml_backend_t backend) {
    enum { SIDE = 4096, MATRICES = 8, PASSES = 4, LEAST_MICROSECONDS = 200000 };
    struct job job = new_job();
    struct ggml_tensor * matrices[MATRICES];
    for (int i = 0; i < MATRICES; i++) {
        matrices[i] = ggml_new_tensor_2d(job.context, GGML_TYPE_F16, SIDE, SIDE);
    }
    // Weights have a buffer of their own, as in a model.
    ggml_backend_buffer_t weights = ggml_backend_alloc_ctx_tensors(job.context, backend);
    struct ggml_tensor * input = ggml_new_tensor_1d(job.context, GGML_TYPE_F32, SIDE);
    for (int i = 0; i < PASSES * MATRICES; i++) {
        ggml_build_forward_expand(job.graph, ggml_mul_mat(job.context, matrices[i % MATRICES], input));
    }
    job.buffer = weights ? ggml_backend_alloc_ctx_tensors(job.context, backend) : NULL;

    bool works = job.buffer != NULL;
    if (works) {
        ggml_backend_buffer_set_usage(weights, GGML_BACKEND_BUFFER_USAGE_WEIGHTS);
        ggml_backend_buffer_clear(weights, 0x21);
        set_random(input);
        // The first run compiles the kernel.
        works = ggml_backend_graph_compute(backend, job.graph) == GGML_STATUS_SUCCESS;
    }
    for (int runs = 1; works; runs *= 2) {
        const int64_t start = ggml_time_us();
        for (int run = 0; works && run < runs; run++) {
            works = ggml_backend_graph_compute_async(backend, job.graph) == GGML_STATUS_SUCCESS;
        }
        ggml_backend_synchronize(backend);
        const int64_t elapsed = ggml_time_us() - start;
        if (works && elapsed >= LEAST_MICROSECONDS) {
            const double bytes = (double) runs * PASSES * MATRICES * ggml_nbytes(matrices[0]);
            printf("  bandwidth: %.1f GB/s reading f16 weights\n", bytes / elapsed / 1e3);
            break;
        }
    }
    if (!works) {
        printf("  bandwidth: FAILED: %s\n", last_error());
    }
    ggml_backend_buffer_free(weights);
    free_job(job);
    return works;
}

static bool check_device(int device, ggml_backend_t cpu) {
    char description[256];
    size_t free_bytes, total_bytes;
    ggml_backend_wgpu_get_device_description(device, description, sizeof(description));
    ggml_backend_wgpu_get_device_memory(device, &free_bytes, &total_bytes);
    printf("\n%s%d: %s\n  memory: %zu MiB free of %zu\n", GGML_WGPU_NAME, device, description, free_bytes >> 20, total_bytes >> 20);

    ggml_backend_t gpu = ggml_backend_wgpu_init(device);
    if (!gpu) {
        printf("  FAILED: %s\n", last_error());
        return false;
    }
    const enum ggml_type formats[] = { GGML_TYPE_F16, GGML_TYPE_Q8_0, GGML_TYPE_Q4_K };
    bool passed = true;
    for (size_t i = 0; i < sizeof(formats) / sizeof(formats[0]); i++) {
        passed &= check_layer(gpu, cpu, formats[i], 1);
        passed &= check_layer(gpu, cpu, formats[i], MOST_TOKENS);
    }
    passed &= measure_bandwidth(gpu);
    ggml_backend_free(gpu);
    return passed;
}

static void log_problems(enum ggml_log_level level, const char * text, void * stream) {
    if (stream && (level == GGML_LOG_LEVEL_WARN || level == GGML_LOG_LEVEL_ERROR)) {
        fputs(text, stream);
    }
}

int main(int argc, char ** argv) {
    if (argc > 1) {
        fprintf(stderr, "usage: %s\nLists the adapters and tests each device. It takes no arguments.\n", argv[0]);
        return 2;
    }
    // If a driver crashes, the last line shows where.
    setvbuf(stdout, NULL, _IONBF, 0);
    // The report itself says what is wrong with the adapters.
    ggml_log_set(log_problems, NULL);
    printf("ggml-wgpu %s, ggml %s (%s)\n", ggml_backend_wgpu_get_version(), ggml_version(), ggml_commit());
    fputs(ggml_backend_wgpu_get_adapter_report(), stdout);

    const int count = ggml_backend_wgpu_get_device_count();
    if (count == 0) {
        printf("\nFAILED: %s\n", last_error());
        return 1;
    }
    ggml_log_set(log_problems, stdout);
#ifdef GGML_BACKEND_DL
    ggml_backend_load_all();
#endif
    ggml_backend_t cpu = ggml_backend_init_by_type(GGML_BACKEND_DEVICE_TYPE_CPU, NULL);
    if (!cpu) {
        printf("\nFAILED: ggml has no CPU backend to compare with\n");
        return 1;
    }
    int passed = 0;
    for (int device = 0; device < count; device++) {
        passed += check_device(device, cpu);
    }
    ggml_backend_free(cpu);
    printf("\n%d of %d devices passed\n", passed, count);
    return passed != count;
}
