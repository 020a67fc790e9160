# Builds llama.cpp with the WGPU backend into bin/. See docs/building.md.
cmake_minimum_required(VERSION 3.19)
project(ggml-wgpu C CXX)

set(GGML_WGPU_LLAMA_DIR "" CACHE PATH "ggml-wgpu: llama.cpp tree to build; empty for the pinned one")
option(GGML_WGPU_BUILD_TESTS "ggml-wgpu: build the programs in tests/host" OFF)

# llama.cpp leaves these out when it is not the top project.
option(LLAMA_BUILD_COMMON "llama: build the common library" ON)
option(LLAMA_BUILD_TOOLS "llama: build tools" ON)
option(LLAMA_BUILD_SERVER "llama: build the server" ON)
option(LLAMA_BUILD_TESTS "llama: build tests" ON)
option(LLAMA_TOOLS_INSTALL "llama: install tools" ON)
# The build needs no network, and bin/ works wherever it is copied.
option(LLAMA_USE_PREBUILT_UI "llama: download the server's web page" OFF)
option(LLAMA_OPENSSL "llama: use OpenSSL for HTTPS" OFF)
set(CMAKE_BUILD_RPATH_USE_ORIGIN ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY "${CMAKE_BINARY_DIR}/bin")

set(llama_dir "${GGML_WGPU_LLAMA_DIR}")
if(NOT llama_dir)
    include(cmake/pinned-llama.cmake)
    ggml_wgpu_fetch_pinned_llama(llama_dir)
elseif(NOT EXISTS "${llama_dir}/include/llama.h")
    message(FATAL_ERROR "GGML_WGPU_LLAMA_DIR is not a llama.cpp tree: ${llama_dir}")
endif()

set(CMAKE_PROJECT_ggml_INCLUDE "${PROJECT_SOURCE_DIR}/cmake/ggml-wgpu.cmake")
add_subdirectory("${llama_dir}" llama.cpp)

if(GGML_WGPU_BUILD_TESTS)
    add_subdirectory(tests/host)
endif()
