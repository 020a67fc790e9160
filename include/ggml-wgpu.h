// The WGPU backend for ggml. Every function may be called from any thread.
//
// A program that was built with the backend finds its devices in ggml's registry, and needs nothing from here.

#pragma once

#include "ggml-backend.h"

#ifdef __cplusplus
extern "C" {
#endif

#define GGML_WGPU_NAME "WGPU"
#define GGML_WGPU_VERSION "0.1.0"
#define GGML_WGPU_MAX_DEVICES 16

// The registry, for ggml_backend_register. It lists no device if there is no usable adapter.
// NULL if the host's ggml is not the version that this library was built for.
GGML_BACKEND_API ggml_backend_reg_t ggml_backend_wgpu_reg(void);

// A new backend on a device, to be freed with ggml_backend_free. NULL on failure.
GGML_BACKEND_API ggml_backend_t ggml_backend_wgpu_init(int device);

// False for NULL.
GGML_BACKEND_API bool ggml_backend_is_wgpu(ggml_backend_t backend);

// Devices are numbered from 0, discrete ones first.
GGML_BACKEND_API int ggml_backend_wgpu_get_device_count(void);

// The adapter's name, cut to fit. Empty if there is no such device.
GGML_BACKEND_API void ggml_backend_wgpu_get_device_description(int device, char * description, size_t description_size);

// In bytes; either pointer may be NULL. Zero if there is no such device.
GGML_BACKEND_API void ggml_backend_wgpu_get_device_memory(int device, size_t * free, size_t * total);

// NULL if there is no such device.
GGML_BACKEND_API ggml_backend_buffer_type_t ggml_backend_wgpu_buffer_type(int device);

// The cause of the latest failure in any thread, or NULL if there has been none.
// Valid until this thread calls the function again.
GGML_BACKEND_API const char * ggml_backend_wgpu_get_last_error(void);

// Text for a bug report: every adapter, with its limits or the reason why it is skipped. Never NULL, and never freed.
GGML_BACKEND_API const char * ggml_backend_wgpu_get_adapter_report(void);

// The GGML_WGPU_VERSION that the library was built with.
GGML_BACKEND_API const char * ggml_backend_wgpu_get_version(void);

#ifdef __cplusplus
}
#endif
