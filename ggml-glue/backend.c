// A backend, which is a stream of work on one device.
#include "glue.h"

#include <stdlib.h>

static ggml_guid guid = { 0x6b, 0x1f, 0xd2, 0x47, 0x93, 0x0e, 0x4c, 0x5a, 0xb8, 0x71, 0x2d, 0xe4, 0x06, 0x9c, 0xf3, 0x85 };

static const struct wgpu_device * device_of(ggml_backend_t backend) { return wgpu_device_of(backend->device); }
static const wgpu_Engine * engine_of(ggml_backend_t backend) { return device_of(backend)->engine; }

bool ggml_backend_is_wgpu(ggml_backend_t backend) { return backend && ggml_guid_matches(backend->guid, &guid); }

static const char * get_name(ggml_backend_t backend) { return device_of(backend)->info.name; }

static void free_backend(ggml_backend_t backend) {
    engine_of(backend)->stream_free(backend->context);
    free(backend);
}

// A device runs all its work in order, so writes and copies need not know their stream.
static void set_tensor_async(ggml_backend_t backend, struct ggml_tensor * tensor, const void * data, size_t offset, size_t size) {
    ggml_wgpu_glue_write(device_of(backend), tensor, data, offset, size);
}

static bool cpy_tensor_async(ggml_backend_t from, ggml_backend_t to, const struct ggml_tensor * src, struct ggml_tensor * dst) {
    return ggml_backend_is_wgpu(to) && from->device == to->device && ggml_wgpu_glue_copy(device_of(to), src, dst);
}

static void get_tensor_async(ggml_backend_t backend, const struct ggml_tensor * tensor, void * data, size_t offset, size_t size) {
    engine_of(backend)->stream_read(backend->context, ggml_wgpu_glue_place(device_of(backend), tensor, offset), data, size);
}

static void synchronize(ggml_backend_t backend) { engine_of(backend)->stream_synchronize(backend->context); }

static wgpu_HostGraph host_graph(struct wgpu_scope * scope) {
    return ggml_wgpu_glue_graph(scope, (const struct ggml_tensor * const *) scope->graph->nodes, scope->graph->n_nodes);
}

static enum ggml_status graph_compute(ggml_backend_t backend, struct ggml_cgraph * graph) {
    struct wgpu_scope scope = { device_of(backend), graph };
    const wgpu_HostGraph host = host_graph(&scope);
    switch (engine_of(backend)->compute(backend->context, &host, graph->uid)) {
        case wgpu_Outcome_Done: return GGML_STATUS_SUCCESS;
        case wgpu_Outcome_OutOfMemory: return GGML_STATUS_ALLOC_FAILED;
        default: return GGML_STATUS_FAILED;
    }
}

#if CAN_EXTEND_LIFETIMES
static void keep_until(void * context, const wgpu_HostTensor * tensor, const wgpu_HostTensor * until) {
    const struct ggml_backend_graph_optimize_params * params = context;
    params->add_alloc_dep(params->user_data, (struct ggml_tensor *) tensor, (struct ggml_tensor *) until);
}

static void graph_optimize(ggml_backend_t backend, struct ggml_cgraph * graph, struct ggml_backend_graph_optimize_params * params) {
    if (params && params->add_alloc_dep) {
        struct wgpu_scope scope = { device_of(backend), graph };
        const wgpu_HostGraph host = host_graph(&scope);
        const wgpu_Allocator allocator = { (const wgpu_HostTensor **) graph->nodes, params, keep_until };
        engine_of(backend)->foresee(backend->context, &host, &allocator);
    }
}
#endif

static void event_record(ggml_backend_t backend, ggml_backend_event_t event) {
    engine_of(backend)->event_record(backend->context, event->context);
}

static void event_wait(ggml_backend_t backend, ggml_backend_event_t event) {
    if (event->device->reg == backend->device->reg) {
        engine_of(backend)->event_wait(backend->context, event->context);
    } else {
        ggml_backend_event_synchronize(event);
    }
}

static const struct ggml_backend_i backend_interface = {
    .get_name = get_name,
    .free = free_backend,
    .set_tensor_async = set_tensor_async,
    .get_tensor_async = get_tensor_async,
    .cpy_tensor_async = cpy_tensor_async,
    .synchronize = synchronize,
    .graph_compute = graph_compute,
    .event_record = event_record,
    .event_wait = event_wait,
#if CAN_EXTEND_LIFETIMES
    .graph_optimize = graph_optimize,
#endif
};

ggml_backend_t ggml_wgpu_glue_backend(ggml_backend_dev_t handle, const char * params) {
    GGML_UNUSED(params);
    const struct wgpu_device * device = wgpu_device_of(handle);
    ggml_backend_t backend = malloc(sizeof(*backend));
    wgpu_Stream * stream = backend ? device->engine->stream_new(device->gpu) : NULL;
    if (!stream) {
        free(backend);
        return NULL;
    }
    *backend = (struct ggml_backend) { .guid = &guid, .iface = backend_interface, .device = handle, .context = stream };
    return backend;
}
