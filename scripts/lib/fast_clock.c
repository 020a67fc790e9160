// test-backend-ops times each case for a second, which makes half an hour. Preloaded, this makes its clock run
// SPEEDUP times as fast, and bench_ops.py divides the times again.
#define _POSIX_C_SOURCE 200809L

#include <stdint.h>
#include <stdlib.h>
#include <time.h>

int64_t ggml_time_us(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (now.tv_sec * INT64_C(1000000) + now.tv_nsec / 1000) * atoi(getenv("SPEEDUP"));
}
