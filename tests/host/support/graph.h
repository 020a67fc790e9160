// A small graph, run through ggml's scheduler and allocator.

#pragma once

#include <utility>

#include "tensors.h"

class Graph {
  public:
    explicit Graph(ggml_backend_dev_t device);

    ggml_context * context() const { return tensors.get(); }

    // A matrix of `rows` rows.
    ggml_tensor * input(const Floats & values, int64_t rows);
    ggml_tensor * input(const std::vector<int32_t> & values, int64_t rows);

    // Puts `node` next in the order of computing, after whatever it needs.
    ggml_tensor * add(ggml_tensor * node);

    // Allocates the graph, which ends in `result`, and fails unless the device accepts every op.
    void finish(ggml_tensor * result);

    // Every run has the same uid, so the backend may reuse its plan.
    ggml_status try_to_run();
    void run();
    Floats values();

  private:
    ggml_tensor * input(ggml_type type, const void * values, size_t count, int64_t rows);

    std::vector<ggml_backend_ptr> backends;
    ggml_context_ptr tensors = new_context();
    ggml_backend_sched_ptr scheduler;
    std::vector<std::pair<ggml_tensor *, Bytes>> inputs;
    ggml_cgraph * graph = ggml_new_graph(tensors.get());
    ggml_tensor * output = nullptr;
};
