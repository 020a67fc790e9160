// Random graphs through ggml's scheduler and allocator, fused and unfused, against the CPU backend.
//
// The inputs are the first seed and how many to try. Every fourth graph has tensors of over 1 MiB, so that
// GGML_WGPU_LIMITS can put them in windows and across seams.

#include <algorithm>

#include "fusion.h"
#include "graph.h"

namespace {

// All values are f32, so only the order of sums differs.
constexpr double ERROR_LIMIT = 1e-7;
constexpr int STEPS = 14;
constexpr int64_t MOST_VALUES = 1 << 20;

// Makes the same graph from the same seed. One call draws at most once, since C++ leaves the order of arguments open.
class RandomGraph {
  public:
    RandomGraph(ggml_backend_dev_t device, int seed) : random(seed), graph(device) {
        const bool large = seed % 4 == 3;
        int64_t shape[] = { large ? 500 + below(200) : size(), large ? 300 + below(100) : size(), 1 + below(3), 1 + below(2) };
        values.push_back(input(shape));
        for (int step = 0; step < STEPS; step++) {
            // Mostly a chain, which is what lets the allocator reuse memory.
            ggml_tensor * source = below(4) ? values.back() : values[below(values.size())];
            values.push_back(graph.add(grow(source)));
        }
        for (ggml_tensor * value : values) {
            if (value == values.back() || below(4) == 0) {
                outputs.push_back(graph.add(ggml_is_contiguous(value) && !value->view_src ? value : ggml_cont(c, value)));
                ggml_set_output(outputs.back());
            }
        }
        graph.finish(outputs.back());
    }

    std::vector<Floats> results() {
        graph.run();
        std::vector<Floats> all;
        for (const ggml_tensor * output : outputs) {
            all.push_back(decode(GGML_TYPE_F32, read_bytes(output)));
        }
        return all;
    }

  private:
    int64_t below(size_t bound) { return random_below(random, bound); }

    int64_t size() {
        static const int64_t sizes[] = { 1, 2, 3, 7, 16, 33, 64, 130 };
        return sizes[below(std::size(sizes))];
    }

    ggml_tensor * input(const int64_t * shape, float scale = 1) {
        Floats numbers = random_floats(random, shape[0] * shape[1] * shape[2] * shape[3]);
        std::for_each(numbers.begin(), numbers.end(), [&](float & number) { number *= scale; });
        ggml_tensor * flat = graph.add(graph.input(numbers, 1));
        return ggml_reshape_4d(c, flat, shape[0], shape[1], shape[2], shape[3]);
    }

    ggml_tensor * matrix(int64_t width, int64_t height) {
        const int64_t shape[] = { width, height, 1, 1 };
        return input(shape, 2.0f / (1 + width / 4));
    }

    // Most of the CPU backend's ops need this.
    ggml_tensor * in_rows(ggml_tensor * x) { return x->nb[0] == sizeof(float) && !ggml_is_transposed(x) ? x : ggml_cont(c, x); }
    ggml_tensor * whole(ggml_tensor * x) { return ggml_is_contiguous(x) ? in_rows(x) : ggml_cont(c, x); }

    ggml_tensor * slice(ggml_tensor * x, int axis, int64_t start, int64_t count) {
        int64_t shape[] = { x->ne[0], x->ne[1], x->ne[2], x->ne[3] };
        shape[axis] = count;
        return ggml_view_4d(c, x, shape[0], shape[1], shape[2], shape[3], x->nb[1], x->nb[2], x->nb[3], start * x->nb[axis]);
    }

    ggml_tensor * random_slice(ggml_tensor * x) {
        const int axis = below(4);
        const int64_t start = below(x->ne[axis] / 4 + 1);
        return slice(x, axis, start, x->ne[axis] - start - below(x->ne[axis] / 4 + 1));
    }

    // `x` itself, an earlier value in other memory, or a new one that may be broadcast.
    ggml_tensor * partner(ggml_tensor * x) {
        const auto owner = [](ggml_tensor * tensor) { return tensor->view_src ? tensor->view_src : tensor; };
        ggml_tensor * earlier = values[below(values.size())];
        if (earlier == x || (ggml_can_repeat(earlier, x) && owner(earlier) != owner(x))) {
            return earlier;
        }
        int64_t shape[4];
        std::transform(x->ne, x->ne + 4, shape, [&](int64_t extent) { return below(3) ? extent : 1; });
        return input(shape);
    }

    ggml_tensor * binary(ggml_tensor * x) {
        static constexpr decltype(&ggml_add) ops[] = { ggml_add, ggml_sub, ggml_mul, ggml_add_inplace, ggml_mul_inplace };
        const auto op = ops[below(std::size(ops))];
        return op(c, x, partner(x));
    }

    ggml_tensor * unary(ggml_tensor * x) {
        static constexpr decltype(&ggml_neg) ops[] = { ggml_neg, ggml_silu, ggml_tanh_inplace, ggml_sigmoid_inplace };
        return ops[below(std::size(ops))](c, x);
    }

    ggml_tensor * normed(ggml_tensor * x) {
        ggml_tensor * norm = below(2) ? ggml_rms_norm(c, x, 0.01) : ggml_rms_norm_inplace(c, x, 0.01);
        // Now and then a later step reads what a fusion would not store.
        values.push_back(norm);
        return (below(2) ? ggml_mul : ggml_mul_inplace)(c, norm, matrix(x->ne[0], 1));
    }

    ggml_tensor * product(ggml_tensor * x, int64_t rows) {
        rows = std::clamp<int64_t>(MOST_VALUES / ggml_nrows(x), 1, rows);
        ggml_tensor * sums = ggml_mul_mat(c, matrix(x->ne[0], rows), x);
        values.push_back(sums);
        return below(2) ? binary(sums) : sums;
    }

    ggml_tensor * gated(ggml_tensor * x) {
        const int64_t rows = size();
        ggml_tensor * gate = graph.add(product(x, rows));
        return ggml_swiglu_split(c, gate, product(x, rows));
    }

    ggml_tensor * gated_halves(ggml_tensor * x) {
        const int64_t half = x->ne[0] / 2;
        return half ? ggml_swiglu_split(c, slice(x, 0, 0, half), slice(x, 0, half, half)) : ggml_swiglu_split(c, x, x);
    }

    ggml_tensor * permuted(ggml_tensor * x) {
        int axes[] = { 0, 1, 2, 3 };
        for (int turns = 1 + below(23); turns > 0; turns--) {
            std::next_permutation(axes, axes + 4);
        }
        return ggml_permute(c, x, axes[0], axes[1], axes[2], axes[3]);
    }

    // Overwrites a part of `x`, which later readers of any view of it must see.
    ggml_tensor * overwritten(ggml_tensor * x) {
        ggml_tensor * part = random_slice(x);
        graph.add(ggml_cpy(c, input(part->ne), part));
        return x;
    }

    ggml_tensor * gathered(ggml_tensor * x) {
        std::vector<int32_t> rows(x->ne[1] + 1);
        std::generate(rows.begin(), rows.end(), [&] { return below(ggml_nrows(x)); });
        return ggml_get_rows(c, ggml_reshape_2d(c, x, x->ne[0], ggml_nrows(x)), graph.input(rows, 1));
    }

    ggml_tensor * joined(ggml_tensor * x) {
        const int axis = below(4);
        return ggml_concat(c, x, slice(x, axis, 0, below(2)), axis);
    }

    // Several small ops in a row, any of which a later step may read.
    ggml_tensor * chained(ggml_tensor * x) {
        for (int64_t steps = 2 + below(3); steps > 0; steps--) {
            x = graph.add(below(5) == 0 ? ggml_cont(c, x) : below(2) ? binary(x) : unary(x));
            values.push_back(x);
        }
        return x;
    }

    ggml_tensor * grow(ggml_tensor * x) {
        switch (below(17)) {
            case 0:
            case 1: return random_slice(in_rows(x));
            case 2: return permuted(x);
            case 3:
            case 4: return binary(in_rows(x));
            case 5: return unary(in_rows(x));
            case 6: return normed(in_rows(x));
            case 7: x = normed(in_rows(x)); return product(x, size());
            case 8: return gated(below(2) ? normed(in_rows(x)) : in_rows(x));
            case 9: return gated_halves(whole(x));
            case 10: return overwritten(in_rows(x));
            case 11: return gathered(whole(x));
            case 12: return joined(in_rows(x));
            case 13: return (below(2) ? ggml_soft_max : ggml_soft_max_inplace)(c, whole(x));
            case 14: return chained(in_rows(x));
            case 15: return chained(product(in_rows(x), size()));
            default: return (below(2) ? ggml_scale : ggml_scale_inplace)(c, whole(x), -0.75);
        }
    }

    Random random;
    Graph graph;
    ggml_context * const c = graph.context();
    std::vector<ggml_tensor *> values, outputs;
};

void compare(int seed, uint64_t & fusions) {
    const std::vector<Floats> expected = RandomGraph(cpu_device(), seed).results();
    const Fusion fusion;
    RandomGraph graph(tested_device(), seed);
    // The last run repeats the one before, and so uses its cached plan.
    for (const bool fused : { false, true, true }) {
        fusion.start(fused);
        const std::vector<Floats> actual = graph.results();
        fusions += fusion.count();
        for (size_t i = 0; i < expected.size(); i++) {
            if (actual[i] != expected[i]) {
                expect_close(actual[i], expected[i], ERROR_LIMIT, text(fused ? "fused" : "unfused", ", output ", i));
            }
        }
    }
}

}  // namespace

void run_cases(const std::vector<std::string> & inputs) {
    const int first = std::stoi(inputs.at(0)), count = std::stoi(inputs.at(1));
    uint64_t fusions = 0;
    for (int seed = first; seed < first + count; seed++) {
        run_case(text("seed ", seed), [&] { compare(seed, fusions); });
    }
    run_case("some ops were fused", [&] { EXPECT(fusions > 0, "nothing was fused"); });
}
