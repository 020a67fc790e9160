// Compares a trained model's predictions for a text with the CPU backend's. Unlike random weights,
// trained ones give activations with large outliers. The inputs are a GGUF file and a text file.

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <fstream>

#include "harness.h"
#include "model.h"

namespace {

constexpr double PERPLEXITY_TOLERANCE = 0.005;
// The CPU backend is about this far from the reference when it runs the quantised file.
constexpr double LOGIT_ERROR_LIMIT = 1.5e-3;

constexpr size_t PROMPT_BATCH = 256;
constexpr size_t SMALL_BATCH = 4;
constexpr size_t SINGLE_TOKENS = 8;

struct Predictions {
    Floats prompt;
    Floats small_batch;
    Floats single_tokens;
    double perplexity;
};

// Each row of `logits` predicts the token after its own.
double perplexity(const Floats & logits, const Tokens & tokens, size_t vocabulary) {
    const size_t rows = logits.size() / vocabulary;
    double surprise = 0;
    for (size_t i = 0; i < rows; i++) {
        const float * row = &logits[i * vocabulary];
        const double top = *std::max_element(row, row + vocabulary);
        double sum = 0;
        for (size_t token = 0; token < vocabulary; token++) {
            sum += std::exp(row[token] - top);
        }
        surprise += top + std::log(sum) - row[tokens.at(i + 1)];
    }
    return std::exp(surprise / rows);
}

Predictions predict(const char * name, const Model & model, CacheOptions cache, const std::string & words) {
    const Tokens tokens = model.tokenize(words);
    EXPECT(tokens.size() > PROMPT_BATCH, "the text has only ", tokens.size(), " tokens");
    const auto singles = tokens.end() - SINGLE_TOKENS;
    const auto batch = singles - SMALL_BATCH;

    Sequence sequence(model, cache);
    Predictions result;
    result.prompt = sequence.append({ tokens.begin(), batch }, PROMPT_BATCH);
    result.small_batch = sequence.append({ batch, singles }, SMALL_BATCH);
    result.single_tokens = sequence.append({ singles, tokens.end() }, 1);
    result.perplexity = perplexity(result.prompt, tokens, model.vocabulary_size());
    printf("    %s: perplexity %.4f over %td tokens\n", name, result.perplexity, batch - tokens.begin());
    return result;
}

void compare_logits(const char * phase, const Floats & actual, const Floats & expected) {
    printf("    %s: logit error %.1e\n", phase, expect_close(actual, expected, LOGIT_ERROR_LIMIT, phase));
}

}  // namespace

void run_cases(const std::vector<std::string> & inputs) {
    run_case("logits and perplexity", [&] {
        EXPECT(inputs.size() == 2, "name a model and a text");
        const std::string words = text(std::ifstream(inputs[1]).rdbuf());
        const Predictions cpu = predict("reference", Model::dequantised(inputs[0]), EXACT_CACHE, words);
        const Predictions tested = predict("tested", Model(inputs[0], tested_device()), {}, words);
        compare_logits("prompt", tested.prompt, cpu.prompt);
        compare_logits("small batch", tested.small_batch, cpu.small_batch);
        compare_logits("single tokens", tested.single_tokens, cpu.single_tokens);
        const double change = tested.perplexity / cpu.perplexity - 1;
        EXPECT(std::abs(change) <= PERPLEXITY_TOLERANCE, "perplexity differs by ", 100 * change, "%");
    });
}
