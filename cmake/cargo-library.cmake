# Builds the Rust crate against the host's ggml and presents it as the imported target ggml-wgpu.

set(GGML_WGPU_CARGO_TARGET_DIR "${CMAKE_BINARY_DIR}/cargo" CACHE PATH "ggml-wgpu: cargo's target directory")

function(ggml_wgpu_add_cargo_library crate_dir)
    find_program(GGML_WGPU_CARGO cargo HINTS ENV CARGO_HOME "$ENV{HOME}/.cargo" PATH_SUFFIXES bin)
    if(NOT GGML_WGPU_CARGO)
        message(FATAL_ERROR "ggml-wgpu needs cargo: install Rust with rustup or your package manager")
    endif()

    set(environment "GGML_WGPU_GGML_DIR=${ggml_SOURCE_DIR}" "GGML_WGPU_GGML_VERSION=${GGML_VERSION}")
    if(BUILD_SHARED_LIBS)
        set(kind SHARED)
        set(name libggml-wgpu.so)
        set(artifact libggml_wgpu.so)
        set(library "${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/${name}")
        # With no build path among rustc's arguments, builds that share a target directory compile
        # the crate once.
        list(APPEND environment "LIBRARY_PATH=$<TARGET_FILE_DIR:ggml-base>")
        set(crate_arguments --crate-type cdylib --
            -Clink-arg=-lggml-base "-Clink-arg=-Wl,--no-undefined,-soname,${name},-rpath,$ORIGIN")
    else()
        set(kind STATIC)
        set(artifact libggml_wgpu.a)
        set(library "${CMAKE_CURRENT_BINARY_DIR}/libggml-wgpu.a")
        set(crate_arguments --crate-type staticlib)
    endif()

    # Only cargo knows the crate's inputs, so it always runs; the copy keeps dependants from relinking.
    add_custom_target(ggml-wgpu-cargo
        COMMAND "${CMAKE_COMMAND}" -E env ${environment}
            "${GGML_WGPU_CARGO}" rustc --locked --lib --release --features glue
            --target-dir "${GGML_WGPU_CARGO_TARGET_DIR}" ${crate_arguments}
        COMMAND "${CMAKE_COMMAND}" -E copy_if_different
            "${GGML_WGPU_CARGO_TARGET_DIR}/release/${artifact}" "${library}"
        BYPRODUCTS "${library}"
        WORKING_DIRECTORY "${crate_dir}"
        COMMENT "Building the ggml-wgpu crate"
        USES_TERMINAL VERBATIM)
    add_dependencies(ggml-wgpu-cargo ggml-base)

    add_library(ggml-wgpu ${kind} IMPORTED GLOBAL)
    set_target_properties(ggml-wgpu PROPERTIES
        IMPORTED_LOCATION "${library}"
        IMPORTED_SONAME "${name}"
        INTERFACE_INCLUDE_DIRECTORIES "${crate_dir}/include"
        INTERFACE_LINK_LIBRARIES "ggml-base;${GGML_WGPU_INTERFACE_LINK_LIBRARIES}")
    add_dependencies(ggml-wgpu ggml-wgpu-cargo)
endfunction()
