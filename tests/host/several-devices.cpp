// A model shared out among devices gives the logits of one device.
//
// The inputs are a dense model, an expert model and, for the RPC case, the addresses of servers.

#include <cstdlib>
#include <regex>

#include "harness.h"
#include "model.h"

namespace {

// Any machine has this, and a user's own choice stands.
[[maybe_unused]] const int SETTINGS = setenv("GGML_WGPU_DEVICES", "0,0", false);

using Devices = std::vector<ggml_backend_dev_t>;

// The prompt takes several micro-batches, which is what a pipeline overlaps.
Floats logits(const Model & model, Placement * placement = nullptr) {
    Sequence sequence(model, { GGML_TYPE_F16, true, 32 }, placement);
    Floats all = sequence.append(random_tokens(model, 160), 160);
    const Floats generated = sequence.append(random_tokens(model, 6), 1);
    all.insert(all.end(), generated.begin(), generated.end());
    return all;
}

// Returns where the ops ran.
Placement compare(const std::string & path, const Devices & devices,
                  const std::function<void(llama_model_params &)> & adjust = {}) {
    const Model shared(path, devices, adjust);
    expect_close(logits(shared), logits(Model(path, tested_device())), FLOAT_ERROR_LIMIT, "the logits");
    // Watching makes the scheduler wait after each part, so it gets a run of its own.
    Placement placement;
    logits(shared, &placement);
    return placement;
}

Devices both() {
    return { device_named("WGPU0"), device_named("WGPU1") };
}

// llama.cpp uses one of the devices that share an id, which is how it knows a card that CUDA lists too.
void identities() {
    ggml_backend_dev_props first, second;
    ggml_backend_dev_get_props(device_named("WGPU0"), &first);
    ggml_backend_dev_get_props(device_named("WGPU1"), &second);
    const std::string id = first.device_id ? first.device_id : "";
    const bool is_software = std::string(first.description).find("llvmpipe") != std::string::npos;
    EXPECT(is_software || std::regex_match(id, std::regex("[0-9a-f]{4}(:[0-9a-f]{2}){2}\\.[0-7]")), "the id is ", id);
    EXPECT(!second.device_id || second.device_id != id, "both have the id ", id);
}

void by_layers(const std::string & path) {
    static const float shares[16] = { 1, 2 };
    compare(path, both(), [](llama_model_params & params) { params.tensor_split = shares; })
        .expect_only({ "WGPU0", "WGPU1" });
    EXPECT(was_logged("pipeline parallelism enabled"), "the devices took turns");
}

void by_tensors(const std::string & path) {
    compare(path, both(), [](llama_model_params & params) { params.split_mode = LLAMA_SPLIT_MODE_TENSOR; })
        .expect_only({ "Meta()" });
}

void some_layers(const std::string & path) {
    compare(path, { tested_device() }, [](llama_model_params & params) { params.n_gpu_layers = 2; })
        .expect_only({ "CPU", "WGPU0" });
}

void experts_on_the_host(const std::string & path) {
    const llama_model_tensor_buft_override overrides[] = { { "_exps", ggml_backend_dev_buffer_type(cpu_device()) }, {} };
    Placement placement =
        compare(path, { tested_device() }, [&](llama_model_params & params) { params.tensor_buft_overrides = overrides; });
    placement.expect_only({ "CPU", "WGPU0" });
    EXPECT(placement.ops["CPU"].count("MUL_MAT_ID(blk.0.ffn_up_exps.weight)"), "the host did not generate");
    EXPECT(placement.ops["WGPU0"].count("MUL_MAT_ID(WGPU0#blk.0.ffn_up_exps.weight#0)"), "the prompt was not offloaded");
}

void over_rpc(const std::string & path, const std::vector<std::string> & addresses) {
    ggml_backend_reg_t rpc = ggml_backend_reg_by_name("RPC");
    EXPECT(rpc, "ggml has no RPC backend");
    const auto add_server = reinterpret_cast<ggml_backend_reg_t (*)(const char *)>(
        ggml_backend_reg_get_proc_address(rpc, "ggml_backend_rpc_add_server"));
    Devices devices;
    std::set<std::string> buffer_types;
    for (const std::string & address : addresses) {
        ggml_backend_reg_t server = add_server(address.c_str());
        EXPECT(server, "no server at ", address);
        devices.push_back(ggml_backend_reg_dev_get(server, 0));
        buffer_types.insert(ggml_backend_buft_name(ggml_backend_dev_buffer_type(devices.back())));
    }
    static const float shares[16] = { 1, 2 };
    compare(path, devices, [](llama_model_params & params) { params.tensor_split = shares; }).expect_only(buffer_types);
}

}  // namespace

void run_cases(const std::vector<std::string> & inputs) {
    const std::string &dense = inputs.at(0), &experts = inputs.at(1);
    run_case("identities", identities);
    run_case("split by layers", [&] { by_layers(dense); });
    run_case("split by tensors", [&] { by_tensors(dense); });
    run_case("some layers on the host", [&] { some_layers(dense); });
    run_case("experts on the host", [&] { experts_on_the_host(experts); });
    if (inputs.size() > 2) {
        run_case("RPC servers", [&] { over_rpc(dense, { inputs.begin() + 2, inputs.end() }); });
    }
}
