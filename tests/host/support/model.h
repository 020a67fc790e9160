// Runs a GGUF model through llama.cpp, on one device.

#pragma once

#include <set>

#include "llama-cpp.h"
#include "tensors.h"

using Tokens = std::vector<llama_token>;

class Model {
  public:
    Model(const std::string & path, ggml_backend_dev_t device);

    // The same weights as f32, on the CPU backend. With EXACT_CACHE this is the reference: on
    // quantised weights that backend rounds activations to 8 bits, and its error would hide ours.
    static Model dequantised(const std::string & path);

    llama_model * get() const { return model.get(); }
    int vocabulary_size() const;
    Tokens tokenize(const std::string & text) const;

  private:
    llama_model_ptr model;
};

struct CacheOptions {
    ggml_type type = GGML_TYPE_F16;
    bool flash_attention = true;
};

constexpr CacheOptions EXACT_CACHE = { GGML_TYPE_F32, false };

// One sequence of tokens, with its own context.
class Sequence {
  public:
    // With `host_ops`, the sequence collects there each op that it runs in host memory.
    explicit Sequence(const Model & model, CacheOptions cache = {}, std::set<std::string> * host_ops = nullptr);

    // Decodes `tokens` in batches of `batch_size`, and returns the logits of them all.
    Floats append(const Tokens & tokens, size_t batch_size);

    Bytes save() const;
    void restore(const Bytes & state);

  private:
    llama_context_ptr context;
    int vocabulary_size;
};
