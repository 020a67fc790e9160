# Which versions of ggml the glue can be built against. ggml-glue/versions.h holds their differences.

# Stops unless the version is supported, and otherwise sets `result` to the glue's definitions for it.
function(ggml_wgpu_describe_ggml result directory version)
    set(oldest 0.13.1)
    set(newest_series 1.0)

    string(REGEX MATCH "^[0-9]+\\.[0-9]+" series "${version}")
    if(NOT series OR version VERSION_LESS oldest OR series VERSION_GREATER newest_series)
        if(NOT series)
            set(version "of no stated version")
        endif()
        message(FATAL_ERROR "ggml-wgpu supports ggml ${oldest} to ${newest_series}.x, but this tree has ggml ${version}: "
            "${directory}\nUse a tree in that range, or pass -DGGML_WGPU=OFF to build without the backend.")
    endif()

    # ggml changes its headers between releases too, so they say more than the version does.
    set(definitions "GGML_WGPU_BUILT_FOR=\"${version}\"")
    set(headers "${directory}/include/ggml-backend.h" "${directory}/src/ggml-backend-impl.h")
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${headers})
    set(declarations "")
    foreach(header IN LISTS headers)
        file(READ "${header}" text)
        string(APPEND declarations "${text}")
    endforeach()
    foreach(name mmap_support add_alloc_dep)
        if(NOT declarations MATCHES "${name}")
            list(APPEND definitions GGML_WGPU_WITHOUT_${name})
        endif()
    endforeach()
    set(${result} "${definitions}" PARENT_SCOPE)
endfunction()
