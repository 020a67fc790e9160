// Runs small models through llama.cpp's scheduler and allocator, which alias tensors and reuse graphs
// as test-backend-ops never does. The inputs are the files that synthetic_models.py writes.

#include <cstdio>
#include <filesystem>
#include <numeric>

#include "harness.h"
#include "model.h"

namespace {

// The limit of test-llama-archs and test-fusion.
constexpr double FLOAT_ERROR_LIMIT = 1e-4;
// Products with quantised weights may round activations to 8 bits. The CPU backend does, and is up
// to this far from the reference itself.
constexpr double QUANTISED_ERROR_LIMIT = 1.5e-3;

struct Phase {
    const char * name;
    size_t tokens;
    size_t batch_size;
};

// Past 256 tokens llama.cpp builds a new graph. The single tokens cross that line.
constexpr Phase PHASES[] = {
    { "prompt", 229, 229 },
    { "batch of 13", 13, 13 },
    { "batches of 4", 8, 4 },
    { "batch of 2", 2, 2 },
    { "single tokens", 8, 1 },
};

Tokens random_tokens(const Model & model, size_t count) {
    Random random(count);
    Tokens tokens(count);
    for (llama_token & token : tokens) {
        token = random_below(random, model.vocabulary_size());
    }
    return tokens;
}

std::vector<Floats> run_phases(const Model & model, CacheOptions cache) {
    Sequence sequence(model, cache);
    std::vector<Floats> logits;
    for (const Phase & phase : PHASES) {
        logits.push_back(sequence.append(random_tokens(model, phase.tokens), phase.batch_size));
    }
    return logits;
}

// The entry points that test-fusion uses.
class Fusion {
  public:
    Fusion() : state(entry<void *(ggml_backend_dev_t)>("get")(tested_device())) {
        entry<void(void *)>("stats_init")(state);
    }

    void start(bool enabled) const {
        entry<void(void *, bool)>("set_enabled")(state, enabled);
        entry<void(void *)>("stats_reset")(state);
    }

    uint64_t count() const {
        const auto get = entry<int(void *, const char **, uint64_t *, int)>("stats_get");
        std::vector<const char *> labels(get(state, nullptr, nullptr, 0));
        std::vector<uint64_t> counts(labels.size());
        get(state, labels.data(), counts.data(), labels.size());
        return std::accumulate(counts.begin(), counts.end(), uint64_t(0));
    }

  private:
    template <typename Function> static Function * entry(const char * name) {
        const std::string symbol = text("ggml_backend_fusion_", name);
        ggml_backend_reg_t registry = ggml_backend_dev_backend_reg(tested_device());
        void * address = ggml_backend_reg_get_proc_address(registry, symbol.c_str());
        EXPECT(address, "the backend does not offer ", symbol);
        return reinterpret_cast<Function *>(address);
    }

    void * state;
};

void compare_logits(const std::string & path, CacheOptions cache, double limit) {
    const Model model(path, tested_device());
    const Fusion fusion;
    fusion.start(false);
    const auto unfused = run_phases(model, cache);
    const uint64_t fusions_while_off = fusion.count();
    fusion.start(true);
    const auto fused = run_phases(model, cache);
    EXPECT(fusions_while_off == 0, "ops were fused with fusion off");
    EXPECT(fusion.count() > 0, "nothing was fused");

    const auto cpu = run_phases(Model::dequantised(path), EXACT_CACHE);
    for (size_t i = 0; i < std::size(PHASES); i++) {
        const char * phase = PHASES[i].name;
        const double unfused_error = expect_close(unfused[i], cpu[i], limit, text(phase, ", unfused against the CPU"));
        const double fused_error = expect_close(fused[i], cpu[i], limit, text(phase, ", fused against the CPU"));
        const double gap = expect_close(fused[i], unfused[i], limit, text(phase, ", fused against unfused"));
        printf("    %-14s unfused %.1e, fused %.1e, between them %.1e\n", phase, unfused_error, fused_error, gap);
    }
}

void check_placement(const std::string & path, CacheOptions cache) {
    std::set<std::string> host_ops;
    const Model model(path, tested_device());
    Sequence sequence(model, cache, &host_ops);
    for (const size_t tokens : { 40, 4, 1 }) {
        sequence.append(random_tokens(model, tokens), tokens);
    }
    EXPECT(host_ops.erase("GET_ROWS(token_embd.weight)") == 1, "the embedding lookup was not seen");
    EXPECT(host_ops.empty(), host_ops.size(), " ops ran on the CPU, such as ", *host_ops.begin());
}

void check_saved_state(const std::string & path, CacheOptions cache) {
    const Model model(path, tested_device());
    Sequence original(model, cache), restored(model, cache);
    original.append(random_tokens(model, 37), 37);
    restored.restore(original.save());
    const Tokens tokens = random_tokens(model, 3);
    EXPECT(original.append(tokens, 1) == restored.append(tokens, 1), "the logits differ");
}

void run_model(const std::string & path, const std::string & name, CacheOptions cache, double limit) {
    run_case(name + ": logits", [&] { compare_logits(path, cache, limit); });
    run_case(name + ": placement", [&] { check_placement(path, cache); });
    run_case(name + ": saved state", [&] { check_saved_state(path, cache); });
}

}  // namespace

void run_cases(const std::vector<std::string> & paths) {
    for (const std::string & path : paths) {
        const std::string name = std::filesystem::path(path).stem();
        const bool float_weights = name.find("-f16") != std::string::npos;
        run_model(path, name, {}, float_weights ? FLOAT_ERROR_LIMIT : QUANTISED_ERROR_LIMIT);
        // Float weights leave the errors of the cache in plain sight.
        if (name == "llama-f16") {
            run_model(path, name + " without flash attention", { GGML_TYPE_F16, false }, FLOAT_ERROR_LIMIT);
            run_model(path, name + " with a q8_0 cache", { GGML_TYPE_Q8_0, true }, QUANTISED_ERROR_LIMIT);
        }
    }
}
