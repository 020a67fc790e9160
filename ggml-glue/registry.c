// The registry and its devices.
#include "glue.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

const wgpu_Engine * ggml_wgpu_glue_engine;
static struct wgpu_device devices[GGML_WGPU_MAX_DEVICES];
static size_t device_count;

static const char * device_name(ggml_backend_dev_t device) { return wgpu_device_of(device)->info.name; }
static const char * device_description(ggml_backend_dev_t device) { return wgpu_device_of(device)->info.description; }

static void device_memory(ggml_backend_dev_t handle, size_t * free_bytes, size_t * total_bytes) {
    const struct wgpu_device * device = wgpu_device_of(handle);
    uint64_t available, total;
    device->engine->gpu_memory(device->gpu, &available, &total);
    *free_bytes = MIN(available, SIZE_MAX);
    *total_bytes = MIN(total, SIZE_MAX);
}

// Even a software adapter is a GPU here: hosts take a device of type CPU for ggml's own.
static enum ggml_backend_dev_type device_type(ggml_backend_dev_t device) {
    return wgpu_device_of(device)->info.is_integrated ? GGML_BACKEND_DEVICE_TYPE_IGPU : GGML_BACKEND_DEVICE_TYPE_GPU;
}

static void device_props(ggml_backend_dev_t device, struct ggml_backend_dev_props * props) {
    const char * pci_id = wgpu_device_of(device)->info.pci_id;
    *props = (struct ggml_backend_dev_props) {
        .name = device_name(device),
        .description = device_description(device),
        .type = device_type(device),
        .device_id = *pci_id ? pci_id : NULL,
        // With .host_buffer, hosts would upload through that memory in small pieces, and only reads gain from it.
        .caps = { .async = true, .events = true, MMAP_SUPPORT },
    };
    device_memory(device, &props->memory_free, &props->memory_total);
}

static ggml_backend_buffer_type_t device_buffer_type(ggml_backend_dev_t device) { return &wgpu_device_of(device)->buffer_type; }
static bool supports_buft(ggml_backend_dev_t device, ggml_backend_buffer_type_t type) { return type == device_buffer_type(device); }

static ggml_backend_buffer_type_t host_buffer_type(ggml_backend_dev_t handle) {
    struct wgpu_device * device = wgpu_device_of(handle);
    return device->info.can_pin ? &device->host_buffer_type : NULL;
}

static bool supports_op(ggml_backend_dev_t device, const struct ggml_tensor * op) {
    struct wgpu_scope scope = { wgpu_device_of(device), NULL };
    const wgpu_HostGraph host = ggml_wgpu_glue_graph(&scope, &op, 1);
    return scope.device->engine->supports(scope.device->gpu, &host);
}

static bool offload_op(ggml_backend_dev_t device, const struct ggml_tensor * op) {
    struct wgpu_scope scope = { wgpu_device_of(device), NULL };
    const wgpu_HostGraph host = ggml_wgpu_glue_graph(&scope, &op, 1);
    return scope.device->engine->wants_offload(&host);
}

static ggml_backend_event_t event_new(ggml_backend_dev_t device) {
    ggml_backend_event_t event = malloc(sizeof(*event));
    if (event) {
        *event = (struct ggml_backend_event) { .device = device, .context = wgpu_device_of(device)->engine->event_new() };
    }
    return event;
}

static void event_free(ggml_backend_dev_t device, ggml_backend_event_t event) {
    wgpu_device_of(device)->engine->event_free(event->context);
    free(event);
}

static void event_synchronize(ggml_backend_dev_t handle, ggml_backend_event_t event) {
    const struct wgpu_device * device = wgpu_device_of(handle);
    device->engine->event_synchronize(device->gpu, event->context);
}

static const struct ggml_backend_device_i device_interface = {
    .get_name = device_name,
    .get_description = device_description,
    .get_memory = device_memory,
    .get_type = device_type,
    .get_props = device_props,
    .init_backend = ggml_wgpu_glue_backend,
    .get_buffer_type = device_buffer_type,
    .get_host_buffer_type = host_buffer_type,
    .supports_op = supports_op,
    .supports_buft = supports_buft,
    .offload_op = offload_op,
    .event_new = event_new,
    .event_free = event_free,
    .event_synchronize = event_synchronize,
};

static void * fusion_get(ggml_backend_dev_t device) { return wgpu_device_of(device); }

static void fusion_reset(void * handle) {
    const struct wgpu_device * device = handle;
    device->engine->fusion_reset(device->gpu);
}

static void fusion_set_enabled(void * handle, bool enabled) {
    const struct wgpu_device * device = handle;
    device->engine->fusion_enable(device->gpu, enabled);
}

// With no room for results, returns how many there are.
static int fusion_stats(void * handle, const char ** names, uint64_t * counts, int room) {
    const struct wgpu_device * device = handle;
    const bool fills = names && counts && room > 0;
    int rule = 0;
    uint64_t count;
    for (const char * name; (!fills || rule < room) && (name = device->engine->fusion_count(device->gpu, rule, &count)); rule++) {
        if (fills) {
            names[rule] = name;
            counts[rule] = count;
        }
    }
    return rule;
}

static void * get_proc_address(ggml_backend_reg_t registry, const char * name) {
    GGML_UNUSED(registry);
    const struct { const char * name; void * address; } entries[] = {
        { "ggml_backend_fusion_get", (void *) fusion_get },
        { "ggml_backend_fusion_stats_init", (void *) fusion_reset },
        { "ggml_backend_fusion_stats_reset", (void *) fusion_reset },
        { "ggml_backend_fusion_stats_get", (void *) fusion_stats },
        { "ggml_backend_fusion_set_enabled", (void *) fusion_set_enabled },
    };
    for (size_t i = 0; i < sizeof(entries) / sizeof(entries[0]); i++) {
        if (strcmp(name, entries[i].name) == 0) {
            return entries[i].address;
        }
    }
    return NULL;
}

static const char * registry_name(ggml_backend_reg_t registry) {
    GGML_UNUSED(registry);
    return GGML_WGPU_NAME;
}

static size_t get_device_count(ggml_backend_reg_t registry) {
    GGML_UNUSED(registry);
    return device_count;
}

static ggml_backend_dev_t get_device(ggml_backend_reg_t registry, size_t index) {
    GGML_UNUSED(registry);
    return index < device_count ? &devices[index].device : NULL;
}

static struct ggml_backend_reg registry = {
    .api_version = GGML_BACKEND_API_VERSION,
    .iface = {
        .get_name = registry_name,
        .get_device_count = get_device_count,
        .get_device = get_device,
        .get_proc_address = get_proc_address,
    },
};

static void list_devices(const wgpu_Engine * engine) {
    for (const wgpu_Gpu * gpu; device_count < GGML_WGPU_MAX_DEVICES && (gpu = engine->gpu(device_count)); device_count++) {
        struct wgpu_device * device = &devices[device_count];
        *device = (struct wgpu_device) {
            .device = { .iface = device_interface, .reg = &registry, .context = device },
            .buffer_type = { .iface = ggml_wgpu_glue_buffer_type, .device = &device->device, .context = device },
            .host_buffer_type = { .iface = ggml_wgpu_glue_host_buffer_type, .device = &device->device, .context = device },
            .engine = engine,
            .gpu = gpu,
            .info = engine->gpu_info(gpu),
        };
    }
}

void ggml_wgpu_glue_log(wgpu_Level level, const char * message) {
    static const enum ggml_log_level levels[] = {
        [wgpu_Level_Debug] = GGML_LOG_LEVEL_DEBUG,
        [wgpu_Level_Info] = GGML_LOG_LEVEL_INFO,
        [wgpu_Level_Warning] = GGML_LOG_LEVEL_WARN,
        [wgpu_Level_Error] = GGML_LOG_LEVEL_ERROR,
    };
    ggml_log_internal(levels[level], "ggml-wgpu: %s\n", message);
}

void ggml_wgpu_glue_fail(const char * format, ...) {
    char message[256];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof(message), format, arguments);
    va_end(arguments);
    ggml_wgpu_glue_engine->fail(message);
}

// The caller lets only one thread in, once.
void * ggml_wgpu_glue_registry(const wgpu_Engine * engine) {
    ggml_wgpu_glue_engine = engine;
    // ggml moves fields without raising its API version, so only the version that the glue has seen is safe.
    if (strcmp(ggml_version(), GGML_WGPU_BUILT_FOR) != 0) {
        ggml_wgpu_glue_fail("this library was built for ggml %s, but the host has ggml %s; rebuild it against the host's tree",
            GGML_WGPU_BUILT_FOR, ggml_version());
        return NULL;
    }
    list_devices(engine);
    return &registry;
}
