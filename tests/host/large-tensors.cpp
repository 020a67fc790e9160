// Tensors that exceed a dispatch, a binding or a buffer. The values follow from their positions, so the right results
// are worked out here.
//
// An input is a model to compare with the CPU backend, or the word "huge", for the cases that want a real GPU.

#include <cmath>

#include "harness.h"
#include "model.h"

namespace {

constexpr uint8_t GUARD = 0x5a;

// Small whole numbers, which every product and sum here keeps exact. The period is prime, so no row repeats soon.
float pattern(size_t index) {
    return float(index % 65521 * 7 % 9) - 4;
}

void write_pattern(ggml_tensor * tensor) {
    Floats period(65521 * 64);
    for (size_t i = 0; i < period.size(); i++) {
        period[i] = pattern(i);
    }
    const Bytes bytes = encode(tensor->type, period);
    for (size_t at = 0; at < ggml_nbytes(tensor); at += bytes.size()) {
        ggml_backend_tensor_set(tensor, bytes.data(), at, std::min(bytes.size(), ggml_nbytes(tensor) - at));
    }
}

// Runs the op that `build` makes, whose float sources get the pattern, with guard bytes right behind its result.
void check(const std::function<ggml_tensor *(ggml_context *)> & build, const std::function<float(size_t)> & expected,
           const std::vector<int32_t> & indices = {}, float tolerance = 0) {
    Arena arena;
    ggml_tensor * result = build(arena.context.get());
    ggml_tensor * guard = ggml_new_tensor_1d(arena.context.get(), GGML_TYPE_I8, 1 << 16);
    const ggml_backend_ptr backend = new_backend(tested_device());
    EXPECT(ggml_backend_supports_op(backend.get(), result), "the op is declined");
    arena.allocate(tested_device());
    ggml_backend_buffer_clear(arena.buffer.get(), GUARD);
    for (ggml_tensor * source : result->src) {
        if (source && source != result) {
            source->type == GGML_TYPE_I32 ? write_all(source, indices) : write_pattern(source);
        }
    }
    ggml_cgraph * graph = ggml_new_graph(arena.context.get());
    ggml_build_forward_expand(graph, result);
    EXPECT(ggml_backend_graph_compute(backend.get(), graph) == GGML_STATUS_SUCCESS, "the graph failed");

    const Floats values = decode(result->type, read_bytes(result));
    for (size_t i = 0; i < values.size(); i++) {
        EXPECT(std::abs(values[i] - expected(i)) <= tolerance, "value ", i, " is ", values[i], ", not ", expected(i));
    }
    expect_same_bytes(read_bytes(guard), Bytes(ggml_nbytes(guard), GUARD), "the guard");
}

float dot(size_t first, size_t second, size_t length) {
    float sum = 0;
    for (size_t i = 0; i < length; i++) {
        sum += pattern(first + i) * pattern(second + i);
    }
    return sum;
}

void elementwise(int64_t count) {
    const auto values = [=](ggml_context * context) { return ggml_new_tensor_1d(context, GGML_TYPE_F32, count); };
    check([&](ggml_context * context) { return ggml_add(context, values(context), values(context)); },
          [](size_t i) { return 2 * pattern(i); });
    check([&](ggml_context * context) { return ggml_cast(context, values(context), GGML_TYPE_F16); }, pattern);
}

void many_norms() {
    const auto rows = [](ggml_context * context) { return ggml_new_tensor_2d(context, GGML_TYPE_F32, 32, 70000); };
    check([&](ggml_context * context) { return ggml_rms_norm(context, rows(context), 0); },
          [](size_t i) { return pattern(i) / std::sqrt(dot(i / 32 * 32, i / 32 * 32, 32) / 32); }, {}, 1e-5);
}

void product(ggml_type type, int64_t depth, int64_t rows, int64_t columns, int64_t batches) {
    const auto build = [=](ggml_context * context) {
        ggml_tensor * weights = ggml_new_tensor_3d(context, type, depth, rows, batches);
        return ggml_mul_mat(context, weights, ggml_new_tensor_3d(context, GGML_TYPE_F32, depth, columns, batches));
    };
    // Tiles of f16 scale the input, which is then no longer whole.
    const float tolerance = columns > 1 ? 0.25 : 0;
    check(build, [=](size_t i) { return dot((i / rows / columns * rows + i % rows) * depth, i / rows * depth, depth); },
          {}, tolerance);
}

// The first and last rows, and those around each power of two of bytes, where bindings and buffers end.
void lookup(int64_t width, int32_t rows) {
    std::vector<int32_t> wanted = { 0, rows - 1 };
    for (int64_t bytes = 1 << 20; bytes / (4 * width) + 1 < rows; bytes *= 2) {
        wanted.insert(wanted.end(), { int32_t(bytes / (4 * width) - 1), int32_t(bytes / (4 * width)) });
    }
    const auto build = [&](ggml_context * context) {
        ggml_tensor * table = ggml_new_tensor_2d(context, GGML_TYPE_F32, width, rows);
        return ggml_get_rows(context, table, ggml_new_tensor_1d(context, GGML_TYPE_I32, wanted.size()));
    };
    check(build, [&](size_t i) { return pattern(wanted[i / width] * width + i % width); }, wanted);
}

// With a scale of zero each query gets the mean of the values.
void long_attention() {
    constexpr int64_t SIZE = 128, KEYS = 131072;
    std::vector<double> means(SIZE);
    for (int64_t i = 0; i < SIZE * KEYS; i++) {
        means[i % SIZE] += pattern(i) / double(KEYS);
    }
    const auto build = [](ggml_context * context) {
        const auto cache = [&] { return ggml_new_tensor_2d(context, GGML_TYPE_F16, SIZE, KEYS); };
        ggml_tensor * queries = ggml_new_tensor_3d(context, GGML_TYPE_F32, SIZE, 512, 32);
        return ggml_flash_attn_ext(context, queries, cache(), cache(), nullptr, 0, 0, 0);
    };
    check(build, [&](size_t i) { return means[i % SIZE]; }, {}, 1e-6);
}

void large_model(const std::string & path) {
    Placement placement;
    const Model model(path, tested_device()), on_cpu(path, cpu_device());
    Sequence tested(model, {}, &placement), reference(on_cpu);
    for (const size_t count : { 2, 1 }) {
        const Tokens tokens = random_tokens(model, count);
        expect_close(tested.append(tokens, count), reference.append(tokens, count), FLOAT_ERROR_LIMIT, "the logits");
    }
    placement.expect_only({ ggml_backend_dev_name(tested_device()) });
}

}  // namespace

void run_cases(const std::vector<std::string> & inputs) {
    run_case("ADD and CPY of 16,777,217 values", [] { elementwise(16777217); });
    run_case("RMS_NORM of 70,000 rows", many_norms);
    run_case("MUL_MAT of 65,537 batches", [] { product(GGML_TYPE_F32, 8, 2, 1, 65537); });
    run_case("MUL_MAT of 151,936 rows", [] { product(GGML_TYPE_F16, 576, 151936, 1, 1); });
    run_case("GET_ROWS of 51,865 rows", [] { lookup(1280, 51865); });
    for (const std::string & input : inputs) {
        if (input != "huge") {
            run_case("a model with a large output matrix", [&] { large_model(input); });
            continue;
        }
        run_case("GET_ROWS beyond 2 GiB", [] { lookup(1280, 420000); });
        run_case("GET_ROWS beyond 4 GiB", [] { lookup(1280, 840000); });
        run_case("MUL_MAT beyond 2 GiB", [] { product(GGML_TYPE_F16, 4096, 262200, 1, 1); });
        run_case("MUL_MAT with a result beyond 2 GiB", [] { product(GGML_TYPE_F16, 8, 151936, 3600, 1); });
        run_case("ADD and CPY beyond 2 GiB", [] { elementwise((1 << 29) + 3); });
        run_case("attention of 512 queries and 131,072 keys", long_attention);
    }
}
