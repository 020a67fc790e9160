# Three programs that use the backend. This folder builds wherever it is copied, in either of two ways:
#
#   cmake -S examples -B build -DCMAKE_PREFIX_PATH=/path/to/unpacked/archive
#   cmake -S examples -B build -DGGML_WGPU_GIT_URL=URL [-DGGML_WGPU_GIT_TAG=REVISION]
cmake_minimum_required(VERSION 3.19)
project(ggml-wgpu-examples C CXX)

set(CMAKE_C_STANDARD 11)
set(CMAKE_CXX_STANDARD 17)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY "${CMAKE_BINARY_DIR}/bin")

set(GGML_WGPU_GIT_URL "" CACHE STRING "ggml-wgpu's repository; empty to use an installed package")
set(GGML_WGPU_GIT_TAG main CACHE STRING "the revision to fetch")
if(GGML_WGPU_GIT_URL)
    include(FetchContent)
    FetchContent_Declare(ggml-wgpu GIT_REPOSITORY "${GGML_WGPU_GIT_URL}" GIT_TAG "${GGML_WGPU_GIT_TAG}")
    FetchContent_MakeAvailable(ggml-wgpu)
else()
    find_package(ggml-wgpu 0.1 REQUIRED)
    find_package(llama REQUIRED)
endif()

if(NOT MSVC)
    add_compile_options(-Wall -Wextra -Werror)
endif()

add_executable(graph graph.c)
target_link_libraries(graph PRIVATE ggml-wgpu::ggml-wgpu)

add_executable(generate generate.cpp)
target_link_libraries(generate PRIVATE llama ggml-wgpu::ggml-wgpu)

find_package(PNG)
if(PNG_FOUND)
    add_executable(filter filter.c)
    target_link_libraries(filter PRIVATE ggml-wgpu::ggml-wgpu PNG::PNG $<$<NOT:$<BOOL:${MSVC}>>:m>)
else()
    message(STATUS "Leaving out the image filter, which needs libpng")
endif()
