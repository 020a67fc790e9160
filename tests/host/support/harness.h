// Runs the cases of a test program.
//
// usage: PROGRAM [--device NAME] [--only TEXT] [--full] [INPUT]...
//
// --device tries the cases on another backend; --only picks those whose name holds TEXT; --full adds cases whose
// kernels take a software adapter long to compile.

#pragma once

#include <functional>
#include <sstream>
#include <stdexcept>
#include <string>
#include <vector>

#include "ggml-cpp.h"

// The CPU backend's threads spin, which starves a software adapter and tests that run alongside.
constexpr int CPU_THREADS = 1;

// Each program defines this, and calls run_case from it.
void run_cases(const std::vector<std::string> & inputs);

// The case fails if `body` throws.
void run_case(const std::string & name, const std::function<void()> & body);

// Runs `body` on `count` threads at once, and rethrows a failure.
void on_threads(int count, const std::function<void(int)> & body);

bool is_full_run();

// Whether a message of this case holds `part`.
bool was_logged(const std::string & part);

ggml_backend_dev_t device_named(const std::string & name);
ggml_backend_dev_t tested_device();
ggml_backend_dev_t cpu_device();
ggml_backend_ptr new_backend(ggml_backend_dev_t device);

template <typename... Parts> std::string text(const Parts &... parts) {
    std::ostringstream out;
    (out << ... << parts);
    return out.str();
}

#define EXPECT(condition, ...)                                                   \
    do {                                                                         \
        if (!(condition)) {                                                      \
            throw std::runtime_error(text(__VA_ARGS__, " (" #condition ")"));    \
        }                                                                        \
    } while (false)
