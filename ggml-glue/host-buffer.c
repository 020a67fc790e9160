// The type of host memory that the device can write to. To ggml, its buffers are the CPU backend's.
#include "glue.h"

static void free_buffer(ggml_backend_buffer_t buffer) {
    const struct wgpu_device * device = buffer->buft->context;
    device->engine->unpin(device->gpu, ggml_backend_buffer_get_base(buffer));
}

static ggml_backend_buffer_t alloc_buffer(ggml_backend_buffer_type_t type, size_t size) {
    const struct wgpu_device * device = type->context;
    void * memory = device->engine->pin(device->gpu, size);
    if (!memory) {
        return ggml_backend_buft_alloc_buffer(ggml_backend_cpu_buffer_type(), size);
    }
    ggml_backend_buffer_t buffer = ggml_backend_cpu_buffer_from_ptr(memory, size);
    buffer->buft = type;
    buffer->iface.free_buffer = free_buffer;
    return buffer;
}

static const char * get_name(ggml_backend_buffer_type_t type) { return wgpu_device_of(type->device)->info.host_name; }

static size_t get_alignment(ggml_backend_buffer_type_t type) {
    GGML_UNUSED(type);
    return ggml_backend_buft_get_alignment(ggml_backend_cpu_buffer_type());
}

static bool is_host(ggml_backend_buffer_type_t type) {
    GGML_UNUSED(type);
    return true;
}

const struct ggml_backend_buffer_type_i ggml_wgpu_glue_host_buffer_type = {
    .get_name = get_name,
    .alloc_buffer = alloc_buffer,
    .get_alignment = get_alignment,
    .is_host = is_host,
};
