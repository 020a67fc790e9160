#include "harness.h"

#include <cstdio>
#include <cstring>
#include <future>
#include <mutex>

#include "llama.h"

namespace {

std::string device_name = "WGPU0";
std::string name_filter;
bool full_run = false;
int passed = 0;
int failed = 0;
std::mutex log_lock;
std::string case_log;

void log_problems(ggml_log_level level, const char * message, void *) {
    const std::lock_guard guard(log_lock);
    // The capacity is fixed, so that the log is never taken for a leak.
    case_log.append(message, std::min(strlen(message), case_log.capacity() - case_log.size()));
    const bool ours = std::string(message).find("ggml-wgpu") != std::string::npos;
    if (level == GGML_LOG_LEVEL_ERROR || (level == GGML_LOG_LEVEL_WARN && ours)) {
        fputs(message, stderr);
    }
}

}  // namespace

void run_case(const std::string & name, const std::function<void()> & body) {
    if (name.find(name_filter) == std::string::npos) {
        return;
    }
    printf("%s\n", name.c_str());
    case_log.clear();
    try {
        body();
        passed++;
    } catch (const std::exception & error) {
        printf("    FAILED: %s\n", error.what());
        failed++;
    }
}

void on_threads(int count, const std::function<void(int)> & body) {
    std::vector<std::future<void>> threads;
    for (int thread = 0; thread < count; thread++) {
        threads.push_back(std::async(std::launch::async, body, thread));
    }
    for (auto & thread : threads) {
        thread.get();
    }
}

bool is_full_run() {
    return full_run;
}

bool was_logged(const std::string & part) {
    const std::lock_guard guard(log_lock);
    return case_log.find(part) != std::string::npos;
}

ggml_backend_dev_t device_named(const std::string & name) {
    ggml_backend_dev_t device = ggml_backend_dev_by_name(name.c_str());
    EXPECT(device, "there is no device ", name);
    return device;
}

ggml_backend_dev_t tested_device() {
    return ggml_backend_dev_by_name(device_name.c_str());
}

ggml_backend_dev_t cpu_device() {
    return ggml_backend_dev_by_type(GGML_BACKEND_DEVICE_TYPE_CPU);
}

ggml_backend_ptr new_backend(ggml_backend_dev_t device) {
    ggml_backend_ptr backend(ggml_backend_dev_init(device, nullptr));
    EXPECT(backend, "no backend for ", ggml_backend_dev_name(device));
    ggml_backend_reg_t registry = ggml_backend_dev_backend_reg(device);
    if (void * set_threads = ggml_backend_reg_get_proc_address(registry, "ggml_backend_set_n_threads")) {
        reinterpret_cast<ggml_backend_set_n_threads_t>(set_threads)(backend.get(), CPU_THREADS);
    }
    return backend;
}

int main(int argc, char ** argv) {
    std::vector<std::string> inputs;
    for (int i = 1; i < argc; i++) {
        const std::string word = argv[i];
        if (word == "--device" && i + 1 < argc) {
            device_name = argv[++i];
        } else if (word == "--only" && i + 1 < argc) {
            name_filter = argv[++i];
        } else if (word == "--full") {
            full_run = true;
        } else {
            inputs.push_back(word);
        }
    }

    // A crash should leave the name of its case behind.
    setvbuf(stdout, nullptr, _IOLBF, 0);
    case_log.reserve(1 << 20);
    llama_log_set(log_problems, nullptr);
    ggml_backend_load_all();
    if (!tested_device()) {
        fprintf(stderr, "there is no device %s\n", device_name.c_str());
        return 1;
    }
    run_cases(inputs);
    printf("%d cases passed, %d failed\n", passed, failed);
    return failed > 0 || passed == 0;
}
