// Random transfers, graphs, frees and allocations, against a copy of the bytes in host memory.
//
// The graphs keep their uid while the buffers under them are replaced, so a cached plan that outlived one would show.

#include <algorithm>
#include <cstring>
#include <deque>

#include "graph.h"
#include "harness.h"

namespace {

// Over 1 MiB, so that GGML_WGPU_LIMITS can put a seam in it.
constexpr size_t WORDS = 300007, SLOTS = 4;

struct Slot {
    Arena arena;
    ggml_tensor * tensor = ggml_new_tensor_1d(arena.context.get(), GGML_TYPE_I32, WORDS);
    Bytes model;

    Slot() { replace_buffer(1); }

    // The tensor lands at another offset each time.
    void replace_buffer(uint8_t value) {
        ggml_backend_buffer_type_t type = ggml_backend_dev_buffer_type(tested_device());
        const size_t offset = value * ggml_backend_buft_get_alignment(type);
        arena.buffer.reset();
        arena.buffer.reset(ggml_backend_buft_alloc_buffer(type, offset + 4 * WORDS));
        EXPECT(arena.buffer, "allocation failed");
        tensor->buffer = nullptr;
        tensor->data = nullptr;
        char * base = static_cast<char *>(ggml_backend_buffer_get_base(arena.buffer.get()));
        ggml_backend_tensor_alloc(arena.buffer.get(), tensor, base + offset);
        ggml_backend_buffer_clear(arena.buffer.get(), value);
        model.assign(4 * WORDS, value);
    }
};

// A graph that picks words out of a slot. Row numbers are data, so its shape never changes.
struct Reader {
    const Slot & slot;
    std::vector<int32_t> rows;
    Graph graph{ tested_device() };
    ggml_tensor * table;
    ggml_tensor * result;

    Reader(Random & random, const Slot & source) : slot(source), rows(1000) {
        std::generate(rows.begin(), rows.end(), [&] { return random_below(random, WORDS); });
        table = ggml_reshape_2d(graph.context(), slot.tensor, 1, WORDS);
        result = ggml_get_rows(graph.context(), table, graph.input(rows, 1));
        graph.finish(result);
    }

    void check() {
        table->buffer = slot.tensor->buffer;
        table->data = slot.tensor->data;
        graph.run();
        Bytes expected(4 * rows.size());
        for (size_t i = 0; i < rows.size(); i++) {
            memcpy(&expected[4 * i], &slot.model[4 * rows[i]], 4);
        }
        expect_same_bytes(read_bytes(result), expected, "a graph");
    }
};

void random_steps(int seed, int steps) {
    Random random(seed);
    Slot slots[SLOTS];
    std::deque<Reader> readers;
    for (const Slot & slot : slots) {
        readers.emplace_back(random, slot);
    }
    for (int step = 0; step < steps; step++) {
        const size_t index = random_below(random, SLOTS), offset = random_below(random, 4 * WORDS);
        const size_t size = random_below(random, 4 * WORDS - offset + 1);
        Slot &slot = slots[index], &next = slots[(index + 1) % SLOTS];
        const auto part = slot.model.begin() + offset;
        switch (random_below(random, 8)) {
            case 0:
                std::copy_n(random_bytes(random, size).begin(), size, part);
                ggml_backend_tensor_set(slot.tensor, &*part, offset, size);
                break;
            case 1:
                std::fill_n(part, size, uint8_t(step % 3));
                ggml_backend_tensor_memset(slot.tensor, step % 3, offset, size);
                break;
            case 2: expect_same_bytes(read_bytes(slot.tensor, offset, size), Bytes(part, part + size), "get"); break;
            case 3:
                ggml_backend_tensor_copy(slot.tensor, next.tensor);
                next.model = slot.model;
                break;
            case 4: slot.replace_buffer(random()); break;
            default: readers[index].check();
        }
    }
}

}  // namespace

void run_cases(const std::vector<std::string> &) {
    run_case("one thread", [] { random_steps(1, 600); });
    run_case("four threads", [] { on_threads(4, [](int thread) { random_steps(10 + thread, 150); }); });
}
