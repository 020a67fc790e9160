# Adds the WGPU backend to an unmodified project that vendors ggml:
#
#   cmake -S llama.cpp -B build -DCMAKE_PROJECT_ggml_INCLUDE=/path/to/cmake/ggml-wgpu.cmake
#
# CMake includes this file from ggml's project() call, before ggml has any target, so the work is
# deferred to the end of ggml's directory.

include("${CMAKE_CURRENT_LIST_DIR}/attach.cmake")

# ggml writes ggml-config.cmake from this variable before deferred calls run.
list(REMOVE_ITEM GGML_AVAILABLE_BACKENDS ggml-wgpu)
if(GGML_WGPU)
    list(APPEND GGML_AVAILABLE_BACKENDS ggml-wgpu)
    cmake_language(DEFER CALL ggml_wgpu_attach)
endif()
set(GGML_AVAILABLE_BACKENDS "${GGML_AVAILABLE_BACKENDS}" CACHE INTERNAL "")
unset(GGML_AVAILABLE_BACKENDS)
