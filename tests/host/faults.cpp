// What a host sees when the driver fails or memory runs out. The input is a small model.

#include <algorithm>
#include <cmath>
#include <cstdlib>

#include "driver.h"
#include "graph.h"
#include "harness.h"
#include "model.h"

namespace {

constexpr size_t MIB = 1 << 20;

// A lost device stays lost, so each such case needs its own.
[[maybe_unused]] const int SETTINGS =
    setenv("GGML_WGPU_DEVICES", "0,0,0,0,0,0", true) + setenv("GGML_WGPU_LIMITS", "memory=1200M", true);

ggml_backend_dev_t spare_device() {
    static int used = 0;
    return device_named(text("WGPU", ++used));
}

struct Fault {
    std::atomic<bool> & active;

    explicit Fault(std::atomic<bool> & fault) : active(fault) { active = true; }
    ~Fault() { active = false; }
};

ggml_backend_buffer_ptr allocate(size_t size) {
    return ggml_backend_buffer_ptr(ggml_backend_buft_alloc_buffer(ggml_backend_dev_buffer_type(tested_device()), size));
}

size_t free_memory() {
    size_t free = 0, total = 0;
    ggml_backend_dev_memory(tested_device(), &free, &total);
    EXPECT(free <= total && total == 1200 * MIB, free, " of ", total, " bytes are free");
    return free;
}

bool all_nan(const Floats & values) {
    return std::all_of(values.begin(), values.end(), [](float value) { return std::isnan(value); });
}

struct Squares : Graph {
    ggml_tensor * result = ggml_sqr(context(), input(Floats{ 1, 2, 3 }, 1));

    explicit Squares(ggml_backend_dev_t device) : Graph(device) { finish(result); }

    void expect_right() { EXPECT(values() == Floats({ 1, 4, 9 }), "wrong squares"); }
};

void lost_device(std::atomic<bool> & how) {
    ggml_backend_dev_t device = spare_device();
    {
        Squares squares(device);
        squares.expect_right();
        const Fault fault(how);
        // ggml returns the status before it waits, so this run may yet pass for a success.
        squares.try_to_run();
        EXPECT(all_nan(decode(GGML_TYPE_F32, read_bytes(squares.result))), "the last result was handed out again");
        EXPECT(squares.try_to_run() == GGML_STATUS_FAILED, "a graph ran on a lost device");
        EXPECT(!ggml_backend_buft_alloc_buffer(ggml_backend_dev_buffer_type(device), 1), "a lost device gave memory");
    }
    EXPECT(was_logged("the device has failed: it was lost"), "the cause was not named");
    Squares(tested_device()).expect_right();
}

void lost_while_generating(const std::string & path) {
    const Model model(path, spare_device());
    Sequence sequence(model);
    const Tokens token = random_tokens(model, 1);
    for (int step = 0; step < 3; step++) {
        sequence.append(token, 1);
    }
    const Fault fault(driver.lost_in_waits);
    bool was_refused = false;
    for (int step = 0; step < 2 && !was_refused; step++) {
        Floats logits;
        try {
            logits = sequence.append(token, 1);
        } catch (const std::runtime_error &) {
            was_refused = true;
        }
        EXPECT(all_nan(logits), "stale logits passed for results");
    }
    EXPECT(was_refused, "decoding went on");
}

void kernel_fails_to_compile() {
    Squares squares(spare_device());
    const Fault fault(driver.cannot_compile);
    EXPECT(squares.try_to_run() == GGML_STATUS_FAILED, "a graph ran without its kernel");
    EXPECT(was_logged("cannot compile the kernel map"), "the kernel was not named");
}

void kernel_compiles_slowly() {
    Squares squares(spare_device());
    const Fault fault(driver.compiles_slowly);
    squares.expect_right();
    EXPECT(was_logged("compiling map took"), "the stall was not explained");
}

void no_memory_to_open() {
    {
        const Fault fault(driver.out_of_memory);
        EXPECT(!ggml_backend_dev_init(tested_device(), nullptr), "the device opened");
    }
    EXPECT(was_logged("cannot open"), "the cause was not named");
    Squares(tested_device()).expect_right();
}

void driver_has_no_memory() {
    const size_t before = free_memory();
    {
        const Fault fault(driver.out_of_memory);
        EXPECT(!allocate(512 * MIB), "the allocation passed");
    }
    EXPECT(was_logged("cannot allocate 536870912 bytes: the device is out of memory"), "the cause was not named");
    EXPECT(free_memory() == before, "the failed allocation counts as taken");
    Squares(tested_device()).expect_right();
}

void no_memory_to_pin() {
    ggml_backend_buffer_type_t type = ggml_backend_dev_host_buffer_type(tested_device());
    EXPECT(type, "the device has no host buffer type");
    {
        const Fault fault(driver.out_of_memory);
        const ggml_backend_buffer_ptr buffer(ggml_backend_buft_alloc_buffer(type, 200 * MIB));
        EXPECT(buffer && ggml_backend_buffer_get_type(buffer.get()) == ggml_backend_cpu_buffer_type(), "no ordinary memory");
    }
    Squares(tested_device()).expect_right();
}

void free_memory_follows_allocations() {
    const size_t before = free_memory();
    {
        const auto buffer = allocate(1024 * MIB);
        EXPECT(buffer && free_memory() == before - 1024 * MIB, free_memory(), " of ", before, " bytes are left");
        EXPECT(!allocate(256 * MIB), "the limit was passed");
        EXPECT(was_logged("GGML_WGPU_LIMITS leaves only"), "the limit was not named");
    }
    EXPECT(free_memory() == before, "memory did not come back");
}

// Attention over many keys needs scratch memory on every device.
void no_memory_for_scratch() {
    constexpr int64_t SIZE = 64, KEYS = 2048;
    Graph graph(tested_device());
    ggml_tensor * cache = graph.input(Floats(SIZE * KEYS, 2), KEYS);
    graph.finish(ggml_flash_attn_ext(graph.context(), graph.input(Floats(SIZE, 0), 1), cache, cache, nullptr, 1, 0, 0));
    {
        const auto rest = allocate(free_memory());
        EXPECT(graph.try_to_run() == GGML_STATUS_ALLOC_FAILED, "the graph found memory");
    }
    expect_close(graph.values(), Floats(SIZE, 2), 1e-10, "attention, once there was memory");
}

}  // namespace

void run_cases(const std::vector<std::string> & inputs) {
    run_case("no memory to open the device", no_memory_to_open);
    run_case("the driver has no memory", driver_has_no_memory);
    run_case("no memory to pin", no_memory_to_pin);
    run_case("free memory follows allocations", free_memory_follows_allocations);
    run_case("no memory for scratch", no_memory_for_scratch);
    run_case("a kernel compiles slowly", kernel_compiles_slowly);
    run_case("a kernel fails to compile", kernel_fails_to_compile);
    run_case("the device is lost in a submission", [] { lost_device(driver.lost_in_submits); });
    run_case("the device is lost in a wait", [] { lost_device(driver.lost_in_waits); });
    run_case("the device is lost while generating", [&] { lost_while_generating(inputs.at(0)); });
}
