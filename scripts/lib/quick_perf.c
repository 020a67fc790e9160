// Preloaded into `test-backend-ops perf`, which otherwise takes hours: it quantises billions of values, and then times
// each case for a second. Both backends get the same treatment.
#define _GNU_SOURCE

#include <dlfcn.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "ggml-backend.h"

// The program's clock counts a microsecond as a second, so one call ends its loop. bench_ops.py scales the times back.
static const int64_t CLOCK_SCALE = 1000000;
// A graph runs for at least the first, and RUNS times unless that takes more than the second.
static const int64_t LEAST_US = 10000, ENOUGH_US = 100000;
static const int RUNS = 3;
// A process's first graph runs this much longer, as the card is slow while it wakes and other processes start.
static const int64_t WAKING_US = 300000;
// How often a graph repeats its op, at most.
static const int REPEATS = 256;
static const int64_t SAMPLE_VALUES = 8192;
// Too short to disturb another process, and too many to wait for a turn each.
static const size_t SMALL_UPLOAD = 4 << 20;

#define UPSTREAM(name) ((__typeof__(&name))dlsym(RTLD_NEXT, #name))

static int64_t scaled_clock;
// The program reads its clock only before and after a timed graph.
static bool timing;

int64_t ggml_time_us(void) {
    timing = !timing;
    return scaled_clock;
}

static int64_t now_us(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * INT64_C(1000000) + now.tv_nsec / 1000;
}

// Every process goes through all cases, and runs those that it is the first to reach.
bool ggml_backend_supports_op(ggml_backend_t backend, const struct ggml_tensor * op) {
    static int cases;
    char claim[4096];
    snprintf(claim, sizeof(claim), "%s/%d", getenv("QUICK_PERF_CLAIMS"), cases++);
    return mkdir(claim, 0700) == 0 && UPSTREAM(ggml_backend_supports_op)(backend, op);
}

// Processes make their values side by side, but take turns on the device. Closing the file ends the turn.
static int take_turn(void) {
    const int turn = open(getenv("QUICK_PERF_LOCK"), O_RDONLY);
    GGML_ASSERT(flock(turn, LOCK_EX) == 0);
    return turn;
}

void ggml_backend_tensor_set(struct ggml_tensor * tensor, const void * data, size_t offset, size_t size) {
    const int turn = size > SMALL_UPLOAD ? take_turn() : -1;
    UPSTREAM(ggml_backend_tensor_set)(tensor, data, offset, size);
    close(turn);
}

// The program fills the room that is left with its op.
int ggml_graph_size(struct ggml_cgraph * graph) {
    return ggml_graph_n_nodes(graph) + REPEATS - 1;
}

// A timed graph counts as its quickest run.
enum ggml_status ggml_backend_graph_compute(ggml_backend_t backend, struct ggml_cgraph * graph) {
    __auto_type compute = UPSTREAM(ggml_backend_graph_compute);
    if (!timing) {
        return compute(backend, graph);
    }
    const int turn = take_turn();
    enum ggml_status status = GGML_STATUS_SUCCESS;
    int64_t quickest = INT32_MAX, total = scaled_clock ? 0 : -WAKING_US;
    for (int run = 0; status == GGML_STATUS_SUCCESS && total < (run < RUNS ? ENOUGH_US : LEAST_US); run++) {
        const int64_t began = now_us();
        status = compute(backend, graph);
        const int64_t took = now_us() - began;
        quickest = took < quickest ? took : quickest;
        total += took;
    }
    close(turn);
    scaled_clock += (quickest + 1) * CLOCK_SCALE;
    return status;
}

// The values are random anyway, so the first few rows are repeated.
size_t ggml_quantize_chunk(enum ggml_type type, const float * values, void * rows, int64_t start, int64_t count,
                           int64_t width, const float * importance) {
    const int64_t sample_rows = (SAMPLE_VALUES + width - 1) / width;
    const size_t row_bytes = ggml_row_size(type, width), bytes = count * row_bytes;
    char * first = (char *)rows + start / width * row_bytes;
    size_t done = UPSTREAM(ggml_quantize_chunk)(type, values, rows, start, count < sample_rows ? count : sample_rows, width, importance);
    for (; done < bytes; done *= 2) {
        memcpy(first + done, first, done < bytes - done ? done : bytes - done);
    }
    return bytes;
}
