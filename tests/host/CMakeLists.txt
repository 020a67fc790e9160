# Tests that reach the backend as a host does, through the public APIs of ggml and llama.cpp.

find_package(Threads REQUIRED)
set(CMAKE_CXX_STANDARD 17)
add_compile_options(-Wall -Wextra -Werror)

add_library(wgpu-test-support STATIC support/graph.cpp support/harness.cpp support/model.cpp support/tensors.cpp)
target_include_directories(wgpu-test-support PUBLIC support)
target_link_libraries(wgpu-test-support PUBLIC ggml llama Threads::Threads)

add_custom_target(wgpu-host-tests)
foreach(name transfers repacked-weights overflow attention formats rare-ops recurrent-edges synthetic-models real-model
        large-tensors subgroups random-graphs buffer-lifetimes several-devices faults leaks exit)
    add_executable(test-wgpu-${name} ${name}.cpp)
    target_link_libraries(test-wgpu-${name} PRIVATE wgpu-test-support)
    add_dependencies(wgpu-host-tests test-wgpu-${name})
endforeach()

add_library(wgpu-test-driver OBJECT support/driver.cpp)
foreach(name faults leaks)
    target_link_libraries(test-wgpu-${name} PRIVATE wgpu-test-driver ${CMAKE_DL_LIBS})
    set_target_properties(test-wgpu-${name} PROPERTIES ENABLE_EXPORTS ON)
endforeach()

foreach(name test-fusion test-llama-archs)
    target_sources(${name} PRIVATE support/flush-log.cpp)
endforeach()

add_executable(test-wgpu-other-version other-version.c)
target_link_libraries(test-wgpu-other-version PRIVATE ggml)
set_target_properties(test-wgpu-other-version PROPERTIES ENABLE_EXPORTS ON)
add_dependencies(wgpu-host-tests test-wgpu-other-version)

# The backend again, with AddressSanitizer in its glue.
get_target_property(glue ggml-wgpu-glue SOURCES)
add_library(ggml-wgpu-sanitised MODULE ${glue})
target_include_directories(ggml-wgpu-sanitised SYSTEM PRIVATE $<TARGET_PROPERTY:ggml-wgpu-glue,INCLUDE_DIRECTORIES>)
target_compile_definitions(ggml-wgpu-sanitised PRIVATE $<TARGET_PROPERTY:ggml-wgpu-glue,COMPILE_DEFINITIONS>)
target_compile_options(ggml-wgpu-sanitised PRIVATE -fsanitize=address -g)
target_link_options(ggml-wgpu-sanitised PRIVATE -fsanitize=address LINKER:--undefined=ggml_backend_init,--gc-sections,-z,nodelete)
target_link_libraries(ggml-wgpu-sanitised PRIVATE ggml-base "${ggml_BINARY_DIR}/wgpu/libggml_wgpu.a" m)
set_target_properties(ggml-wgpu-sanitised PROPERTIES LIBRARY_OUTPUT_DIRECTORY sanitised)
add_dependencies(ggml-wgpu-sanitised ggml-wgpu)
add_dependencies(wgpu-host-tests ggml-wgpu-sanitised)
