# The smallest project that vendors ggml. Its program `host` knows nothing of the backend, which the shim adds.
cmake_minimum_required(VERSION 3.19)
project(host C CXX)

set(CMAKE_RUNTIME_OUTPUT_DIRECTORY "${CMAKE_BINARY_DIR}/bin")
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY "${CMAKE_BINARY_DIR}/bin")
add_subdirectory("${GGML_DIR}" ggml)
# The other way in, which FetchContent takes.
if(BACKEND_DIR)
    add_subdirectory("${BACKEND_DIR}" ggml-wgpu)
endif()

add_compile_options(-Wall -Wextra -Werror)
add_executable(host host.c)
target_link_libraries(host PRIVATE ggml)

foreach(name api drift)
    add_executable(${name} ${name}.c)
    target_link_libraries(${name} PRIVATE ggml ggml-wgpu::ggml-wgpu)
endforeach()
get_directory_property(major DIRECTORY "${GGML_DIR}" DEFINITION GGML_VERSION_MAJOR)
get_directory_property(minor DIRECTORY "${GGML_DIR}" DEFINITION GGML_VERSION_MINOR)
target_compile_definitions(drift PRIVATE "GGML_VERSION_NUMBER=(${major} * 10000 + ${minor} * 100)")
