# Adds the WGPU backend to an unmodified project that vendors ggml:
#
#   cmake -S llama.cpp -B build -DCMAKE_PROJECT_ggml_INCLUDE=/path/to/cmake/ggml-wgpu.cmake
#
# CMake includes this file from ggml's project() call, before ggml has any target, so most of the
# work is deferred to the end of ggml's directory.

if(CMAKE_VERSION VERSION_LESS 3.19)
    message(FATAL_ERROR "ggml-wgpu needs CMake 3.19 or newer")
endif()

option(GGML_WGPU "ggml: use the WGPU backend" ON)

# ggml writes ggml-config.cmake from these variables before deferred calls run.
list(REMOVE_ITEM GGML_AVAILABLE_BACKENDS ggml-wgpu)
if(GGML_WGPU)
    list(APPEND GGML_AVAILABLE_BACKENDS ggml-wgpu)
endif()
set(GGML_AVAILABLE_BACKENDS "${GGML_AVAILABLE_BACKENDS}" CACHE INTERNAL "")
unset(GGML_AVAILABLE_BACKENDS)
set(GGML_WGPU_INTERFACE_LINK_LIBRARIES ${CMAKE_DL_LIBS} m pthread)

if(NOT GGML_WGPU)
    return()
endif()

include("${CMAKE_CURRENT_LIST_DIR}/cargo-library.cmake")

# ggml's registry is a fixed list, so take the place of a backend that this build leaves out.
function(ggml_wgpu_compile_in library)
    if(GGML_WEBGPU AND GGML_ET)
        message(FATAL_ERROR "ggml-wgpu needs a free registry slot: turn off GGML_WEBGPU or GGML_ET")
    elseif(GGML_WEBGPU)
        set(slot GGML_USE_ET ggml_backend_et_reg=ggml_backend_wgpu_reg)
    else()
        set(slot GGML_USE_WEBGPU ggml_backend_webgpu_reg=ggml_backend_wgpu_reg)
    endif()
    # One file only: hosts change their behaviour when they see the slot's macro.
    set_property(SOURCE "${ggml_SOURCE_DIR}/src/ggml-backend-reg.cpp" TARGET_DIRECTORY ggml
        APPEND PROPERTY COMPILE_DEFINITIONS ${slot})
    target_link_libraries(ggml PUBLIC ggml-wgpu)
    install(PROGRAMS "${library}" TYPE LIB)
endfunction()

# ggml scans for a fixed list of file names, so answer to one of a backend that desktops lack.
function(ggml_wgpu_offer_as_module library)
    set(scanned_name libggml-virtgpu-wgpu.so)
    get_filename_component(directory "${library}" DIRECTORY)
    get_filename_component(name "${library}" NAME)
    add_custom_command(TARGET ggml-wgpu-cargo POST_BUILD
        COMMAND "${CMAKE_COMMAND}" -E create_symlink "${name}" "${directory}/${scanned_name}"
        VERBATIM)
    add_dependencies(ggml ggml-wgpu-cargo)
    if(GGML_BACKEND_DIR)
        set(destination DESTINATION "${GGML_BACKEND_DIR}")
    else()
        set(destination TYPE BIN)
    endif()
    install(PROGRAMS "${library}" "${directory}/${scanned_name}" ${destination})
endfunction()

function(ggml_wgpu_attach)
    get_filename_component(crate_dir "${CMAKE_CURRENT_FUNCTION_LIST_DIR}" DIRECTORY)
    ggml_wgpu_add_cargo_library("${crate_dir}")
    get_target_property(library ggml-wgpu IMPORTED_LOCATION)
    if(GGML_BACKEND_DL)
        ggml_wgpu_offer_as_module("${library}")
    else()
        ggml_wgpu_compile_in("${library}")
    endif()
    install(FILES "${crate_dir}/include/ggml-wgpu.h" TYPE INCLUDE)
    message(STATUS "Including WGPU backend")
endfunction()

cmake_language(DEFER CALL ggml_wgpu_attach)
