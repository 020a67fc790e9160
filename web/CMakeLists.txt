# llama.cpp, the glue and host.c as one WebAssembly module. scripts/web.sh builds it with emscripten.
cmake_minimum_required(VERSION 3.19)
project(ggml-wgpu-web C CXX)

set(ENGINE_BYTES "" CACHE STRING "memory, from address 0, that is left to the engine's stack and constants")

include(../cmake/pinned-llama.cmake)
ggml_wgpu_fetch_pinned_llama(llama_dir)
# The engine shares this module's pointers, and has 32-bit ones.
set(LLAMA_WASM_MEM64 OFF CACHE BOOL "")
set(GGML_OPENMP OFF CACHE BOOL "")
add_compile_options(-fwasm-exceptions -msimd128)
add_subdirectory("${llama_dir}" llama.cpp EXCLUDE_FROM_ALL)
get_directory_property(ggml_version DIRECTORY "${llama_dir}/ggml" DEFINITION GGML_VERSION)

file(GLOB glue CONFIGURE_DEPENDS ../ggml-glue/*.c)
list(FILTER glue EXCLUDE REGEX "/api.c$")
add_executable(host host.c ${glue})
target_include_directories(host SYSTEM PRIVATE "${llama_dir}/ggml/src" "${llama_dir}/ggml/include")
target_compile_definitions(host PRIVATE GGML_WGPU_BUILT_FOR="${ggml_version}")
target_compile_options(host PRIVATE -Wall -Wextra -Werror)
target_link_libraries(host PRIVATE llama)
set_target_properties(host PROPERTIES LINKER_LANGUAGE CXX)

# What the engine and session.ts import.
set(exports malloc memalign free ggml_wgpu_glue_registry ggml_wgpu_glue_log ggml_wgpu_glue_codebook)
list(TRANSFORM exports PREPEND _)
list(JOIN exports , exports)
# emscripten wants a definition of each import, though session.ts supplies the real ones.
file(CONFIGURE OUTPUT imports.js CONTENT "addToLibrary({ read_model() {}, on_progress() {}, on_log() {} });")
target_link_options(host PRIVATE
    # A higher level would run wasm-opt, which takes this module for the only one that fills the table.
    -O1 -Wno-version-check
    --js-library=${CMAKE_CURRENT_BINARY_DIR}/imports.js
    --no-entry -fwasm-exceptions -sEXPORTED_FUNCTIONS=${exports}
    -sGLOBAL_BASE=${ENGINE_BYTES} -sTABLE_BASE=16384
    -sSTACK_SIZE=2MB -sALLOW_MEMORY_GROWTH -sMAXIMUM_MEMORY=4GB
    -sEXPORT_ES6 -sENVIRONMENT=worker -sFILESYSTEM=0 -sDYNAMIC_EXECUTION=0 -sINCOMING_MODULE_JS_API=instantiateWasm)
