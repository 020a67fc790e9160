// The backend rearranges quantised weights at their first use. Nothing a host does may reveal that,
// so each case does the same to weights on the device and on the CPU, and compares them.

#include <algorithm>
#include <deque>

#include "graph.h"
#include "harness.h"

namespace {

constexpr ggml_type TYPES[] = { GGML_TYPE_Q4_0, GGML_TYPE_Q4_1, GGML_TYPE_Q5_0, GGML_TYPE_Q5_1,
                                GGML_TYPE_Q8_0, GGML_TYPE_Q4_K, GGML_TYPE_Q6_K };

struct Shape {
    int64_t columns;
    int64_t rows;
    int64_t experts = 1;
};

// Blocks are rearranged 16 at a time. Here those bundles straddle rows.
constexpr Shape USUAL = { 768, 48 };
constexpr Shape NO_WHOLE_BUNDLES = { 768, 47 };
constexpr Shape EXPERTS = { 768, 16, 4 };

// Dequantising is exact but for the order of its multiplications.
constexpr double GATHER_ERROR_LIMIT = 1e-7;

// The matrix under test and a neighbour on each side, in one buffer of weights.
struct Weights {
    ggml_backend_dev_t device;
    Arena arena;
    ggml_tensor * before;
    ggml_tensor * matrix;
    ggml_tensor * after;

    Weights(ggml_backend_dev_t device, ggml_type type, Shape shape) : device(device) {
        for (ggml_tensor ** tensor : { &before, &matrix, &after }) {
            *tensor = ggml_new_tensor_3d(arena.context.get(), type, shape.columns, shape.rows, shape.experts);
        }
        arena.allocate(device, GGML_BACKEND_BUFFER_USAGE_WEIGHTS);
    }

    ggml_tensor * rows(ggml_context * context, int64_t first, int64_t count) const {
        return ggml_view_2d(context, matrix, matrix->ne[0], count, matrix->nb[1], first * matrix->nb[1]);
    }

    // A view that transfers can use.
    ggml_tensor * placed_rows(int64_t first, int64_t count) const {
        ggml_tensor * view = rows(arena.context.get(), first, count);
        ggml_backend_view_init(view);
        return view;
    }
};

using Builder = std::function<ggml_tensor *(Graph &, const Weights &)>;

ggml_tensor * product(Graph & graph, ggml_tensor * matrix, int64_t tokens) {
    Random random(tokens);
    return ggml_mul_mat(graph.context(), matrix, graph.input(random_floats(random, matrix->ne[0] * tokens), tokens));
}

ggml_tensor * expert_product(Graph & graph, ggml_tensor * experts, int64_t tokens) {
    Random random(tokens);
    std::vector<int32_t> pairs;
    for (int32_t token = 0; token < tokens; token++) {
        pairs.insert(pairs.end(), { int32_t(token % experts->ne[2]), int32_t((token + 1) % experts->ne[2]) });
    }
    ggml_tensor * input = graph.input(random_floats(random, experts->ne[0] * tokens), tokens);
    input = ggml_reshape_3d(graph.context(), input, experts->ne[0], 1, tokens);
    return ggml_mul_mat_id(graph.context(), experts, input, graph.input(pairs, tokens));
}

ggml_tensor * gather_backwards(Graph & graph, ggml_tensor * matrix) {
    std::vector<int32_t> rows(matrix->ne[1]);
    std::generate(rows.begin(), rows.end(), [row = int32_t(rows.size())]() mutable { return --row; });
    return ggml_get_rows(graph.context(), matrix, graph.input(rows, 1));
}

// The same weights on the device and on the CPU, with graphs that read them.
class Twins {
  public:
    Twins(ggml_type type, Shape shape) :
        tested(tested_device(), type, shape),
        reference(cpu_device(), type, shape),
        size(ggml_nbytes(tested.matrix)) {
        for (const auto member : { &Weights::before, &Weights::matrix, &Weights::after }) {
            const Bytes bytes = other_weights();
            both([&](Weights & weights) { write_all(weights.*member, bytes); });
        }
    }

    Bytes other_weights() { return encode(tested.matrix->type, random_floats(random, ggml_nelements(tested.matrix))); }

    void both(const std::function<void(Weights &)> & action) {
        action(tested);
        action(reference);
    }

    void write(const Bytes & bytes, size_t offset, size_t count) {
        both([&](Weights & weights) { ggml_backend_tensor_set(weights.matrix, &bytes[offset], offset, count); });
    }

    // Valid weights spliced at any byte are still finite.
    void overwrite(size_t offset, size_t count) { write(other_weights(), offset, count); }

    // The graph lives on, so later checks run a plan made for an earlier layout.
    void add_use(const std::string & name, double limit, const Builder & build) {
        Use & use = uses.emplace_back(name, limit);
        use.tested.finish(build(use.tested, tested));
        use.reference.finish(build(use.reference, reference));
    }

    void add_usual_uses() {
        const bool experts = tested.matrix->ne[2] > 1;
        for (const int64_t tokens : { 1, 5, 40 }) {
            add_use(text("product with ", tokens, " tokens"), PRODUCT_ERROR_LIMIT, [=](Graph & graph, auto & weights) {
                return (experts ? expert_product : product)(graph, weights.matrix, tokens);
            });
        }
        if (!experts) {
            add_use("row gather", GATHER_ERROR_LIMIT,
                    [](Graph & graph, auto & weights) { return gather_backwards(graph, weights.matrix); });
        }
    }

    void check_uses(const std::string & when) {
        for (Use & use : uses) {
            expect_close(use.tested.values(), use.reference.values(), use.limit, text(use.name, " ", when));
        }
    }

    void check_bytes(const std::string & when) const {
        expect_same_bytes(read_bytes(tested.matrix), read_bytes(reference.matrix), "the weights " + when);
        expect_same_bytes(read_bytes(tested.before), read_bytes(reference.before), "the tensor before " + when);
        expect_same_bytes(read_bytes(tested.after), read_bytes(reference.after), "the tensor after " + when);
    }

    // Reading back may restore the standard layout, so `action` is tried with either check first.
    void check_action(const std::string & name, const std::function<void()> & action) {
        check_uses("before " + name);
        action();
        check_uses("after " + name);
        action();
        check_bytes("after " + name);
    }

    Weights tested;
    Weights reference;
    const size_t size;

  private:
    struct Use {
        Use(const std::string & name, double limit) : name(name), limit(limit) {}

        std::string name;
        double limit;
        Graph tested{ tested_device() };
        Graph reference{ cpu_device() };
    };

    Random random{ 1 };
    std::deque<Use> uses;
};

void chunked_writes(Twins & twins) {
    twins.check_action("chunked writes", [&] {
        const Bytes bytes = twins.other_weights();
        constexpr size_t CHUNK = 1001;
        for (size_t offset = 0; offset < twins.size; offset += CHUNK) {
            const size_t count = std::min(CHUNK, twins.size - offset);
            twins.write(bytes, offset, count);
        }
    });
}

void partial_writes(Twins & twins) {
    twins.check_action("a whole write", [&] { twins.overwrite(0, twins.size); });
    twins.check_action("a write in the middle", [&] { twins.overwrite(twins.size / 3 + 1, 2501); });
    twins.check_action("a write of the first byte", [&] { twins.overwrite(0, 1); });
    twins.check_action("a write of the last bytes", [&] { twins.overwrite(twins.size - 7, 7); });
    twins.check_action("a memset", [&] {
        twins.both([](Weights & weights) { ggml_backend_tensor_memset(weights.matrix, 0x01, 1003, 3001); });
    });
    twins.check_action("a queued write", [&] {
        const Bytes bytes = twins.other_weights();
        twins.both([&](Weights & weights) {
            const ggml_backend_ptr backend = new_backend(weights.device);
            ggml_backend_tensor_set_async(backend.get(), weights.matrix, &bytes[777], 777, 4003);
            ggml_backend_synchronize(backend.get());
        });
    });
    twins.check_action("clearing the buffer", [&] {
        twins.both([](Weights & weights) { ggml_backend_buffer_clear(weights.arena.buffer.get(), 0); });
        twins.overwrite(0, twins.size / 2);
    });
}

void partial_reads(Twins & twins) {
    const ggml_backend_ptr backend = new_backend(tested_device());
    constexpr size_t COUNT = 613;
    for (const size_t offset : { size_t(0), twins.size / 2 + 1, twins.size - COUNT }) {
        const Bytes expected = read_bytes(twins.reference.matrix, offset, COUNT);
        twins.check_uses("before a read");
        expect_same_bytes(read_bytes(twins.tested.matrix, offset, COUNT), expected, text("a read at ", offset));
        twins.check_uses("before a queued read");
        Bytes queued(COUNT);
        ggml_backend_tensor_get_async(backend.get(), twins.tested.matrix, queued.data(), offset, COUNT);
        ggml_backend_synchronize(backend.get());
        expect_same_bytes(queued, expected, text("a queued read at ", offset));
    }
}

void views(Twins & twins) {
    twins.check_action("a write through a view", [&] {
        const Bytes bytes = twins.other_weights();
        twins.both([&](Weights & weights) {
            ggml_tensor * view = weights.placed_rows(5, 3);
            ggml_backend_tensor_set(view, bytes.data(), 0, ggml_nbytes(view));
        });
    });
    twins.check_uses("before a read through a view");
    const Bytes expected = read_bytes(twins.reference.placed_rows(7, 9));
    expect_same_bytes(read_bytes(twins.tested.placed_rows(7, 9)), expected, "a view");

    for (const int64_t tokens : { 1, 40 }) {
        const auto add = [&](const char * name, ggml_tensor * (*view)(ggml_context *, const Weights &)) {
            twins.add_use(text(name, " times ", tokens), PRODUCT_ERROR_LIMIT, [&](Graph & graph, auto & weights) {
                return product(graph, view(graph.context(), weights), tokens);
            });
        };
        add("whole bundles", [](ggml_context * context, const Weights & weights) { return weights.rows(context, 2, 8); });
        add("odd rows", [](ggml_context * context, const Weights & weights) { return weights.rows(context, 3, 21); });
        add("the last columns", [](ggml_context * context, const Weights & weights) {
            ggml_tensor * whole = weights.matrix;
            return ggml_view_2d(context, whole, 512, whole->ne[1], whole->nb[1], ggml_row_size(whole->type, 256));
        });
        add("another shape", [](ggml_context * context, const Weights & weights) {
            return ggml_reshape_2d(context, weights.matrix, 256, ggml_nelements(weights.matrix) / 256);
        });
    }
    twins.check_action("a write under views", [&] { twins.overwrite(twins.size / 4, twins.size / 2); });
}

void copies(Twins & twins) {
    using Copier = void (*)(ggml_backend_dev_t, ggml_tensor *, ggml_tensor *);
    const std::pair<const char *, Copier> copiers[] = {
        { "a copy",
          [](ggml_backend_dev_t, ggml_tensor * from, ggml_tensor * to) { ggml_backend_tensor_copy(from, to); } },
        { "a queued copy",
          [](ggml_backend_dev_t device, ggml_tensor * from, ggml_tensor * to) {
              const ggml_backend_ptr backend = new_backend(device);
              ggml_backend_tensor_copy_async(backend.get(), backend.get(), from, to);
              ggml_backend_synchronize(backend.get());
          } },
        { "a CPY op",
          [](ggml_backend_dev_t device, ggml_tensor * from, ggml_tensor * to) {
              Graph graph(device);
              graph.finish(ggml_cpy(graph.context(), from, to));
              graph.run();
          } },
    };
    twins.add_use("product with the copy", PRODUCT_ERROR_LIMIT,
                  [](Graph & graph, auto & weights) { return product(graph, weights.after, 1); });
    for (const auto & [name, copier] : copiers) {
        const Copier copy = copier;
        twins.check_action(text(name, " into the weights"), [&] {
            const Bytes bytes = twins.other_weights();
            twins.both([&](Weights & weights) {
                write_all(weights.before, bytes);
                copy(weights.device, weights.before, weights.matrix);
            });
        });
        twins.check_action(text(name, " out of the weights"), [&] {
            twins.both([&](Weights & weights) { copy(weights.device, weights.matrix, weights.after); });
        });
    }
}

void first_use_on_threads(ggml_type type) {
    Twins twins(type, USUAL);
    on_threads(4, [&](int thread) {
        Graph tested(tested_device()), reference(cpu_device());
        tested.finish(product(tested, twins.tested.matrix, 1));
        reference.finish(product(reference, twins.reference.matrix, 1));
        const Floats expected = reference.values();
        for (int round = 0; round < 10; round++) {
            expect_close(tested.values(), expected, PRODUCT_ERROR_LIMIT, text("thread ", thread, ", round ", round));
            if (thread == 0) {
                twins.check_bytes("while other threads use them");
            }
        }
    });
}

}  // namespace

void run_cases(const std::vector<std::string> &) {
    const struct {
        const char * name;
        Shape shape;
        void (*body)(Twins &);
    } cases[] = {
        { "chunked writes", USUAL, chunked_writes },
        { "partial writes", USUAL, partial_writes },
        { "partial reads", USUAL, partial_reads },
        { "views", USUAL, views },
        { "copies", USUAL, copies },
        { "experts", EXPERTS, partial_writes },
        { "no whole bundles", NO_WHOLE_BUNDLES, chunked_writes },
    };
    for (const ggml_type type : TYPES) {
        for (const auto & test : cases) {
            // Types differ only in the order of their bytes, which one case shows.
            if (!is_full_run() && type != GGML_TYPE_Q6_K && &test != cases) {
                continue;
            }
            run_case(text(ggml_type_name(type), ": ", test.name), [&] {
                Twins twins(type, test.shape);
                twins.add_usual_uses();
                test.body(twins);
            });
        }
        run_case(text(ggml_type_name(type), ": first use on threads"), [&] { first_use_on_threads(type); });
    }
}
