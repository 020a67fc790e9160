// Continues a text with a language model, through libllama.
//
// usage: generate MODEL.gguf PROMPT [TOKENS]

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <string>
#include <vector>

#include "ggml-wgpu.h"
#include "llama-cpp.h"

static int fail(const std::string & reason) {
    std::fprintf(stderr, "generate: %s\n", reason.c_str());
    return 1;
}

static bool append(llama_context * context, const std::vector<llama_token> & tokens) {
    llama_batch_ext_ptr batch(llama_batch_ext_init(context));
    llama_pos position = llama_memory_seq_pos_max(llama_get_memory(context), 0) + 1;
    int32_t entry = 0;
    for (const llama_token token : tokens) {
        entry = llama_batch_ext_add_token(batch.get(), 0, token);
        llama_batch_ext_set_pos(batch.get(), entry, &position);
        position++;
    }
    llama_batch_ext_set_output_logits(batch.get(), entry, true);
    return llama_process(context, LLAMA_PROCESS_TYPE_DECODE, batch.get()) == 0;
}

int main(int argc, char ** argv) {
    const int count = argc == 4 ? std::atoi(argv[3]) : 32;
    if (argc < 3 || argc > 4 || count <= 0) {
        return fail("usage: generate MODEL.gguf PROMPT [TOKENS]");
    }
    const std::string prompt = argv[2];

    llama_backend_init();
    if (ggml_backend_wgpu_get_device_count() == 0) {
        return fail(ggml_backend_wgpu_get_last_error());
    }
    // Without this list llama.cpp uses every GPU that it finds, or else the CPU.
    ggml_backend_dev_t devices[] = { ggml_backend_reg_dev_get(ggml_backend_wgpu_reg(), 0), nullptr };
    llama_model_params model_params = llama_model_default_params();
    model_params.devices = devices;
    const llama_model_ptr model(llama_model_load_from_file(argv[1], model_params));
    if (!model) {
        return fail(std::string("cannot load ") + argv[1]);
    }

    const llama_vocab * vocab = llama_model_get_vocab(model.get());
    std::vector<llama_token> tokens(-llama_tokenize(vocab, prompt.data(), prompt.size(), nullptr, 0, true, true));
    llama_tokenize(vocab, prompt.data(), prompt.size(), tokens.data(), tokens.size(), true, true);
    if (tokens.empty()) {
        return fail("the prompt is empty");
    }

    llama_context_params context_params = llama_context_default_params();
    context_params.n_ctx = tokens.size() + count;
    context_params.n_batch = std::max<uint32_t>(context_params.n_batch, tokens.size());
    const llama_context_ptr context(llama_init_from_model(model.get(), context_params));
    if (!context) {
        return fail("cannot create a context");
    }

    const llama_sampler_ptr sampler(llama_sampler_init_greedy());
    std::fputs(prompt.c_str(), stdout);
    for (int generated = 0; generated < count; generated++) {
        if (!append(context.get(), tokens)) {
            const char * reason = ggml_backend_wgpu_get_last_error();
            return fail(reason ? reason : "llama.cpp could not process the tokens");
        }
        tokens = { llama_sampler_sample(sampler.get(), context.get(), -1) };
        if (llama_vocab_is_eog(vocab, tokens[0])) {
            break;
        }
        char piece[256];
        const int length = llama_token_to_piece(vocab, tokens[0], piece, sizeof(piece), 0, false);
        std::fwrite(piece, 1, std::max(length, 0), stdout);
        std::fflush(stdout);
    }
    std::puts("");
}
