// Runs a GGUF model through llama.cpp, on the given devices.

#pragma once

#include <functional>
#include <map>
#include <set>

#include "llama-cpp.h"
#include "tensors.h"

using Tokens = std::vector<llama_token>;

// The limit of test-llama-archs and test-fusion.
constexpr double FLOAT_ERROR_LIMIT = 1e-4;
// Products with quantised weights may round activations to 8 bits. The CPU backend does, and is up
// to this far from the reference itself.
constexpr double QUANTISED_ERROR_LIMIT = 1.5e-3;

class Model {
  public:
    Model(const std::string & path, ggml_backend_dev_t device);
    // `adjust` may change how the model is shared out.
    Model(const std::string & path, std::vector<ggml_backend_dev_t> devices,
          const std::function<void(llama_model_params &)> & adjust = {});

    // The same weights as f32, on the CPU backend. With EXACT_CACHE this is the reference: on
    // quantised weights that backend rounds activations to 8 bits, and its error would hide ours.
    static Model dequantised(const std::string & path);

    llama_model * get() const { return model.get(); }
    int vocabulary_size() const;
    Tokens tokenize(const std::string & text) const;

  private:
    llama_model_ptr model;
};

Tokens random_tokens(const Model & model, size_t count);

// The ops that ran on each device, with their first sources. Host memory goes by the name "CPU".
struct Placement {
    std::map<std::string, std::set<std::string>> ops;

    // Each of these ran ops, and no other did. The host always looks the embeddings up.
    void expect_only(const std::set<std::string> & devices) const;
};

struct CacheOptions {
    ggml_type type = GGML_TYPE_F16;
    bool flash_attention = true;
    uint32_t micro_batch = 512;
};

constexpr CacheOptions EXACT_CACHE = { GGML_TYPE_F32, false };

// One sequence of tokens, with its own context.
class Sequence {
  public:
    explicit Sequence(const Model & model, CacheOptions cache = {}, Placement * placement = nullptr);

    // Decodes `tokens` in batches of `batch_size`, and returns the logits of them all.
    Floats append(const Tokens & tokens, size_t batch_size);

    Bytes save() const;
    void restore(const Bytes & state);

  private:
    llama_context_ptr context;
    int vocabulary_size;
};
