// Tensors in device memory, data to fill them with, and comparisons.

#pragma once

#include <cstdint>
#include <random>
#include <string>
#include <vector>

#include "ggml-cpp.h"

using Bytes = std::vector<uint8_t>;
using Floats = std::vector<float>;
using Random = std::mt19937;

// The normalised squared error that test-backend-ops allows a matrix product.
constexpr double PRODUCT_ERROR_LIMIT = 5e-4;

// A context for tensors and a graph, with no memory for their data.
ggml_context_ptr new_context();

// Tensors that share one buffer. Create them in `context`, then allocate.
struct Arena {
    ggml_context_ptr context = new_context();
    ggml_backend_buffer_ptr buffer;

    void allocate(ggml_backend_dev_t device, ggml_backend_buffer_usage usage = GGML_BACKEND_BUFFER_USAGE_ANY);
};

// From 0 to `bound` - 1.
size_t random_below(Random & random, size_t bound);
Bytes random_bytes(Random & random, size_t count);
// From -1 to 1.
Floats random_floats(Random & random, size_t count);

Bytes encode(ggml_type type, const Floats & values);
Floats decode(ggml_type type, const Bytes & bytes);

Bytes read_bytes(const ggml_tensor * tensor, size_t offset, size_t size);
Bytes read_bytes(const ggml_tensor * tensor);

template <typename T> void write_all(ggml_tensor * tensor, const std::vector<T> & values) {
    ggml_backend_tensor_set(tensor, values.data(), 0, values.size() * sizeof(T));
}

void expect_same_bytes(const Bytes & actual, const Bytes & expected, const std::string & what);

// Returns the squared error divided by the square of `expected`. A NaN or an infinity fails.
double expect_close(const Floats & actual, const Floats & expected, double limit, const std::string & what);
