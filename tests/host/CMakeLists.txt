# Tests that reach the backend as a host does, through the public APIs of ggml and llama.cpp.

find_package(Threads REQUIRED)
set(CMAKE_CXX_STANDARD 17)
add_compile_options(-Wall -Wextra -Werror)

add_library(wgpu-test-support STATIC support/graph.cpp support/harness.cpp support/model.cpp support/tensors.cpp)
target_include_directories(wgpu-test-support PUBLIC support)
target_link_libraries(wgpu-test-support PUBLIC ggml llama Threads::Threads)

add_custom_target(wgpu-host-tests)
foreach(name transfers repacked-weights overflow attention formats rare-ops recurrent-edges synthetic-models real-model)
    add_executable(test-wgpu-${name} ${name}.cpp)
    target_link_libraries(test-wgpu-${name} PRIVATE wgpu-test-support)
    add_dependencies(wgpu-host-tests test-wgpu-${name})
endforeach()

add_executable(test-wgpu-other-version other-version.c)
target_link_libraries(test-wgpu-other-version PRIVATE ggml)
set_target_properties(test-wgpu-other-version PROPERTIES ENABLE_EXPORTS ON)
add_dependencies(wgpu-host-tests test-wgpu-other-version)
