// The entry points that test-fusion uses.

#pragma once

#include <numeric>

#include "harness.h"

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
