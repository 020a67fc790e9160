// The public functions, in terms of the registry. ggml_backend_wgpu_reg itself is the engine's.
#include "glue.h"

#include <stdio.h>

static ggml_backend_dev_t find_device(int index) {
    const int count = ggml_backend_wgpu_get_device_count();
    if (index >= 0 && index < count) {
        return ggml_backend_reg_dev_get(ggml_backend_wgpu_reg(), index);
    }
    // With no device at all, the last error already gives the reason.
    if (count > 0) {
        ggml_wgpu_glue_fail("there is no device %d: the last one is %d", index, count - 1);
    }
    return NULL;
}

static const wgpu_Engine * started_engine(void) {
    ggml_backend_wgpu_reg();
    return ggml_wgpu_glue_engine;
}

ggml_backend_t ggml_backend_wgpu_init(int device) {
    ggml_backend_dev_t found = find_device(device);
    return found ? ggml_backend_dev_init(found, NULL) : NULL;
}

int ggml_backend_wgpu_get_device_count(void) {
    ggml_backend_reg_t registry = ggml_backend_wgpu_reg();
    return registry ? (int) ggml_backend_reg_dev_count(registry) : 0;
}

void ggml_backend_wgpu_get_device_description(int device, char * description, size_t description_size) {
    ggml_backend_dev_t found = find_device(device);
    snprintf(description, description_size, "%s", found ? ggml_backend_dev_description(found) : "");
}

void ggml_backend_wgpu_get_device_memory(int device, size_t * free, size_t * total) {
    ggml_backend_dev_t found = find_device(device);
    size_t free_bytes = 0, total_bytes = 0;
    if (found) {
        ggml_backend_dev_memory(found, &free_bytes, &total_bytes);
    }
    if (free) {
        *free = free_bytes;
    }
    if (total) {
        *total = total_bytes;
    }
}

ggml_backend_buffer_type_t ggml_backend_wgpu_buffer_type(int device) {
    ggml_backend_dev_t found = find_device(device);
    return found ? ggml_backend_dev_buffer_type(found) : NULL;
}

const char * ggml_backend_wgpu_get_last_error(void) { return started_engine()->last_error(); }
const char * ggml_backend_wgpu_get_adapter_report(void) { return started_engine()->adapter_report(); }
const char * ggml_backend_wgpu_get_version(void) { return GGML_WGPU_VERSION; }
