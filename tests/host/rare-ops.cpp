// Ops, and forms of ops, that test-backend-ops has no case for, against the CPU backend.

#include "graph.h"
#include "harness.h"

namespace {

// What test-backend-ops allows an op that rounds nothing to f16.
constexpr double EXACT = 1e-7;

// Builds a graph on inputs that are the same each time.
struct Inputs {
    Graph & graph;
    ggml_context * context = graph.context();
    Random random{ 1 };

    ggml_tensor * operator()(int64_t x, int64_t y, int64_t z = 1, int64_t w = 1) {
        return ggml_reshape_4d(context, graph.input(random_floats(random, x * y * z * w), 1), x, y, z, w);
    }
};

using Build = std::function<ggml_tensor *(ggml_context *, Inputs &)>;

Floats compute(ggml_backend_dev_t device, const Build & build) {
    Graph graph(device);
    Inputs inputs{ graph };
    graph.finish(build(graph.context(), inputs));
    return graph.values();
}

void compare(const std::string & name, double limit, const Build & build, const Build & reference = nullptr) {
    run_case(name, [&] {
        expect_close(compute(tested_device(), build), compute(cpu_device(), reference ? reference : build), limit, name);
    });
}

void vision_ops() {
    compare("WIN_PART", EXACT, [](auto * c, auto & in) { return ggml_win_part(c, in(5, 11, 9), 4); });
    compare("WIN_UNPART", EXACT, [](auto * c, auto & in) { return ggml_win_unpart(c, in(5, 4, 4, 6), 11, 7, 4); });
    compare("GET_REL_POS", EXACT,
            [](auto * c, auto & in) { return ggml_get_rel_pos(c, ggml_cast(c, in(7, 9), GGML_TYPE_F16), 5, 5); });
    for (const auto add : { ggml_add_rel_pos, ggml_add_rel_pos_inplace }) {
        compare(add == ggml_add_rel_pos ? "ADD_REL_POS" : "ADD_REL_POS in place", EXACT,
                [=](auto * c, auto & in) { return add(c, ggml_cont(c, in(25, 6, 4)), in(5, 2, 3, 4), in(5, 2, 3, 4)); });
    }
    compare("GROUP_NORM of a permuted image, with a short last group", EXACT,
            [](auto * c, auto & in) { return ggml_group_norm(c, ggml_permute(c, in(5, 7, 3, 2), 0, 2, 1, 3), 3, 1e-6); });
    compare("PAD that crops", EXACT, [](auto * c, auto & in) { return ggml_pad_ext(c, in(9, 8), -2, 3, 1, -3, 0, 0, 0, 0); });
    // Rounding puts some of these pixels on the other side of a boundary than exact arithmetic would.
    for (const int64_t width : { 3, 7, 11, 41, 97, 300 }) {
        compare(text("UPSCALE to the nearest of ", width, " pixels"), EXACT, [=](auto * c, auto & in) {
            return ggml_interpolate(c, in(width * 6, 42), 246, width * 14, 1, 1, GGML_SCALE_MODE_NEAREST);
        });
    }
}

void convolutions() {
    const auto convolve = [](bool channels_first) -> Build {
        return [=](auto * c, auto & in) {
            ggml_tensor * weights = ggml_permute(c, in(4, 3, 2, 5), 2, 0, 1, 3);
            ggml_tensor * image = ggml_permute(c, in(4, 13, 9, 2), 2, 0, 1, 3);
            return ggml_conv_2d_direct(c, channels_first ? weights : ggml_cont(c, weights), image, 2, 1, 1, 2, 1, 2);
        };
    };
    compare("CONV_2D with the channels first", EXACT, convolve(true), convolve(false));
    // These are large enough for cooperative matrices on a large card.
    compare("CONV_2D with many f16 filters, on values beyond f16", PRODUCT_ERROR_LIMIT, [](auto * c, auto & in) {
        ggml_tensor * weights = ggml_cast(c, in(3, 3, 40, 130), GGML_TYPE_F16);
        return ggml_conv_2d_direct(c, weights, ggml_scale(c, in(91, 53, 40, 3), 1e6), 2, 1, 1, 2, 1, 2);
    });
    compare("CONV_3D with many f32 filters beyond f16", PRODUCT_ERROR_LIMIT, [](auto * c, auto & in) {
        ggml_tensor * weights = ggml_scale(c, in(3, 2, 4, 24 * 130), 1e6);
        return ggml_conv_3d_direct(c, weights, in(29, 37, 9, 24 * 2), 1, 2, 1, 1, 0, 2, 2, 1, 1, 24, 2, 130);
    });
}

void gradients() {
    compare("IM2COL_BACK in two dimensions", EXACT, [](auto * c, auto & in) {
        int64_t image[] = { 13, 11, 4, 2 };
        return ggml_im2col_back(c, in(24, 6, 5, 2), in(3, 2, 4), image, 2, 3, 1, 2, 2, 1, true);
    });
    compare("IM2COL_BACK in one dimension", EXACT, [](auto * c, auto & in) {
        int64_t signal[] = { 13, 4, 2, 1 };
        return ggml_im2col_back(c, in(12, 6, 2), in(3, 4), signal, 2, 0, 1, 0, 2, 0, false);
    });
    for (const ggml_op_pool op : { GGML_OP_POOL_MAX, GGML_OP_POOL_AVG }) {
        compare(text("POOL_2D_BACK of the ", op == GGML_OP_POOL_MAX ? "maximum" : "mean"), EXACT, [=](auto * c, auto & in) {
            // Steps leave many ties.
            return ggml_pool_2d_back(c, in(6, 8, 3, 2), ggml_step(c, in(11, 9, 3, 2)), op, 3, 2, 2, 1, 1, 0);
        });
    }
    compare("REPEAT_BACK of many rows", EXACT, [](auto * c, auto & in) { return ggml_repeat_back(c, in(6, 700), ggml_new_tensor_1d(c, GGML_TYPE_F32, 3)); });
    compare("GET_ROWS_BACK with repeated rows", EXACT, [](auto * c, auto & in) {
        ggml_tensor * table = ggml_new_tensor_2d(c, GGML_TYPE_F32, 7, 5);
        return ggml_get_rows_back(c, in(7, 6), in.graph.input(std::vector<int32_t>{ 3, 0, 3, 4, 0, 3 }, 1), table);
    });
}

void overlays() {
    // Rows of 3 values fit a row of 9 from its value 2, and run over its end from value 7.
    for (const size_t start : { 9 * 5 + 9 + 2, 7 }) {
        for (const auto overlay : { ggml_acc, ggml_set }) {
            compare(text(overlay == ggml_acc ? "ACC" : "SET", " from value ", start), EXACT, [=](auto * c, auto & in) {
                ggml_tensor * base = in(9, 5, 4);
                return overlay(c, base, in(3, 2, 2), base->nb[1], base->nb[2], base->nb[3], start * sizeof(float));
            });
        }
    }
}

void sums() {
    for (const int64_t count : { 7, 1000, 4000 }) {
        compare(text("SUM in which ", count, " large values cancel"), EXACT, [=](auto * c, auto & in) {
            ggml_tensor * large = ggml_scale(c, in(count, 1), 1e7);
            return ggml_sum(c, ggml_concat(c, ggml_concat(c, large, in(9, 1), 0), ggml_neg(c, large), 0));
        });
    }
    run_case("SUM of an infinity", [] {
        const Build build = [](auto * c, auto & in) { return ggml_sum(c, in.graph.input(Floats{ 1, -INFINITY, 2 }, 1)); };
        EXPECT(compute(tested_device(), build) == Floats{ -INFINITY }, "the sum");
    });
}

}  // namespace

void run_cases(const std::vector<std::string> &) {
    vision_ops();
    convolutions();
    gradients();
    overlays();
    sums();
    compare("ADD to quantised values", PRODUCT_ERROR_LIMIT,
            [](auto * c, auto & in) { return ggml_add(c, ggml_cast(c, in(64, 5), GGML_TYPE_Q8_0), in(64, 5)); });
}
