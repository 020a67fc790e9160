# The smallest project that vendors ggml. It knows nothing of the backend, which the shim adds.
cmake_minimum_required(VERSION 3.19)
project(host C CXX)

set(CMAKE_RUNTIME_OUTPUT_DIRECTORY "${CMAKE_BINARY_DIR}/bin")
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY "${CMAKE_BINARY_DIR}/bin")
add_subdirectory("${GGML_DIR}" ggml)

add_executable(host host.c)
target_compile_options(host PRIVATE -Wall -Wextra -Werror)
target_link_libraries(host PRIVATE ggml)
