# Builds the backend for a ggml whose targets exist, and makes that ggml find it.

if(CMAKE_VERSION VERSION_LESS 3.19)
    message(FATAL_ERROR "ggml-wgpu needs CMake 3.19 or newer")
endif()
# Functions keep these policies, whatever the host's are.
cmake_policy(PUSH)
cmake_policy(VERSION 3.19)

option(GGML_WGPU "ggml: use the WGPU backend" ON)

foreach(part engine ggml-versions libraries package)
    include("${CMAKE_CURRENT_LIST_DIR}/${part}.cmake")
endforeach()

# ggml's registry is a fixed list, so take the place of a backend that this build leaves out.
function(ggml_wgpu_compile_in)
    if(NOT GGML_WEBGPU)
        set(slot GGML_USE_WEBGPU ggml_backend_webgpu_reg=ggml_backend_wgpu_reg)
    elseif(NOT GGML_ET AND EXISTS "${ggml_SOURCE_DIR}/include/ggml-et.h")
        set(slot GGML_USE_ET ggml_backend_et_reg=ggml_backend_wgpu_reg)
    else()
        message(FATAL_ERROR "ggml-wgpu needs a free place in ggml's registry: turn off GGML_WEBGPU")
    endif()
    # One file only: hosts change their behaviour when they see the slot's macro.
    set_property(SOURCE "${ggml_SOURCE_DIR}/src/ggml-backend-reg.cpp" TARGET_DIRECTORY ggml
        APPEND PROPERTY COMPILE_DEFINITIONS ${slot})
    target_link_libraries(ggml PUBLIC ggml-wgpu)
endfunction()

# ggml scans for a fixed list of file names, so answer to one of a backend that desktops lack.
function(ggml_wgpu_offer_as_module)
    add_dependencies(ggml ggml-wgpu)
    if(WIN32)
        set_target_properties(ggml-wgpu PROPERTIES RUNTIME_OUTPUT_NAME ggml-virtgpu-wgpu)
        if(GGML_BACKEND_DIR)
            install(FILES $<TARGET_FILE:ggml-wgpu> DESTINATION "${GGML_BACKEND_DIR}")
        endif()
        return()
    endif()

    # A link, so that a program that also calls the library loads it only once. ggml scans for .so on macOS too.
    set(link libggml-virtgpu-wgpu.so)
    set(name libggml-wgpu${CMAKE_SHARED_LIBRARY_SUFFIX})
    set_target_properties(ggml-wgpu PROPERTIES LIBRARY_OUTPUT_DIRECTORY "${CMAKE_RUNTIME_OUTPUT_DIRECTORY}")
    add_custom_command(TARGET ggml-wgpu POST_BUILD
        COMMAND "${CMAKE_COMMAND}" -E create_symlink ${name} $<TARGET_FILE_DIR:ggml-wgpu>/${link} VERBATIM)

    set(scanned "${CMAKE_INSTALL_BINDIR}")
    if(GGML_BACKEND_DIR)
        set(scanned "${GGML_BACKEND_DIR}")
    endif()
    get_filename_component(absolute "${scanned}" ABSOLUTE BASE_DIR "${CMAKE_INSTALL_PREFIX}")
    file(RELATIVE_PATH installed "${absolute}" "${CMAKE_INSTALL_FULL_LIBDIR}/${name}")
    file(CREATE_LINK "${installed}" "${CMAKE_CURRENT_BINARY_DIR}/wgpu/${link}" SYMBOLIC)
    install(FILES "${CMAKE_CURRENT_BINARY_DIR}/wgpu/${link}" DESTINATION "${scanned}")
endfunction()

function(ggml_wgpu_attach)
    include(GNUInstallDirs)
    get_filename_component(root "${CMAKE_CURRENT_FUNCTION_LIST_DIR}" DIRECTORY)
    get_directory_property(ggml_version DIRECTORY "${ggml_SOURCE_DIR}" DEFINITION GGML_VERSION)
    ggml_wgpu_describe_ggml(definitions "${ggml_SOURCE_DIR}" "${ggml_version}")
    file(MAKE_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}/wgpu")

    ggml_wgpu_add_libraries("${root}" "${definitions}")
    if(GGML_BACKEND_DL)
        ggml_wgpu_offer_as_module()
    else()
        ggml_wgpu_compile_in()
    endif()

    add_executable(ggml-wgpu-check "${root}/tools/check.c")
    ggml_wgpu_own_code(ggml-wgpu-check)
    target_link_libraries(ggml-wgpu-check PRIVATE ggml ggml-wgpu)

    ggml_wgpu_install("${root}" "${ggml_version}")
    message(STATUS "Including WGPU backend")
endfunction()

cmake_policy(POP)
