// test-backend-ops gives each format evenly spread values, and never packs it. Here decoders meet every bit pattern,
// packed, and encoders meet the rows that their searches treat apart.

#include <algorithm>
#include <cmath>
#include <numeric>

#include "graph.h"
#include "harness.h"

namespace {

constexpr int64_t COLUMNS = 256;
// Values are compared in groups that share a scale, since scales differ by many powers of ten.
constexpr size_t GROUP = 16;

void expect_same_values(const Floats & actual, const Floats & expected) {
    size_t compared = 0;
    for (size_t first = 0; first < expected.size(); first += GROUP) {
        float most = 0;
        for (size_t i = first; i < first + GROUP; i++) {
            most = std::isnan(expected[i]) ? INFINITY : std::max(most, std::abs(expected[i]));
        }
        // Random bytes also make scales that overflow.
        for (size_t i = first; i < first + GROUP && most < 1e30f; i++, compared++) {
            // GPUs flush denormals.
            EXPECT(std::abs(actual[i] - expected[i]) <= 1e-5f * most + 1e-36f, "value ", i % COLUMNS, " of row ",
                i / COLUMNS, " is ", actual[i], ", not ", expected[i]);
        }
    }
    EXPECT(compared > expected.size() * 3 / 4, "only ", compared, " values were compared");
}

void random_blocks(ggml_type type) {
    constexpr int64_t ROWS = 512;
    Arena arena;
    ggml_tensor * table = ggml_new_tensor_2d(arena.context.get(), type, COLUMNS, ROWS);
    arena.allocate(tested_device(), GGML_BACKEND_BUFFER_USAGE_WEIGHTS);
    Random random(type);
    const Bytes bytes = random_bytes(random, ggml_nbytes(table));
    write_all(table, bytes);

    std::vector<int32_t> rows(ROWS);
    std::iota(rows.begin(), rows.end(), 0);
    Graph graph(tested_device());
    graph.finish(ggml_get_rows(graph.context(), table, graph.input(rows, 1)));
    expect_same_values(graph.values(), decode(type, bytes));
    expect_same_bytes(read_bytes(table), bytes, "the weights, unpacked");
}

Floats awkward_rows() {
    float (* const shapes[])(float x, int column) = {
        [](float, int) { return 0.0f; },
        [](float, int) { return 1.0f; },
        [](float, int) { return -1.0f; },
        [](float x, int) { return 2 + x; },
        [](float x, int) { return -2 + x; },
        [](float x, int) { return x * x * x * x * x; },
        [](float x, int column) { return column == 77 ? 50.0f : x / 50; },
        [](float x, int column) { return column / 32 % 2 ? x : 0.0f; },
    };
    Random random(1);
    Floats values;
    for (const float size : { 1e-3f, 0.03f, 1.0f, 900.0f }) {
        for (const auto shape : shapes) {
            const Floats noise = random_floats(random, COLUMNS);
            for (int column = 0; column < COLUMNS; column++) {
                values.push_back(size * shape(noise[column], column));
            }
        }
    }
    return values;
}

Bytes converted(ggml_backend_dev_t device, const Floats & values, ggml_type type) {
    Graph graph(device);
    ggml_tensor * result = ggml_cast(graph.context(), graph.input(values, values.size() / COLUMNS), type);
    graph.finish(result);
    graph.run();
    return read_bytes(result);
}

void awkward_values(ggml_type type) {
    const Floats values = awkward_rows();
    expect_same_values(decode(type, converted(tested_device(), values, type)), decode(type, converted(cpu_device(), values, type)));
}

// These hold every tie, and the infinities and NaNs.
void every_half_to_fp8() {
    Floats values(1 << 16);
    for (size_t bits = 0; bits < values.size(); bits++) {
        values[bits] = ggml_fp16_to_fp32(bits);
    }
    expect_same_bytes(converted(tested_device(), values, GGML_TYPE_F8_E4M3), encode(GGML_TYPE_F8_E4M3, values), "FP8");
}

}  // namespace

void run_cases(const std::vector<std::string> &) {
    const std::vector<ggml_type> writable = {
        GGML_TYPE_Q1_0,  GGML_TYPE_Q2_0,  GGML_TYPE_Q4_0,  GGML_TYPE_Q4_1,  GGML_TYPE_Q5_0,   GGML_TYPE_Q5_1,   GGML_TYPE_Q8_0,
        GGML_TYPE_Q2_K,  GGML_TYPE_Q3_K,  GGML_TYPE_Q4_K,  GGML_TYPE_Q5_K,  GGML_TYPE_Q6_K,   GGML_TYPE_TQ1_0,  GGML_TYPE_TQ2_0,
        GGML_TYPE_MXFP4, GGML_TYPE_NVFP4, GGML_TYPE_IQ4_NL, GGML_TYPE_IQ4_XS, GGML_TYPE_F8_E4M3,
    };
    std::vector<ggml_type> readable = {
        GGML_TYPE_IQ1_S, GGML_TYPE_IQ1_M, GGML_TYPE_IQ2_XXS, GGML_TYPE_IQ2_XS, GGML_TYPE_IQ2_S, GGML_TYPE_IQ3_XXS, GGML_TYPE_IQ3_S,
    };
    readable.insert(readable.end(), writable.begin(), writable.end());
    for (const ggml_type type : readable) {
        run_case(text(ggml_type_name(type), ": random blocks"), [&] { random_blocks(type); });
    }
    for (const ggml_type type : writable) {
        run_case(text(ggml_type_name(type), ": awkward values"), [&] { awkward_values(type); });
    }
    run_case("every f16 to FP8", every_half_to_fp8);
}
