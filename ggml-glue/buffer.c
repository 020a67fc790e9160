// The buffer type and its buffers.
#include "glue.h"

#include <stdint.h>

// Device memory has no host address, but ggml needs one that is aligned and not null.
#define BASE ((uintptr_t) 0x1000)

static const struct wgpu_device * device_of(ggml_backend_buffer_t buffer) { return buffer->buft->context; }
static uint64_t number_of(ggml_backend_buffer_t buffer) { return (uintptr_t) buffer->context; }

static void * get_base(ggml_backend_buffer_t buffer) {
    GGML_UNUSED(buffer);
    return (void *) BASE;
}

wgpu_Place ggml_wgpu_glue_place(const struct wgpu_device * device, const struct ggml_tensor * tensor, size_t offset) {
    ggml_backend_buffer_t buffer = tensor->view_src ? tensor->view_src->buffer : tensor->buffer;
    // Empty buffers and lists of buffers have our type too, but not our vtable.
    if (!buffer || !tensor->data || buffer->buft != &device->buffer_type || buffer->iface.get_base != get_base) {
        return (wgpu_Place) { .buffer = 0, .offset = (tensor->view_src ? tensor->view_offs : 0) + offset };
    }
    return (wgpu_Place) { .buffer = number_of(buffer), .offset = (uintptr_t) tensor->data - BASE + offset };
}

void ggml_wgpu_glue_write(const struct wgpu_device * device, struct ggml_tensor * tensor, const void * data, size_t offset, size_t size) {
    device->engine->write(device->gpu, ggml_wgpu_glue_place(device, tensor, offset), data, size);
}

bool ggml_wgpu_glue_copy(const struct wgpu_device * device, const struct ggml_tensor * src, struct ggml_tensor * dst) {
    const wgpu_Place from = ggml_wgpu_glue_place(device, src, 0);
    const wgpu_Place to = ggml_wgpu_glue_place(device, dst, 0);
    if (!from.buffer || !to.buffer) {
        return false;
    }
    device->engine->copy(device->gpu, from, to, ggml_nbytes(src));
    return true;
}

static void free_buffer(ggml_backend_buffer_t buffer) {
    const struct wgpu_device * device = device_of(buffer);
    device->engine->release(device->gpu, number_of(buffer));
}

static void memset_tensor(ggml_backend_buffer_t buffer, struct ggml_tensor * tensor, uint8_t value, size_t offset, size_t size) {
    const struct wgpu_device * device = device_of(buffer);
    device->engine->fill(device->gpu, ggml_wgpu_glue_place(device, tensor, offset), size, value);
}

static void set_tensor(ggml_backend_buffer_t buffer, struct ggml_tensor * tensor, const void * data, size_t offset, size_t size) {
    ggml_wgpu_glue_write(device_of(buffer), tensor, data, offset, size);
}

static void get_tensor(ggml_backend_buffer_t buffer, const struct ggml_tensor * tensor, void * data, size_t offset, size_t size) {
    const struct wgpu_device * device = device_of(buffer);
    device->engine->read(device->gpu, ggml_wgpu_glue_place(device, tensor, offset), data, size);
}

static bool cpy_tensor(ggml_backend_buffer_t buffer, const struct ggml_tensor * src, struct ggml_tensor * dst) {
    return ggml_wgpu_glue_copy(device_of(buffer), src, dst);
}

static void clear(ggml_backend_buffer_t buffer, uint8_t value) {
    const struct wgpu_device * device = device_of(buffer);
    device->engine->clear(device->gpu, number_of(buffer), value);
}

static const struct ggml_backend_buffer_i buffer_interface = {
    .free_buffer = free_buffer,
    .get_base = get_base,
    .memset_tensor = memset_tensor,
    .set_tensor = set_tensor,
    .get_tensor = get_tensor,
    .cpy_tensor = cpy_tensor,
    .clear = clear,
};

static const char * get_name(ggml_backend_buffer_type_t type) { return wgpu_device_of(type->device)->info.name; }
static size_t get_alignment(ggml_backend_buffer_type_t type) { return wgpu_device_of(type->device)->info.alignment; }
static size_t get_max_size(ggml_backend_buffer_type_t type) { return MIN(wgpu_device_of(type->device)->info.max_buffer, SIZE_MAX); }

static ggml_backend_buffer_t alloc_buffer(ggml_backend_buffer_type_t type, size_t size) {
    const struct wgpu_device * device = type->context;
    const uint64_t number = device->engine->allocate(device->gpu, size);
    return number ? ggml_backend_buffer_init(type, buffer_interface, (void *) (uintptr_t) number, size) : NULL;
}

const struct ggml_backend_buffer_type_i ggml_wgpu_glue_buffer_type = {
    .get_name = get_name,
    .alloc_buffer = alloc_buffer,
    .get_alignment = get_alignment,
    .get_max_size = get_max_size,
};
