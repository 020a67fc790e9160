#include "driver.h"

#include <dlfcn.h>
#include <unistd.h>

#include <cstdint>
#include <map>
#include <string>

Driver driver;

namespace {

constexpr int OUT_OF_DEVICE_MEMORY = -2, DEVICE_LOST = -4, UNKNOWN_ERROR = -13;

// Every argument of these functions fits a register, so one signature forwards them all.
using Word = uintptr_t;
using Function = int (*)(Word, Word, Word, Word, Word, Word);
using Lookup = void * (*) (void *, const char *);

struct Hook {
    std::atomic<bool> * fails;
    int error;
    std::atomic<int> * count;
    int change;
    std::atomic<Function> real;
};

Hook hooks[] = {
    { &driver.lost_in_submits, DEVICE_LOST, nullptr, 0, {} },
    { &driver.lost_in_waits, DEVICE_LOST, nullptr, 0, {} },
    { &driver.lost_in_waits, DEVICE_LOST, nullptr, 0, {} },
    { &driver.out_of_memory, OUT_OF_DEVICE_MEMORY, &driver.live_allocations, 1, {} },
    { nullptr, 0, &driver.live_allocations, -1, {} },
    { nullptr, 0, &driver.live_buffers, 1, {} },
    { nullptr, 0, &driver.live_buffers, -1, {} },
    { &driver.cannot_compile, UNKNOWN_ERROR, nullptr, 0, {} },
};

template <int INDEX> int call(Word a, Word b, Word c, Word d, Word e, Word f) {
    Hook & hook = hooks[INDEX];
    if (hook.fails && *hook.fails) {
        return hook.error;
    }
    if (hook.fails == &driver.cannot_compile && driver.compiles_slowly) {
        sleep(2);
    }
    if (hook.count) {
        *hook.count += hook.change;
    }
    return hook.real.load()(a, b, c, d, e, f);
}

template <int INDEX> void * install(void * real) {
    hooks[INDEX].real = reinterpret_cast<Function>(real);
    return reinterpret_cast<void *>(call<INDEX>);
}

Lookup instance_lookup, device_lookup;

void * look_up_for_device(void * device, const char * name) {
    static const std::map<std::string, void * (*) (void *)> installers = {
        { "vkQueueSubmit", install<0> },
        { "vkWaitSemaphores", install<1> },
        { "vkGetSemaphoreCounterValue", install<2> },
        { "vkAllocateMemory", install<3> },
        { "vkFreeMemory", install<4> },
        { "vkCreateBuffer", install<5> },
        { "vkDestroyBuffer", install<6> },
        { "vkCreateComputePipelines", install<7> },
    };
    void * real = device_lookup(device, name);
    const auto installer = installers.find(name);
    return real && installer != installers.end() ? installer->second(real) : real;
}

}  // namespace

extern "C" void * vkGetInstanceProcAddr(void * instance, const char * name) {
    void * real = instance_lookup(instance, name);
    if (real && name == std::string("vkGetDeviceProcAddr")) {
        device_lookup = reinterpret_cast<Lookup>(real);
        return reinterpret_cast<void *>(look_up_for_device);
    }
    return real;
}

// Whoever opens the loader gets this program, and so the function above.
extern "C" void * dlopen(const char * path, int flags) noexcept {
    static const auto open = reinterpret_cast<void * (*) (const char *, int)>(dlsym(RTLD_NEXT, "dlopen"));
    void * library = open(path, flags);
    if (library && path && path == std::string("libvulkan.so.1")) {
        instance_lookup = reinterpret_cast<Lookup>(dlsym(library, "vkGetInstanceProcAddr"));
        return open(nullptr, flags);
    }
    return library;
}
