// The part of llama.cpp's interface that src/session.ts needs, without structs. One instance holds one model.
#define _GNU_SOURCE
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "ggml-backend.h"
#include "gguf.h"
#include "llama.h"

#define IMPORT(name) __attribute__((import_module("session"), import_name(#name))) name
#define EXPORT(name) __attribute__((used, export_name(#name))) name

// Suspends. Returns how many bytes it read, or -1.
int IMPORT(read_model)(double offset, char * data, size_t size);
void IMPORT(on_progress)(float fraction);
void IMPORT(on_log)(bool is_error, const char * text);

static struct llama_model * model;
static struct llama_context * context;
static struct llama_batch_ext * batch;
static struct llama_sampler * sampler;
static int64_t file_size, file_position;

static ssize_t read_file(void * cookie, char * data, size_t size) {
    (void) cookie;
    const int count = read_model(file_position, data, size);
    file_position += count > 0 ? count : 0;
    return count;
}

static int seek_file(void * cookie, off_t * offset, int whence) {
    (void) cookie;
    *offset += whence == SEEK_CUR ? file_position : whence == SEEK_END ? file_size : 0;
    if (*offset < 0) {
        return -1;
    }
    file_position = *offset;
    return 0;
}

static void forward_log(enum ggml_log_level level, const char * text, void * data) {
    (void) data;
    // llama.cpp has thousands of lines at this level, and the engine a few that say why an op is declined.
    if (level != GGML_LOG_LEVEL_DEBUG || strstr(text, "ggml-wgpu")) {
        on_log(level == GGML_LOG_LEVEL_ERROR, text);
    }
}

static void forward_abort(const char * text) { on_log(true, text); }

static bool forward_progress(float fraction, void * data) {
    (void) data;
    on_progress(fraction);
    return true;
}

// llama.cpp keeps embedding tables in host memory, which is scarce here. Lists those that the device can take.
static bool move_embeddings(FILE * file, ggml_backend_dev_t device, struct llama_model_tensor_buft_override * moved) {
    static const char * const patterns[][2] = {
        { "token_embd.weight", "^token_embd\\.weight$" },
        { "per_layer_token_embd.weight", "^per_layer_token_embd\\.weight$" },
    };
    struct ggml_context * tensors = NULL;
    struct gguf_context * header = gguf_init_from_file_ptr(file, (struct gguf_init_params) { .no_alloc = true, .ctx = &tensors });
    if (!header) {
        return false;
    }
    struct ggml_context * trial = ggml_init((struct ggml_init_params) { .mem_size = 4 * ggml_tensor_overhead(), .no_alloc = true });
    ggml_backend_buffer_type_t type = ggml_backend_dev_buffer_type(device);
    for (int i = 0; i < 2; i++) {
        struct ggml_tensor * table = ggml_get_tensor(tensors, patterns[i][0]);
        if (table && ggml_is_matrix(table) && ggml_nbytes(table) <= ggml_backend_buft_get_max_size(type) &&
            ggml_backend_dev_supports_op(device, ggml_get_rows(trial, table, ggml_new_tensor_1d(trial, GGML_TYPE_I32, 1)))) {
            *moved++ = (struct llama_model_tensor_buft_override) { patterns[i][1], type };
        }
    }
    ggml_free(trial);
    ggml_free(tensors);
    gguf_free(header);
    rewind(file);
    return true;
}

// Null if the engine has no device.
ggml_backend_dev_t EXPORT(open_device)(ggml_backend_reg_t (*engine_registry)(void)) {
    llama_log_set(forward_log, NULL);
    ggml_set_abort_callback(forward_abort);
    llama_backend_init();
    ggml_backend_reg_t registry = engine_registry();
    if (!registry || !ggml_backend_reg_dev_count(registry)) {
        return NULL;
    }
    ggml_backend_register(registry);
    return ggml_backend_reg_dev_get(registry, 0);
}

bool EXPORT(load_model)(ggml_backend_dev_t device, double size) {
    static char buffer[1 << 20];
    static ggml_backend_dev_t devices[2];
    static struct llama_model_tensor_buft_override moved[3];
    file_size = size;
    devices[0] = device;
    FILE * file = fopencookie(NULL, "rb", (cookie_io_functions_t) { .read = read_file, .seek = seek_file });
    // Each read is a round trip through the browser, and the header is read in tiny pieces.
    setvbuf(file, buffer, _IOFBF, sizeof(buffer));
    struct llama_model_params params = llama_model_default_params();
    params.devices = devices;
    params.tensor_buft_overrides = moved;
    params.n_gpu_layers = -1;
    params.load_mode = LLAMA_LOAD_MODE_NONE;
    params.lazy_mode = LLAMA_LAZY_MODE_OFF;
    params.progress_callback = forward_progress;
    model = move_embeddings(file, device, moved) ? llama_model_load_from_file_ptr(file, params) : NULL;
    fclose(file);
    return model;
}

// Returns how many tokens it holds, or 0.
uint32_t EXPORT(create_context)(uint32_t tokens, uint32_t batch_tokens) {
    const uint32_t trained = llama_model_n_ctx_train(model);
    struct llama_context_params params = llama_context_default_params();
    params.n_ctx = tokens < trained ? tokens : trained;
    params.n_batch = params.n_ubatch = batch_tokens;
    params.n_outputs_max = 1;
    params.n_threads = params.n_threads_batch = 1;
    context = llama_init_from_model(model, params);
    batch = context ? llama_batch_ext_init(context) : NULL;
    return batch ? llama_n_ctx(context) : 0;
}

static const struct llama_vocab * vocabulary(void) { return llama_model_get_vocab(model); }

// This and the next three return the size that they need, as snprintf does.
int EXPORT(describe_model)(char * text, int room) { return llama_model_desc(model, text, room); }

// `strings` holds a role and a content for each message, each ended by a zero. Negative if the template is unknown.
int EXPORT(format_chat)(const char * strings, int count, char * text, int room) {
    const char * chat_template = llama_model_chat_template(model, NULL);
    struct llama_chat_message messages[count];
    for (int i = 0; i < count; i++) {
        messages[i].role = strings;
        messages[i].content = strchr(strings, 0) + 1;
        strings = strchr(messages[i].content, 0) + 1;
    }
    return chat_template ? llama_chat_apply_template(chat_template, messages, count, true, text, room) : -1;
}

int EXPORT(tokenize)(const char * text, int size, llama_token * tokens, int room) {
    return sizeof(*tokens) * abs(llama_tokenize(vocabulary(), text, size, tokens, room / sizeof(*tokens), true, true));
}

int EXPORT(spell)(llama_token token, char * text, int room) {
    return abs(llama_token_to_piece(vocabulary(), token, text, room, 0, false));
}

// Drops the tokens from `position` on. A recurrent model may have to drop them all. Returns how many are left.
int EXPORT(rewind_to)(int position) {
    if (llama_memory_seq_rm(llama_get_memory(context), 0, position, -1)) {
        return position;
    }
    llama_memory_clear(llama_get_memory(context), true);
    return 0;
}

bool EXPORT(evaluate)(const llama_token * tokens, int count, llama_pos position) {
    llama_batch_ext_clear(batch);
    for (int i = 0; i < count; i++, position++) {
        const int32_t entry = llama_batch_ext_add_token(batch, 0, tokens[i]);
        llama_batch_ext_set_pos(batch, entry, &position);
        llama_batch_ext_set_output_logits(batch, entry, i + 1 == count);
    }
    const int32_t status = llama_process(context, LLAMA_PROCESS_TYPE_DECODE, batch);
    llama_synchronize(context);
    return status == 0;
}

void EXPORT(set_sampling)(float temperature, uint32_t seed) {
    llama_sampler_free(sampler);
    if (temperature == 0) {
        sampler = llama_sampler_init_greedy();
        return;
    }
    sampler = llama_sampler_chain_init(llama_sampler_chain_default_params());
    llama_sampler_chain_add(sampler, llama_sampler_init_top_k(40));
    llama_sampler_chain_add(sampler, llama_sampler_init_min_p(0.05f, 1));
    llama_sampler_chain_add(sampler, llama_sampler_init_temp(temperature));
    llama_sampler_chain_add(sampler, llama_sampler_init_dist(seed));
}

// Negative at the end of the reply.
llama_token EXPORT(sample)(void) {
    const llama_token token = llama_sampler_sample(sampler, context, -1);
    return llama_vocab_is_eog(vocabulary(), token) ? -1 : token;
}
