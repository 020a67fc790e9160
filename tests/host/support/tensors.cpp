#include "tensors.h"

#include <algorithm>
#include <cstring>

#include "harness.h"

ggml_context_ptr new_context() {
    constexpr size_t MAX_TENSORS = 512;
    return ggml_context_ptr(ggml_init({ MAX_TENSORS * ggml_tensor_overhead() + ggml_graph_overhead(), nullptr, true }));
}

void Arena::allocate(ggml_backend_dev_t device, ggml_backend_buffer_usage usage) {
    buffer.reset(ggml_backend_alloc_ctx_tensors_from_buft(context.get(), ggml_backend_dev_buffer_type(device)));
    EXPECT(buffer, "allocation failed on ", ggml_backend_dev_name(device));
    ggml_backend_buffer_set_usage(buffer.get(), usage);
}

// The standard distributions differ between libraries, so these use the generator directly.
size_t random_below(Random & random, size_t bound) {
    return random() % bound;
}

Bytes random_bytes(Random & random, size_t count) {
    Bytes bytes(count);
    std::generate(bytes.begin(), bytes.end(), [&] { return uint8_t(random()); });
    return bytes;
}

Floats random_floats(Random & random, size_t count) {
    Floats values(count);
    std::generate(values.begin(), values.end(), [&] { return float(random() * 0x1p-31 - 1); });
    return values;
}

Bytes encode(ggml_type type, const Floats & values) {
    Bytes bytes(ggml_row_size(type, values.size()));
    ggml_quantize_chunk(type, values.data(), bytes.data(), 0, 1, values.size(), nullptr);
    return bytes;
}

Floats decode(ggml_type type, const Bytes & bytes) {
    Floats values(bytes.size() / ggml_type_size(type) * ggml_blck_size(type));
    if (type == GGML_TYPE_F32) {
        memcpy(values.data(), bytes.data(), bytes.size());
    } else {
        ggml_get_type_traits(type)->to_float(bytes.data(), values.data(), values.size());
    }
    return values;
}

Bytes read_bytes(const ggml_tensor * tensor, size_t offset, size_t size) {
    Bytes bytes(size);
    ggml_backend_tensor_get(tensor, bytes.data(), offset, size);
    return bytes;
}

Bytes read_bytes(const ggml_tensor * tensor) {
    return read_bytes(tensor, 0, ggml_nbytes(tensor));
}

void expect_same_bytes(const Bytes & actual, const Bytes & expected, const std::string & what) {
    EXPECT(actual.size() == expected.size(), what, ": ", actual.size(), " bytes instead of ", expected.size());
    const auto [got, wanted] = std::mismatch(actual.begin(), actual.end(), expected.begin());
    EXPECT(got == actual.end(), what, ": byte ", got - actual.begin(), " is ", int(*got), " instead of ", int(*wanted));
}

double expect_close(const Floats & actual, const Floats & expected, double limit, const std::string & what) {
    EXPECT(actual.size() == expected.size(), what, ": ", actual.size(), " values instead of ", expected.size());
    double difference = 0;
    double signal = 0;
    for (size_t i = 0; i < actual.size(); i++) {
        const double gap = double(actual[i]) - expected[i];
        difference += gap * gap;
        signal += double(expected[i]) * expected[i];
    }
    const double error = difference / signal;
    EXPECT(error <= limit, what, ": the error is ", error, " and the limit ", limit);
    return error;
}
