// The public C API on a machine with one device, with good arguments and bad ones.

#include <stdint.h>
#include <string.h>

#include "ggml-wgpu.h"

static bool last_error_has(const char * text) {
    const char * error = ggml_backend_wgpu_get_last_error();
    return error && strstr(error, text);
}

int main(void) {
    GGML_ASSERT(strcmp(ggml_backend_wgpu_get_version(), GGML_WGPU_VERSION) == 0);
    GGML_ASSERT(ggml_backend_wgpu_get_device_count() == 1);
    GGML_ASSERT(!ggml_backend_wgpu_get_last_error());
    // ggml's registry must hold this very instance.
    ggml_backend_load_all();
    GGML_ASSERT(ggml_backend_reg_by_name(GGML_WGPU_NAME) == ggml_backend_wgpu_reg());

    ggml_backend_t backend = ggml_backend_wgpu_init(0);
    GGML_ASSERT(ggml_backend_is_wgpu(backend) && !ggml_backend_is_wgpu(NULL));
    GGML_ASSERT(ggml_backend_get_default_buffer_type(backend) == ggml_backend_wgpu_buffer_type(0));

    char description[256], cut[4];
    ggml_backend_wgpu_get_device_description(0, description, sizeof(description));
    ggml_backend_wgpu_get_device_description(0, cut, sizeof(cut));
    ggml_backend_wgpu_get_device_description(0, NULL, 0);
    GGML_ASSERT(strlen(cut) == 3 && strncmp(cut, description, 3) == 0);
    GGML_ASSERT(strstr(ggml_backend_wgpu_get_adapter_report(), description));

    size_t free_bytes, total_bytes;
    ggml_backend_wgpu_get_device_memory(0, &free_bytes, &total_bytes);
    ggml_backend_wgpu_get_device_memory(0, NULL, NULL);
    GGML_ASSERT(0 < free_bytes && free_bytes <= total_bytes);

    GGML_ASSERT(!ggml_backend_wgpu_init(1) && last_error_has("no device 1"));
    GGML_ASSERT(!ggml_backend_wgpu_buffer_type(-1) && last_error_has("no device -1"));
    ggml_backend_wgpu_get_device_description(7, description, sizeof(description));
    ggml_backend_wgpu_get_device_memory(7, &free_bytes, &total_bytes);
    GGML_ASSERT(!*description && !free_bytes && !total_bytes && last_error_has("no device 7"));
    GGML_ASSERT(!ggml_backend_alloc_buffer(backend, SIZE_MAX / 2) && last_error_has("cannot allocate"));

    // A product with no weights makes the engine panic, which must be caught however the library was linked.
    struct ggml_context * context = ggml_init((struct ggml_init_params) { .mem_size = ggml_tensor_overhead(), .no_alloc = true });
    struct ggml_tensor * broken = ggml_new_tensor_1d(context, GGML_TYPE_F32, 1);
    broken->op = GGML_OP_MUL_MAT;
    GGML_ASSERT(!ggml_backend_supports_op(backend, broken) && last_error_has("internal error"));

    ggml_free(context);
    ggml_backend_free(backend);
    return 0;
}
