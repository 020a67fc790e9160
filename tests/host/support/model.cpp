#include "model.h"

#include <algorithm>
#include <filesystem>

#include "harness.h"

namespace {

constexpr uint32_t CONTEXT_TOKENS = 1024;

bool computes(const ggml_tensor * node) {
    static const std::set<ggml_op> views = { GGML_OP_NONE, GGML_OP_VIEW, GGML_OP_RESHAPE, GGML_OP_PERMUTE,
                                             GGML_OP_TRANSPOSE };
    return (node->flags & GGML_TENSOR_FLAG_COMPUTE) && !views.count(node->op) && !ggml_is_empty(node);
}

bool note_op(ggml_tensor * node, bool, void * placement) {
    const std::string op = text(ggml_op_desc(node), "(", node->src[0] ? node->src[0]->name : "", ")");
    if (computes(node) && op != "GET_ROWS(token_embd.weight)") {
        const char * device = ggml_backend_buffer_is_host(node->buffer) ? "CPU" : ggml_backend_buffer_name(node->buffer);
        static_cast<Placement *>(placement)->ops[device].insert(op);
    }
    // Asking to see the result would split the graph here.
    return false;
}

}  // namespace

Model::Model(const std::string & path, ggml_backend_dev_t device) :
    Model(path, std::vector<ggml_backend_dev_t>(device != cpu_device(), device)) {}

Model::Model(const std::string & path, std::vector<ggml_backend_dev_t> devices,
             const std::function<void(llama_model_params &)> & adjust) {
    devices.push_back(nullptr);
    llama_model_params params = llama_model_default_params();
    params.devices = devices.data();
    params.n_gpu_layers = -1;
    if (adjust) {
        adjust(params);
    }
    model.reset(llama_model_load_from_file(path.c_str(), params));
    EXPECT(model, "cannot load ", path);
}

Model Model::dequantised(const std::string & path) {
    const std::string copy = std::filesystem::temp_directory_path() / text("ggml-wgpu-", std::random_device()());
    llama_model_quantize_params params = llama_model_quantize_default_params();
    params.ftype = LLAMA_FTYPE_ALL_F32;
    params.allow_requantize = true;
    EXPECT(llama_model_quantize(path.c_str(), copy.c_str(), &params) == 0, "cannot write ", copy);
    Model model(copy, cpu_device());
    std::filesystem::remove(copy);
    return model;
}

int Model::vocabulary_size() const {
    return llama_vocab_n_tokens(llama_model_get_vocab(get()));
}

Tokens Model::tokenize(const std::string & words) const {
    Tokens tokens(words.size());
    const int count = llama_tokenize(llama_model_get_vocab(get()), words.data(), words.size(), tokens.data(),
                                     tokens.size(), false, false);
    EXPECT(count > 0, "the text has no tokens");
    tokens.resize(count);
    return tokens;
}

Tokens random_tokens(const Model & model, size_t count) {
    Random random(count);
    Tokens tokens(count);
    for (llama_token & token : tokens) {
        token = random_below(random, model.vocabulary_size());
    }
    return tokens;
}

void Placement::expect_only(const std::set<std::string> & devices) const {
    for (const auto & [device, names] : ops) {
        EXPECT(devices.count(device), names.size(), " ops ran on ", device, ", such as ", *names.begin());
    }
    EXPECT(ops.size() == devices.size(), "only ", ops.size(), " of ", devices.size(), " devices ran any op");
}

Sequence::Sequence(const Model & model, CacheOptions cache, Placement * placement) :
    vocabulary_size(model.vocabulary_size()) {
    llama_context_params params = llama_context_default_params();
    params.n_ctx = CONTEXT_TOKENS;
    params.n_ubatch = cache.micro_batch;
    params.n_threads = params.n_threads_batch = CPU_THREADS;
    params.type_k = params.type_v = cache.type;
    // The automatic setting would hide a refusal of flash attention.
    params.flash_attn_type = cache.flash_attention ? LLAMA_FLASH_ATTN_TYPE_ENABLED : LLAMA_FLASH_ATTN_TYPE_DISABLED;
    params.cb_eval = placement ? note_op : nullptr;
    params.cb_eval_user_data = placement;
    context.reset(llama_init_from_model(model.get(), params));
    EXPECT(context, "cannot create a context");
}

Floats Sequence::append(const Tokens & tokens, size_t batch_size) {
    Floats logits;
    llama_pos position = llama_memory_seq_pos_max(llama_get_memory(context.get()), 0) + 1;
    for (size_t first = 0; first < tokens.size(); first += batch_size) {
        const size_t count = std::min(batch_size, tokens.size() - first);
        llama_batch_ext_ptr batch(llama_batch_ext_init(context.get()));
        for (size_t i = 0; i < count; i++, position++) {
            const int32_t entry = llama_batch_ext_add_token(batch.get(), 0, tokens[first + i]);
            llama_batch_ext_set_pos(batch.get(), entry, &position);
            llama_batch_ext_set_output_logits(batch.get(), entry, true);
        }
        const int32_t status = llama_process(context.get(), LLAMA_PROCESS_TYPE_DECODE, batch.get());
        EXPECT(status == 0, "decoding ", count, " tokens gave status ", status);
        for (size_t i = 0; i < count; i++) {
            const float * row = llama_get_logits_ith(context.get(), i);
            logits.insert(logits.end(), row, row + vocabulary_size);
        }
    }
    return logits;
}

Bytes Sequence::save() const {
    Bytes state(llama_state_get_size(context.get()));
    state.resize(llama_state_get_data(context.get(), state.data(), state.size()));
    return state;
}

void Sequence::restore(const Bytes & state) {
    EXPECT(llama_state_set_data(context.get(), state.data(), state.size()) == state.size(), "the state was refused");
}
