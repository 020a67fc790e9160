// Stands between wgpu and the Vulkan loader, to make the driver fail and to count what it holds.
// A program that uses this must export its symbols.

#pragma once

#include <atomic>

struct Driver {
    std::atomic<bool> lost_in_submits;
    std::atomic<bool> lost_in_waits;
    std::atomic<bool> out_of_memory;
    std::atomic<bool> cannot_compile;
    std::atomic<bool> compiles_slowly;

    std::atomic<int> live_allocations;
    std::atomic<int> live_buffers;
};

extern Driver driver;
