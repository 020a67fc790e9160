// Ends the process in ways that have crashed drivers. The input names one; the exit status is the result.

#include <cstdlib>
#include <thread>

#include "graph.h"
#include "harness.h"

namespace {

void compute(const std::function<void()> & while_in_use) {
    Graph graph(tested_device());
    graph.finish(ggml_sqr(graph.context(), graph.input(Floats{ 1, 2, 3 }, 1)));
    EXPECT(graph.values() == Floats({ 1, 4, 9 }), "wrong squares");
    while_in_use();
}

}  // namespace

void run_cases(const std::vector<std::string> & inputs) {
    const std::string & way = inputs.at(0);
    run_case(way, [&] {
        if (way == "freed") {
            compute([] {});
        } else if (way == "in-use") {
            compute([] { exit(0); });
        } else if (way == "from-a-thread") {
            std::thread([] { compute([] { exit(0); }); }).join();
        } else {
            EXPECT(way == "unloaded", "unknown way");
            compute([] {});
            ggml_backend_unload(ggml_backend_dev_backend_reg(tested_device()));
        }
    });
}
