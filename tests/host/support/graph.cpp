#include "graph.h"

#include "harness.h"

Graph::Graph(ggml_backend_dev_t device) {
    backends.push_back(new_backend(device));
    if (device != cpu_device()) {
        backends.push_back(new_backend(cpu_device()));
    }
    std::vector<ggml_backend_t> order;
    for (const auto & backend : backends) {
        order.push_back(backend.get());
    }
    scheduler.reset(ggml_backend_sched_new(order.data(), nullptr, order.size(), GGML_DEFAULT_GRAPH_SIZE, false, true));
}

ggml_tensor * Graph::input(ggml_type type, const void * values, size_t count, int64_t rows) {
    ggml_tensor * tensor = ggml_new_tensor_2d(context(), type, count / rows, rows);
    ggml_set_input(tensor);
    const auto * bytes = static_cast<const uint8_t *>(values);
    inputs.emplace_back(tensor, Bytes(bytes, bytes + ggml_nbytes(tensor)));
    return tensor;
}

ggml_tensor * Graph::input(const Floats & values, int64_t rows) {
    return input(GGML_TYPE_F32, values.data(), values.size(), rows);
}

ggml_tensor * Graph::input(const std::vector<int32_t> & values, int64_t rows) {
    return input(GGML_TYPE_I32, values.data(), values.size(), rows);
}

ggml_tensor * Graph::add(ggml_tensor * node) {
    ggml_build_forward_expand(graph, node);
    return node;
}

void Graph::finish(ggml_tensor * result) {
    ggml_backend_t backend = backends.front().get();
    output = add(result);
    ggml_set_output(output);
    for (int i = 0; i < ggml_graph_n_nodes(graph); i++) {
        ggml_tensor * node = ggml_graph_node(graph, i);
        EXPECT(ggml_backend_supports_op(backend, node), ggml_backend_name(backend), " refuses ", ggml_op_desc(node));
        ggml_backend_sched_set_tensor_backend(scheduler.get(), node, backend);
        // The scheduler would leave what an op changes in place on the host.
        if (node->view_src && (node->view_src->flags & GGML_TENSOR_FLAG_INPUT)) {
            ggml_backend_sched_set_tensor_backend(scheduler.get(), node->view_src, backend);
        }
    }
    EXPECT(ggml_backend_sched_alloc_graph(scheduler.get(), graph), "the graph was not allocated");
}

ggml_status Graph::try_to_run() {
    for (const auto & [tensor, bytes] : inputs) {
        write_all(tensor, bytes);
    }
    return ggml_backend_sched_graph_compute(scheduler.get(), graph);
}

void Graph::run() {
    const ggml_status status = try_to_run();
    EXPECT(status == GGML_STATUS_SUCCESS, ggml_op_desc(output), ": ", ggml_status_to_string(status));
}

Floats Graph::values() {
    run();
    return decode(output->type, read_bytes(output));
}
