// Runs small models through llama.cpp's scheduler and allocator, which alias tensors and reuse graphs
// as test-backend-ops never does. The inputs are the files that synthetic_models.py writes.

#include <cstdio>
#include <filesystem>

#include "fusion.h"
#include "model.h"

namespace {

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

std::vector<Floats> run_phases(const Model & model, CacheOptions cache) {
    Sequence sequence(model, cache);
    std::vector<Floats> logits;
    for (const Phase & phase : PHASES) {
        logits.push_back(sequence.append(random_tokens(model, phase.tokens), phase.batch_size));
    }
    return logits;
}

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
    Placement placement;
    const Model model(path, tested_device());
    Sequence sequence(model, cache, &placement);
    for (const size_t tokens : { 40, 4, 1 }) {
        sequence.append(random_tokens(model, tokens), tokens);
    }
    placement.expect_only({ ggml_backend_dev_name(tested_device()) });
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
