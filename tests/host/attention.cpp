// Flash attention on scores as far apart as a trained model's. A kernel must then rescale its running
// sums, which the small random scores of test-backend-ops never make it do. And on caches whose hidden entries are NaN.

#include <algorithm>
#include <array>
#include <cmath>

#include "graph.h"
#include "harness.h"

namespace {

constexpr int64_t HEAD_SIZE = 64;
constexpr int64_t HEADS = 3;
constexpr int64_t KEYS = 512;

// What is added to the score of a key.
using Profile = float (*)(int64_t key);

Floats attend(ggml_backend_dev_t device, int64_t tokens, Profile profile) {
    Random random(1);
    // Keys hold the profile in their first value. Few queries see it, so a workgroup's threads diverge.
    Floats queries = random_floats(random, HEAD_SIZE * tokens * HEADS);
    for (int64_t query = 0; query < tokens * HEADS; query++) {
        queries[query * HEAD_SIZE] = query % 13 == 0 ? 8 : 0;
    }
    Floats keys = random_floats(random, HEAD_SIZE * KEYS);
    for (int64_t key = 0; key < KEYS; key++) {
        keys[key * HEAD_SIZE] = profile(key);
    }

    Arena cache;
    ggml_tensor * k = ggml_new_tensor_2d(cache.context.get(), GGML_TYPE_F16, HEAD_SIZE, KEYS);
    ggml_tensor * v = ggml_dup_tensor(cache.context.get(), k);
    cache.allocate(device);
    write_all(k, encode(k->type, keys));
    write_all(v, encode(v->type, random_floats(random, HEAD_SIZE * KEYS)));

    Graph graph(device);
    ggml_tensor * q = ggml_reshape_3d(graph.context(), graph.input(queries, tokens * HEADS), HEAD_SIZE, tokens, HEADS);
    graph.finish(ggml_flash_attn_ext(graph.context(), q, k, v, nullptr, 1.0f / 8, 0, 0));
    return graph.values();
}

// The first token sees no key, and no token sees every third key, which is NaN.
Floats attend_masked(ggml_backend_dev_t device, int64_t head_size, int64_t tokens, int64_t heads) {
    // Enough for a large GPU to take its path for prompts.
    constexpr int64_t keys = 2503;
    Random random(2);
    Floats entries = random_floats(random, head_size * keys), hiding(keys * tokens);
    for (int64_t key = 0; key < keys; key++) {
        std::fill_n(&entries[key * head_size], key % 3 == 1 ? head_size : 0, device == cpu_device() ? 0 : NAN);
        for (int64_t token = 0; token < tokens; token++) {
            hiding[token * keys + key] = token == 0 || key % 3 == 1 ? -INFINITY : 0;
        }
    }
    Arena arena;
    ggml_tensor * cache = ggml_new_tensor_2d(arena.context.get(), GGML_TYPE_F16, head_size, keys);
    ggml_tensor * mask = ggml_new_tensor_2d(arena.context.get(), GGML_TYPE_F16, keys, tokens);
    arena.allocate(device);
    write_all(cache, encode(cache->type, entries));
    write_all(mask, encode(mask->type, hiding));

    Graph graph(device);
    ggml_tensor * q = graph.input(random_floats(random, head_size * tokens * heads), tokens * heads);
    q = ggml_reshape_3d(graph.context(), q, head_size, tokens, heads);
    graph.finish(ggml_flash_attn_ext(graph.context(), q, cache, cache, mask, 1.0f / 8, 0, 0));
    return graph.values();
}

}  // namespace

void run_cases(const std::vector<std::string> &) {
    const std::pair<const char *, Profile> profiles[] = {
        { "rising scores", [](int64_t key) { return key / 4.0f; } },
        { "falling scores", [](int64_t key) { return key / -4.0f; } },
        { "one late peak", [](int64_t key) { return key == KEYS - 70 ? 8.0f : 0.0f; } },
        { "very low scores", [](int64_t) { return -200.0f; } },
    };
    for (const int64_t tokens : { 1, 4, 64 }) {
        for (const auto & profile : profiles) {
            run_case(text(tokens, " tokens: ", profile.first), [&] {
                expect_close(attend(tested_device(), tokens, profile.second),
                             attend(cpu_device(), tokens, profile.second), PRODUCT_ERROR_LIMIT, "against the CPU");
            });
        }
    }
    for (const auto & shape : { std::array<int64_t, 3>{ 64, 33, 3 }, { 320, 33, 3 }, { 320, 2, 32 } }) {
        const auto [head_size, tokens, heads] = shape;
        run_case(text(tokens, " tokens, ", heads, " heads of ", head_size, ": hidden keys"), [&] {
            expect_close(attend_masked(tested_device(), shape[0], shape[1], shape[2]),
                         attend_masked(cpu_device(), shape[0], shape[1], shape[2]), PRODUCT_ERROR_LIMIT, "against the CPU");
        });
    }
}
