# What `cmake --install` adds to the host's own files.

# Sets `result` to the project's version.
function(ggml_wgpu_version result root)
    file(STRINGS "${root}/include/ggml-wgpu.h" definition REGEX "^#define GGML_WGPU_VERSION")
    string(REGEX MATCH "[0-9.]+" version "${definition}")
    set(${result} "${version}" PARENT_SCOPE)
endfunction()

function(ggml_wgpu_install root ggml_version)
    include(CMakePackageConfigHelpers)
    ggml_wgpu_version(version "${root}")
    set(generated "${CMAKE_CURRENT_BINARY_DIR}/wgpu")
    set(package_dir "${CMAKE_INSTALL_LIBDIR}/cmake/ggml-wgpu")

    foreach(target ggml-wgpu ggml-wgpu-static)
        if(TARGET ${target})
            install(TARGETS ${target} EXPORT ggml-wgpu-targets INCLUDES DESTINATION "${CMAKE_INSTALL_INCLUDEDIR}")
        endif()
    endforeach()
    install(TARGETS ggml-wgpu-check)
    install(FILES "${root}/include/ggml-wgpu.h" TYPE INCLUDE)
    install(FILES "${root}/LICENSE" "${root}/CHANGELOG.md" DESTINATION "${CMAKE_INSTALL_DATAROOTDIR}/doc/ggml-wgpu")

    # A static ggml-base is C++ and may use OpenMP, so a program in C must link their runtimes too.
    set(cxx_runtime "")
    set(openmp_runtime "")
    if(NOT TARGET ggml-wgpu-static)
        set(cxx_runtime ${CMAKE_CXX_IMPLICIT_LINK_LIBRARIES})
        set(openmp_runtime ${OpenMP_C_LIB_NAMES})
    endif()

    install(EXPORT ggml-wgpu-targets NAMESPACE ggml-wgpu:: DESTINATION "${package_dir}")
    configure_file("${root}/cmake/ggml-wgpu-config.cmake.in" "${generated}/ggml-wgpu-config.cmake" @ONLY)
    write_basic_package_version_file("${generated}/ggml-wgpu-config-version.cmake"
        VERSION ${version} COMPATIBILITY SameMinorVersion)
    install(FILES "${generated}/ggml-wgpu-config.cmake" "${generated}/ggml-wgpu-config-version.cmake"
        DESTINATION "${package_dir}")

    file(RELATIVE_PATH include_from_lib "${CMAKE_INSTALL_FULL_LIBDIR}" "${CMAKE_INSTALL_FULL_INCLUDEDIR}")
    set(private ${GGML_WGPU_INTERFACE_LINK_LIBRARIES} ${cxx_runtime} ${openmp_runtime})
    list(TRANSFORM private PREPEND -l REGEX "^[a-zA-Z]")
    list(JOIN private " " private)
    configure_file("${root}/cmake/ggml-wgpu.pc.in" "${generated}/ggml-wgpu.pc" @ONLY)
    install(FILES "${generated}/ggml-wgpu.pc" DESTINATION "${CMAKE_INSTALL_LIBDIR}/pkgconfig")

    # llama-cpp-python puts a fixed list of libraries into its wheel, with this function.
    if(COMMAND llama_cpp_python_install_target)
        llama_cpp_python_install_target(ggml-wgpu)
    endif()
endfunction()
