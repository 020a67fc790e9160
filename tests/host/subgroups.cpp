// Shapes that show a kernel which assumes a subgroup's width, or races within one. Run it at several widths.

#include <array>

#include "graph.h"
#include "harness.h"

namespace {

using Shape = std::array<int64_t, 4>;
using Build = std::function<ggml_tensor *(ggml_context *, const std::function<ggml_tensor *(ggml_type, Shape)> &)>;

void check(const Build & build, int runs) {
    Graph tested(tested_device()), reference(cpu_device());
    for (Graph * graph : { &tested, &reference }) {
        Random random(1);
        graph->finish(build(graph->context(), [&](ggml_type type, Shape shape) {
            ggml_tensor * values = graph->input(random_floats(random, shape[0] * shape[1] * shape[2] * shape[3]), 1);
            values = ggml_reshape_4d(graph->context(), values, shape[0], shape[1], shape[2], shape[3]);
            return type == GGML_TYPE_F32 ? values : ggml_cast(graph->context(), values, type);
        }));
    }
    const Floats first = tested.values();
    expect_close(first, reference.values(), PRODUCT_ERROR_LIMIT, "against the CPU");
    for (int run = 1; run < runs; run++) {
        EXPECT(tested.values() == first, "run ", run, " differs from the first");
    }
}

Build product(ggml_type type, Shape weights, Shape input) {
    return [=](ggml_context * context, const auto & tensor) {
        ggml_tensor * matrix = tensor(type, weights);
        return ggml_mul_mat(context, matrix, tensor(GGML_TYPE_F32, input));
    };
}

Build attention(int64_t queries) {
    return [=](ggml_context * context, const auto & tensor) {
        ggml_tensor * q = tensor(GGML_TYPE_F32, { 64, queries, 4, 1 });
        ggml_tensor * k = tensor(GGML_TYPE_F16, { 64, 1500, 2, 1 });
        return ggml_flash_attn_ext(context, q, k, tensor(GGML_TYPE_F16, { 64, 1500, 2, 1 }), nullptr, 0.125, 0, 0);
    };
}

}  // namespace

void run_cases(const std::vector<std::string> &) {
    run_case("a batched product", [] { check(product(GGML_TYPE_F16, { 128, 64, 4, 2 }, { 128, 45, 4, 2 }), 3); });
    run_case("a broadcast product", [] { check(product(GGML_TYPE_F16, { 128, 64, 2, 1 }, { 128, 45, 4, 2 }), 3); });
    run_case("a product of 33 by 33", [] { check(product(GGML_TYPE_F16, { 256, 33, 1, 1 }, { 256, 33, 1, 1 }), 100); });
    run_case("a quantised product of 3 columns", [] { check(product(GGML_TYPE_Q8_0, { 1056, 33, 1, 1 }, { 1056, 3, 1, 1 }), 100); });
    run_case("attention of one query", [] { check(attention(1), 10); });
    run_case("attention of 75 queries", [] { check(attention(75), 3); });
}
