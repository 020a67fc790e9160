// Products whose inputs or sums exceed 65,504, the largest f16. The CPU backend overflows on some of
// them itself, so the right values are worked out here, in doubles.

#include <numeric>

#include "graph.h"
#include "harness.h"

namespace {

constexpr ggml_type TYPES[] = { GGML_TYPE_F32,  GGML_TYPE_F16,  GGML_TYPE_BF16, GGML_TYPE_Q4_0,
                                GGML_TYPE_Q8_0, GGML_TYPE_Q4_K, GGML_TYPE_Q6_K };
constexpr int64_t COLUMNS = 256;
constexpr int64_t ROWS = 64;

Floats exact_product(const Floats & weights, const Floats & activations) {
    Floats result;
    for (auto token = activations.begin(); token != activations.end(); token += COLUMNS) {
        for (auto row = weights.begin(); row != weights.end(); row += COLUMNS) {
            const std::multiplies<double> times;
            result.push_back(std::inner_product(row, row + COLUMNS, token, 0.0, std::plus<>(), times));
        }
    }
    return result;
}

// Token by token, or the large values of one would hide the errors of another.
void expect_tokens_close(const Floats & actual, const Floats & expected, const std::string & what) {
    EXPECT(actual.size() == expected.size(), what);
    for (size_t first = 0; first < expected.size(); first += ROWS) {
        const auto token = [&](const Floats & values) { return Floats(&values[first], &values[first] + ROWS); };
        expect_close(token(actual), token(expected), PRODUCT_ERROR_LIMIT, text(what, ", token ", first / ROWS));
    }
}

void check_products(ggml_type type, const Bytes & weights, const Floats & activations, const Floats & expected) {
    const int64_t tokens = activations.size() / COLUMNS;
    Arena arena;
    ggml_tensor * matrix = ggml_new_tensor_2d(arena.context.get(), type, COLUMNS, ROWS);
    arena.allocate(tested_device(), GGML_BACKEND_BUFFER_USAGE_WEIGHTS);
    write_all(matrix, weights);

    Graph plain(tested_device());
    plain.finish(ggml_mul_mat(plain.context(), matrix, plain.input(activations, tokens)));
    expect_tokens_close(plain.values(), expected, "MUL_MAT");

    Graph routed(tested_device());
    ggml_tensor * input = ggml_reshape_3d(routed.context(), routed.input(activations, tokens), COLUMNS, 1, tokens);
    ggml_tensor * only_expert = routed.input(std::vector<int32_t>(tokens, 0), tokens);
    routed.finish(ggml_mul_mat_id(routed.context(), matrix, input, only_expert));
    expect_tokens_close(routed.values(), expected, "MUL_MAT_ID");
}

void large_sum(ggml_type type, int64_t tokens) {
    const Bytes ones = encode(type, Floats(ROWS * COLUMNS, 1));
    check_products(type, ones, Floats(tokens * COLUMNS, 300), Floats(tokens * ROWS, 76800));
}

void large_activation(ggml_type type, int64_t tokens) {
    Random random(1);
    const Bytes weights = encode(type, random_floats(random, ROWS * COLUMNS));
    Floats activations = random_floats(random, tokens * COLUMNS);
    activations[tokens / 2 * COLUMNS + 77] = 1e5;
    check_products(type, weights, activations, exact_product(decode(type, weights), activations));
}

}  // namespace

void run_cases(const std::vector<std::string> &) {
    for (const ggml_type type : TYPES) {
        for (const int64_t tokens : { 1, 8, 64 }) {
            const std::string prefix = text(ggml_type_name(type), ", ", tokens, " tokens: ");
            run_case(prefix + "a sum of 76,800", [=] { large_sum(type, tokens); });
            run_case(prefix + "an activation of 100,000", [=] { large_activation(type, tokens); });
        }
    }
}
