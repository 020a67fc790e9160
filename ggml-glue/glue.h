// Shared by the glue's files. The glue fills in ggml's vtables and translates; every decision is the engine's.
#pragma once

#include "../include/ggml-wgpu.h"
#include "versions.h"

// Everything that ggml knows of one device. All its contexts point here.
struct wgpu_device {
    struct ggml_backend_device device;
    struct ggml_backend_buffer_type buffer_type;
    struct ggml_backend_buffer_type host_buffer_type;
    const wgpu_Engine * engine;
    const wgpu_Gpu * gpu;
    wgpu_GpuInfo info;
};

static inline struct wgpu_device * wgpu_device_of(ggml_backend_dev_t device) { return device->context; }

// registry.c
// Set once ggml_backend_wgpu_reg has returned.
extern const wgpu_Engine * ggml_wgpu_glue_engine;
// Logs an error, and makes it the last one.
GGML_ATTRIBUTE_FORMAT(1, 2) void ggml_wgpu_glue_fail(const char * format, ...);

// buffer.c
extern const struct ggml_backend_buffer_type_i ggml_wgpu_glue_buffer_type;
// Buffer 0 if the tensor is in none of the device's.
wgpu_Place ggml_wgpu_glue_place(const struct wgpu_device * device, const struct ggml_tensor * tensor, size_t offset);
void ggml_wgpu_glue_write(const struct wgpu_device * device, struct ggml_tensor * tensor, const void * data, size_t offset, size_t size);
bool ggml_wgpu_glue_copy(const struct wgpu_device * device, const struct ggml_tensor * src, struct ggml_tensor * dst);

// host-buffer.c
extern const struct ggml_backend_buffer_type_i ggml_wgpu_glue_host_buffer_type;

// backend.c
ggml_backend_t ggml_wgpu_glue_backend(ggml_backend_dev_t device, const char * params);

// describe.c
struct wgpu_scope {
    const struct wgpu_device * device;
    // Null when a single op is asked about.
    const struct ggml_cgraph * graph;
};
// The result refers to `scope` and `nodes`.
wgpu_HostGraph ggml_wgpu_glue_graph(struct wgpu_scope * scope, const struct ggml_tensor * const * nodes, size_t count);
