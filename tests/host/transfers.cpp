// Transfers at any offset and size, checked against a copy of the bytes in host memory.

#include <algorithm>
#include <deque>

#include "harness.h"
#include "tensors.h"

namespace {

struct Range {
    size_t offset;
    size_t size;
};

std::string describe(const char * action, Range range) {
    return text(action, " of ", range.size, " bytes at ", range.offset);
}

// Bytes on a device, and what they should be.
struct Memory {
    Arena arena;
    ggml_tensor * tensor;
    Bytes model;

    Memory(Random & random, size_t size, ggml_backend_dev_t device = tested_device()) :
        tensor(ggml_new_tensor_1d(arena.context.get(), GGML_TYPE_I8, size)),
        model(random_bytes(random, size)) {
        arena.allocate(device);
        write_all(tensor, model);
    }

    // Sizes are spread over every order of magnitude.
    Range random_range(Random & random) const {
        const size_t bound = std::min(model.size(), size_t(2) << random_below(random, 17));
        const size_t size = 1 + random_below(random, bound);
        return { random_below(random, model.size() - size + 1), size };
    }

    Bytes expected(Range range) const {
        return Bytes(model.begin() + range.offset, model.begin() + range.offset + range.size);
    }

    void remember(size_t offset, const Bytes & bytes) { std::copy(bytes.begin(), bytes.end(), model.begin() + offset); }

    void set(Random & random, Range range) {
        const Bytes bytes = random_bytes(random, range.size);
        ggml_backend_tensor_set(tensor, bytes.data(), range.offset, range.size);
        remember(range.offset, bytes);
    }

    void fill(Range range, uint8_t value) {
        ggml_backend_tensor_memset(tensor, value, range.offset, range.size);
        remember(range.offset, Bytes(range.size, value));
    }

    void check(Range range) const {
        expect_same_bytes(read_bytes(tensor, range.offset, range.size), expected(range), describe("get", range));
    }

    void check_all(const std::string & after) const { expect_same_bytes(read_bytes(tensor), model, "after " + after); }
};

// Copies between views, on `stream` if there is one.
void copy(Memory & from, Range range, Memory & to, size_t offset, ggml_backend_t stream = nullptr) {
    const ggml_context_ptr views = new_context();
    ggml_tensor * source = ggml_view_1d(views.get(), from.tensor, range.size, range.offset);
    ggml_tensor * target = ggml_view_1d(views.get(), to.tensor, range.size, offset);
    ggml_backend_view_init(source);
    ggml_backend_view_init(target);
    if (stream) {
        ggml_backend_tensor_copy_async(stream, stream, source, target);
    } else {
        ggml_backend_tensor_copy(source, target);
    }
    to.remember(offset, from.expected(range));
}

void copy_random_range(Random & random, Memory & from, Memory & to, ggml_backend_t stream = nullptr) {
    const Range range = from.random_range(random);
    copy(from, range, to, random_below(random, to.model.size() - range.size + 1), stream);
}

// Queues transfers on one backend, and keeps their host memory alive.
struct Stream {
    struct Read {
        Range range;
        Bytes actual;
        Bytes expected;
    };

    std::deque<Bytes> writes;
    std::deque<Read> reads;
    ggml_backend_ptr backend = new_backend(tested_device());

    void set(Random & random, Memory & memory, Range range) {
        const Bytes & bytes = writes.emplace_back(random_bytes(random, range.size));
        ggml_backend_tensor_set_async(backend.get(), memory.tensor, bytes.data(), range.offset, range.size);
        memory.remember(range.offset, bytes);
    }

    void get(const Memory & memory, Range range) {
        Read & read = reads.emplace_back(Read{ range, Bytes(range.size), memory.expected(range) });
        ggml_backend_tensor_get_async(backend.get(), memory.tensor, read.actual.data(), range.offset, range.size);
    }

    void check_reads() const {
        for (const Read & read : reads) {
            expect_same_bytes(read.actual, read.expected, describe("queued get", read.range));
        }
    }

    void finish() const {
        ggml_backend_synchronize(backend.get());
        check_reads();
    }
};

using Event = ggml_backend_event_ptr;

Event new_event() {
    Event event(ggml_backend_event_new(tested_device()));
    EXPECT(event, "the device has no events");
    return event;
}

void every_small_range() {
    Random random(1);
    Memory memory(random, 19);
    for (size_t offset = 0; offset < 8; offset++) {
        for (size_t size = 0; size < 10; size++) {
            const Range range = { offset, size };
            memory.set(random, range);
            memory.check_all(describe("set", range));
            memory.check(range);
            memory.fill(range, random());
            memory.check_all(describe("memset", range));
        }
    }
}

void every_small_copy() {
    Random random(2);
    Memory from(random, 19), to(random, 19);
    for (size_t source = 0; source < 5; source++) {
        for (size_t target = 0; target < 5; target++) {
            for (size_t size : { 1, 2, 3, 4, 5, 8, 13 }) {
                from.set(random, { 0, from.model.size() });
                copy(from, { source, size }, to, target);
                to.check_all(text(describe("copy", { source, size }), " to ", target));
            }
        }
    }
}

void copy_inside_one_buffer() {
    Random random(3);
    Memory memory(random, 4099);
    for (const size_t target : { 2048, 2049, 2050, 2051 }) {
        for (const Range range : { Range{ 0, 1024 }, Range{ 1, 1021 }, Range{ 3100, 999 } }) {
            copy(memory, range, memory, target);
            memory.check_all(text(describe("copy", range), " to ", target));
        }
    }
}

void rows_of_odd_length() {
    Random random(4);
    constexpr size_t ROWS = 37, OFFSET = 6;
    for (const size_t row : { 18, 34 }) {
        const size_t stride = 3 * row;
        Memory memory(random, OFFSET + ROWS * stride);
        const Bytes rows = random_bytes(random, ROWS * row);
        ggml_backend_tensor_set_2d(memory.tensor, rows.data(), OFFSET, row, ROWS, stride, row);
        for (size_t i = 0; i < ROWS; i++) {
            std::copy_n(&rows[i * row], row, &memory.model[OFFSET + i * stride]);
        }
        memory.check_all(text("setting rows of ", row, " bytes"));
        Bytes read(rows.size());
        ggml_backend_tensor_get_2d(memory.tensor, read.data(), OFFSET, row, ROWS, stride, row);
        expect_same_bytes(read, rows, text("rows of ", row, " bytes"));
    }
}

void clear_reaches_the_last_byte() {
    Random random(5);
    for (const size_t size : { 1, 7, 256, 100003 }) {
        Memory memory(random, size);
        for (const uint8_t value : { 0xa5, 0x00 }) {
            ggml_backend_buffer_clear(memory.arena.buffer.get(), value);
            memory.remember(0, Bytes(size, value));
            memory.check_all(text("clearing ", size, " bytes to ", int(value)));
        }
    }
}

void random_transfers(int seed, int steps) {
    Random random(seed);
    constexpr size_t SIZE = 70001;
    Memory first(random, SIZE), second(random, SIZE), host(random, SIZE, cpu_device());
    const std::function<void()> actions[] = {
        [&] { first.set(random, first.random_range(random)); },
        [&] { second.fill(second.random_range(random), random()); },
        [&] { first.fill(first.random_range(random), 0); },
        [&] { first.check(first.random_range(random)); },
        [&] { copy_random_range(random, first, second); },
        [&] { copy_random_range(random, second, first); },
        [&] { copy_random_range(random, host, first); },
        [&] { copy_random_range(random, second, host); },
    };
    for (int step = 0; step < steps; step++) {
        actions[random_below(random, std::size(actions))]();
    }
    for (const Memory * memory : { &first, &second, &host }) {
        memory->check_all("random transfers");
    }
}

// Larger than a staging buffer, and than the 128 MiB that WebGPU lets a shader bind by default.
void large_transfers() {
    Random random(6);
    constexpr size_t MIB = 1 << 20;
    Memory memory(random, 140 * MIB + 3);
    memory.check_all("one large set");
    memory.fill({ 5, 139 * MIB + 2 }, 0x3c);
    memory.set(random, { 61 * MIB + 1, 70 * MIB + 1 });
    copy(memory, { 70 * MIB + 1, 69 * MIB }, memory, 2);
    memory.check({ 1, 140 * MIB + 1 });
}

void queued_transfers(int seed, int rounds) {
    Random random(seed);
    Memory first(random, 5003), second(random, 5003);
    Stream stream;
    for (int round = 0; round < rounds; round++) {
        stream.set(random, first, first.random_range(random));
        stream.get(first, first.random_range(random));
        copy_random_range(random, first, second, stream.backend.get());
        stream.get(second, second.random_range(random));
    }
    stream.finish();
    second.check_all("queued transfers");
}

// Reads overlap in the host's memory, and only those of whole words can go there directly.
void reads_into_pinned_memory() {
    Random random(13);
    Memory memory(random, 70001);
    ggml_backend_buffer_type_t type = ggml_backend_dev_host_buffer_type(tested_device());
    const ggml_backend_buffer_ptr host(
        ggml_backend_buft_alloc_buffer(type ? type : ggml_backend_cpu_buffer_type(), memory.model.size()));
    EXPECT(ggml_backend_buffer_is_host(host.get()), "it is not host memory");
    EXPECT(!type || ggml_backend_buffer_get_type(host.get()) == type, "it is not pinned");
    ggml_backend_buffer_clear(host.get(), 7);
    uint8_t * base = static_cast<uint8_t *>(ggml_backend_buffer_get_base(host.get()));
    Bytes expected(memory.model.size(), 7);
    Stream stream;
    for (int step = 0; step < 600; step++) {
        stream.set(random, memory, memory.random_range(random));
        Range range = memory.random_range(random);
        size_t to = random_below(random, expected.size() - range.size + 1);
        for (size_t * bytes : { &range.offset, &range.size, &to }) {
            *bytes -= random_below(random, 8) ? *bytes % 4 : 0;
        }
        ggml_backend_tensor_get_async(stream.backend.get(), memory.tensor, base + to, range.offset, range.size);
        std::copy_n(memory.model.begin() + range.offset, range.size, expected.begin() + to);
        if (random_below(random, 4) == 0) {
            stream.finish();
            expect_same_bytes(Bytes(base, base + expected.size()), expected, text("after step ", step));
        }
    }
    stream.finish();
}

void event_delivers_reads() {
    Random random(7);
    Memory memory(random, 1001);
    Stream stream;
    const Event event = new_event();
    for (int round = 0; round < 4; round++) {
        stream.set(random, memory, { 1, 999 });
        stream.get(memory, { 2, 997 });
        ggml_backend_event_record(event.get(), stream.backend.get());
        ggml_backend_event_synchronize(event.get());
        stream.check_reads();
    }
}

void event_orders_two_streams() {
    Random random(8);
    Memory memory(random, 100003);
    Stream writer, reader;
    const Event event = new_event();
    // Waiting for an event that was never recorded returns at once.
    ggml_backend_event_synchronize(event.get());
    ggml_backend_event_wait(reader.backend.get(), event.get());
    for (int round = 0; round < 4; round++) {
        writer.set(random, memory, { 3, 100000 });
        ggml_backend_event_record(event.get(), writer.backend.get());
        ggml_backend_event_wait(reader.backend.get(), event.get());
        reader.get(memory, { 0, 100003 });
        reader.finish();
    }
}

// Each read must capture its own graph's result, though nothing waits until the end.
void queued_graphs(int seed, int rounds) {
    Random random(seed);
    constexpr size_t COUNT = 257;
    const ggml_backend_ptr backend = new_backend(tested_device());
    Arena arena;
    ggml_tensor * input = ggml_new_tensor_1d(arena.context.get(), GGML_TYPE_F32, COUNT);
    ggml_tensor * doubled = ggml_add(arena.context.get(), input, input);
    ggml_cgraph * graph = ggml_new_graph(arena.context.get());
    ggml_build_forward_expand(graph, doubled);
    arena.allocate(tested_device());

    Floats inputs = random_floats(random, rounds * COUNT);
    Floats results(inputs.size());
    for (int round = 0; round < rounds; round++) {
        ggml_backend_tensor_set_async(backend.get(), input, &inputs[round * COUNT], 0, ggml_nbytes(input));
        EXPECT(ggml_backend_graph_compute_async(backend.get(), graph) == GGML_STATUS_SUCCESS, "round ", round);
        ggml_backend_tensor_get_async(backend.get(), doubled, &results[round * COUNT], 0, ggml_nbytes(doubled));
    }
    ggml_backend_synchronize(backend.get());
    for (size_t i = 0; i < inputs.size(); i++) {
        EXPECT(results[i] == 2 * inputs[i], "round ", i / COUNT, ", value ", i % COUNT);
    }
}

void failed_allocation() {
    size_t free = 0, total = 0;
    ggml_backend_dev_memory(tested_device(), &free, &total);
    EXPECT(0 < free && free <= total, free, " of ", total, " bytes are free");
    for (const size_t size : { 2 * total, size_t(1) << 60 }) {
        const ggml_backend_buffer_ptr buffer(
            ggml_backend_buft_alloc_buffer(ggml_backend_dev_buffer_type(tested_device()), size));
        EXPECT(!buffer, "allocated ", size, " bytes on a device of ", total);
        queued_graphs(9, 2);
    }
}

}  // namespace

void run_cases(const std::vector<std::string> &) {
    // First, so that the threads race to compile the pipelines.
    run_case("threads", [] {
        on_threads(8, [](int thread) {
            queued_graphs(100 + thread, 125);
            random_transfers(200 + thread, 100);
            queued_transfers(300 + thread, 25);
        });
    });
    run_case("four threads with 1,000 graphs each", [] { on_threads(4, [](int thread) { queued_graphs(thread, 1000); }); });
    run_case("set, get and memset of every small range", every_small_range);
    run_case("every small copy", every_small_copy);
    run_case("copy inside one buffer", copy_inside_one_buffer);
    run_case("rows of odd length", rows_of_odd_length);
    run_case("clear reaches the last byte", clear_reaches_the_last_byte);
    run_case("random transfers", [] { random_transfers(10, 2000); });
    run_case("large transfers", large_transfers);
    run_case("queued transfers keep their order", [] { queued_transfers(11, 300); });
    run_case("queued graphs keep their order", [] { queued_graphs(12, 200); });
    run_case("reads into pinned memory keep their order", reads_into_pinned_memory);
    run_case("an event delivers reads", event_delivers_reads);
    run_case("an event orders two streams", event_orders_two_streams);
    run_case("a failed allocation leaves the device usable", failed_allocation);
}
