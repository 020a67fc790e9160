// Neither loading a model again and again nor generating for long leaves anything behind. The input is a model.

#include <malloc.h>

#include <algorithm>
#include <cstdio>

#include "driver.h"
#include "harness.h"
#include "model.h"

namespace {

// Pools grow in rare steps and tables in a saw's teeth. Only a leak grows in most rounds, and never gives any back.
template <typename T> bool leaks(const std::vector<T> & held, T noise) {
    const size_t quarter = held.size() / 4;
    size_t growing = 0;
    for (size_t i = quarter; i < held.size(); i++) {
        growing += held[i] > held[i - 4] + noise;
    }
    const T early = *std::max_element(held.begin() + quarter, held.begin() + 2 * quarter);
    return 2 * growing > held.size() - quarter && *std::min_element(held.end() - quarter, held.end()) > early;
}

void expect_level(int rounds, const std::function<void()> & round) {
    std::vector<size_t> heap(rounds);
    std::vector<int> allocations(rounds), buffers(rounds);
    for (int i = 0; i < rounds; i++) {
        round();
        const struct mallinfo2 now = mallinfo2();
        heap[i] = now.uordblks + now.hblkhd;
        allocations[i] = driver.live_allocations;
        buffers[i] = driver.live_buffers;
    }
    printf("    %zu bytes of heap after a quarter of the rounds, and %zu at the end\n", heap[rounds / 4], heap.back());
    EXPECT(buffers.back() > 0, "the driver was not watched");
    EXPECT(!leaks(allocations, 0) && !leaks(buffers, 0), "device memory grows");
    // malloc counts its caches of small free blocks as used.
    EXPECT(!leaks<size_t>(heap, 1024), "host memory grows");
}

}  // namespace

void run_cases(const std::vector<std::string> & inputs) {
    run_case("loading and freeing a model", [&] {
        expect_level(50, [&] {
            const Model model(inputs.at(0), tested_device());
            Sequence sequence(model);
            sequence.append(random_tokens(model, 20), 20);
            sequence.append(random_tokens(model, 3), 1);
        });
    });
    // The first quarter fills the backend's store of plans.
    run_case("prompts of many lengths", [&] {
        const Model model(inputs.at(0), tested_device());
        Sequence sequence(model);
        const Bytes empty = sequence.save();
        expect_level(300, [&] {
            sequence.restore(empty);
            for (const size_t tokens : { 9, 1, 1, 2, 3 }) {
                sequence.append(random_tokens(model, tokens), tokens);
            }
        });
    });
}
