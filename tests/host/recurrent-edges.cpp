// Recurrences, sorting and sums at what test-backend-ops leaves out: odd head sizes, ties, whole vocabularies,
// and tensors that the baseline tier must cut into windows.

#include <algorithm>
#include <cmath>
#include <numeric>

#include "graph.h"
#include "harness.h"

namespace {

// What test-backend-ops allows these ops.
constexpr double ERROR_LIMIT = 1e-7;

struct Inputs {
    Graph graph;
    Random random{ 1 };

    ggml_tensor * floats(int64_t x, int64_t y = 1, int64_t z = 1, int64_t w = 1, float low = -1, float high = 1) {
        Floats values = random_floats(random, x * y * z * w);
        for (float & value : values) {
            value = low + (value + 1) / 2 * (high - low);
        }
        return ggml_reshape_4d(graph.context(), graph.input(values, 1), x, y, z, w);
    }
};

using Build = std::function<ggml_tensor *(ggml_context *, Inputs &)>;

Floats evaluate(ggml_backend_dev_t device, const Build & build) {
    Inputs inputs{ Graph(device) };
    inputs.graph.finish(build(inputs.graph.context(), inputs));
    return inputs.graph.values();
}

void compare(const std::string & name, const Build & build) {
    run_case(name, [&] {
        expect_close(evaluate(tested_device(), build), evaluate(cpu_device(), build), ERROR_LIMIT, "against the CPU");
    });
}

void recurrences(int64_t size, int64_t heads, int64_t tokens, int64_t sequences) {
    const std::string shape = text(": ", heads, " heads of ", size, ", ", sequences, " x ", tokens, " tokens");
    const auto flat = [=](Inputs & in, float low = -1, float high = 1) {
        return in.floats(size, heads, tokens * sequences, 1, low, high);
    };
    const auto state = [=](Inputs & in) { return in.floats(size * size * heads, sequences); };
    compare("linear attention" + shape, [&](ggml_context * c, Inputs & in) {
        return ggml_gated_linear_attn(c, flat(in), flat(in), flat(in), flat(in, 0.9, 1), state(in), 0.3);
    });
    compare("wkv6" + shape, [&](ggml_context * c, Inputs & in) {
        return ggml_rwkv_wkv6(c, flat(in), flat(in), flat(in), in.floats(size, heads), flat(in, 0.9, 1), state(in));
    });
    compare("delta net" + shape, [&](ggml_context * c, Inputs & in) {
        return ggml_gated_delta_net(c, in.floats(size, 1, tokens), in.floats(size, heads, tokens, sequences, -0.1, 0.1),
                                    in.floats(size, heads, tokens, sequences),
                                    in.floats(size, heads, tokens, sequences, -0.1, 0),
                                    in.floats(1, heads, tokens, sequences, 0, 1),
                                    in.floats(size, size, heads, sequences), 3);
    });
    compare("scan" + shape, [&](ggml_context * c, Inputs & in) {
        std::vector<int32_t> ids(sequences);
        std::iota(ids.rbegin(), ids.rend(), 1);
        return ggml_ssm_scan(c, in.floats(size, 5, heads, sequences + 1), in.floats(5, heads, tokens, sequences),
                             in.floats(heads, tokens, sequences), in.floats(1, heads, 1, 1, -0.1, 0),
                             in.floats(size, 1, tokens, sequences), in.floats(size, 1, tokens, sequences),
                             in.graph.input(ids, 1), 2);
    });
}

// Few distinct values, among them both zeros and both infinities.
void orders(int64_t length) {
    Random random(2);
    const float choices[] = { -INFINITY, -2, -0.0f, 0, 1e-40f, 3, INFINITY };
    Floats values(length);
    std::generate(values.begin(), values.end(), [&] { return choices[random_below(random, std::size(choices))]; });
    Floats order(length);
    std::iota(order.begin(), order.end(), 0);
    std::stable_sort(order.begin(), order.end(), [&](size_t a, size_t b) { return values[a] > values[b]; });
    const auto columns = [&](const std::function<ggml_tensor *(ggml_context *, ggml_tensor *)> & op) {
        return evaluate(tested_device(), [&](ggml_context * c, Inputs & in) {
            return ggml_cast(c, op(c, in.graph.input(values, 1)), GGML_TYPE_F32);
        });
    };
    run_case(text("ties among ", length), [&] {
        EXPECT(columns([](auto c, auto x) { return ggml_argsort(c, x, GGML_SORT_ORDER_DESC); }) == order, "argsort");
        for (const int64_t k : { length / 3, length / 300 + 1 }) {
            Floats first(order.begin(), order.begin() + k), top = columns([=](auto c, auto x) { return ggml_top_k(c, x, k); });
            // ggml leaves their order open.
            std::sort(first.begin(), first.end());
            std::sort(top.begin(), top.end());
            EXPECT(top == first, "top ", k);
        }
        const auto last_largest = values.rend() - std::max_element(values.rbegin(), values.rend()) - 1;
        EXPECT(columns(ggml_argmax) == Floats{ float(last_largest) }, "argmax");
    });
}

}  // namespace

void run_cases(const std::vector<std::string> &) {
    for (const int64_t size : { 3, 10, 72, 128 }) {
        recurrences(size, 3, 5, 2);
    }
    for (const int64_t length : { 9, 700, 2049, 131072 }) {
        orders(length);
    }
    // Tokens lie 64 MiB apart, so that a baseline binding holds two at most.
    compare("delta net in windows", [](ggml_context * c, Inputs & in) {
        constexpr int64_t STEP = 1 << 24;
        ggml_tensor * v = ggml_view_4d(c, in.floats(3 * STEP + 32), 16, 2, 4, 1, 64, 4 * STEP, 0, 0);
        return ggml_gated_delta_net(c, in.floats(16, 2, 4), in.floats(16, 2, 4), v, in.floats(1, 2, 4, 1, -0.1, 0),
                                    in.floats(1, 2, 4), in.floats(16, 16, 2), 4);
    });
    compare("sum in windows", [](ggml_context * c, Inputs & in) {
        return ggml_sum(c, ggml_view_2d(c, in.floats(40 << 20, 1, 1, 1, 0, 1), 1001, 40, 4 << 20, 0));
    });
}
