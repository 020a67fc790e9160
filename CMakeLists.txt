# Builds llama.cpp with the WGPU backend, alone or as a part of another project. See docs/building.md.
cmake_minimum_required(VERSION 3.19)

include(cmake/package.cmake)
ggml_wgpu_version(version "${CMAKE_CURRENT_SOURCE_DIR}")
project(ggml-wgpu VERSION ${version} LANGUAGES C CXX)

# The project above has added a ggml of its own.
if(TARGET ggml)
    include(cmake/attach.cmake)
    if(GGML_WGPU AND NOT TARGET ggml-wgpu)
        ggml_wgpu_attach()
    endif()
    return()
endif()

set(GGML_WGPU_LLAMA_DIR "" CACHE PATH "ggml-wgpu: llama.cpp tree to build; empty for the pinned one")
option(GGML_WGPU_BUILD_TESTS "ggml-wgpu: build the programs in tests/host" OFF)

string(COMPARE EQUAL "${CMAKE_SOURCE_DIR}" "${PROJECT_SOURCE_DIR}" standalone)
if(standalone)
    # llama.cpp leaves these out when it is not the top project.
    option(LLAMA_BUILD_COMMON "llama: build the common library" ON)
    option(LLAMA_BUILD_TOOLS "llama: build tools" ON)
    option(LLAMA_BUILD_SERVER "llama: build the server" ON)
    option(LLAMA_BUILD_TESTS "llama: build tests" ${GGML_WGPU_BUILD_TESTS})
    option(LLAMA_TOOLS_INSTALL "llama: install tools" ON)
    option(LLAMA_TESTS_INSTALL "llama: install tests" OFF)
    # The build needs no network.
    option(LLAMA_USE_PREBUILT_UI "llama: download the server's web page" OFF)
    option(LLAMA_OPENSSL "llama: use OpenSSL for HTTPS" OFF)

    # bin/ and an installation both work wherever they are moved.
    include(GNUInstallDirs)
    set(CMAKE_RUNTIME_OUTPUT_DIRECTORY "${CMAKE_BINARY_DIR}/bin")
    set(CMAKE_BUILD_RPATH_USE_ORIGIN ON)
    file(RELATIVE_PATH lib_from_bin "${CMAKE_INSTALL_FULL_BINDIR}" "${CMAKE_INSTALL_FULL_LIBDIR}")
    if(APPLE)
        list(APPEND CMAKE_INSTALL_RPATH @loader_path "@loader_path/${lib_from_bin}")
    else()
        list(APPEND CMAKE_INSTALL_RPATH $ORIGIN "$ORIGIN/${lib_from_bin}")
    endif()
endif()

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
    add_dependencies(wgpu-host-tests ggml-wgpu-check)
endif()

if(standalone)
    install(FILES "${llama_dir}/LICENSE" DESTINATION "${CMAKE_INSTALL_DATAROOTDIR}/doc/llama.cpp")
    set(CPACK_PACKAGE_FILE_NAME "ggml-wgpu-${PROJECT_VERSION}-${CMAKE_SYSTEM_NAME}-${CMAKE_SYSTEM_PROCESSOR}")
    set(CPACK_GENERATOR TGZ)
    if(WIN32)
        set(CPACK_GENERATOR ZIP)
    endif()
    include(CPack)
endif()
