# Builds the Rust crate into an archive, which is the same for every ggml and every way of linking.

set(GGML_WGPU_CARGO_TARGET_DIR "${CMAKE_BINARY_DIR}/cargo" CACHE PATH "ggml-wgpu: cargo's target directory")
set(GGML_WGPU_RUST_TARGET "" CACHE STRING "ggml-wgpu: Rust's target triple; empty for that of the build machine")

# What the archive needs of the system, as `rustc --print native-static-libs` lists it. Vulkan and DX12 are loaded
# at run time. ggml-config.cmake knows the variable by this name.
if(WIN32)
    set(GGML_WGPU_INTERFACE_LINK_LIBRARIES kernel32 ntdll userenv ws2_32 dbghelp synchronization)
elseif(APPLE)
    set(GGML_WGPU_INTERFACE_LINK_LIBRARIES objc iconv
        -Wl,-framework,Metal,-framework,Foundation,-framework,QuartzCore,-framework,CoreGraphics,-framework,CoreFoundation)
else()
    set(GGML_WGPU_INTERFACE_LINK_LIBRARIES ${CMAKE_DL_LIBS} m pthread)
endif()

# Adds the target ggml-wgpu-engine, and sets `result` to the archive that it makes.
function(ggml_wgpu_add_engine result crate_dir)
    find_program(GGML_WGPU_CARGO cargo HINTS ENV CARGO_HOME "$ENV{HOME}/.cargo" "$ENV{USERPROFILE}/.cargo"
        PATH_SUFFIXES bin NO_CMAKE_FIND_ROOT_PATH)
    if(NOT GGML_WGPU_CARGO)
        message(FATAL_ERROR "ggml-wgpu needs cargo: install Rust with rustup or your package manager")
    endif()
    if(GGML_WGPU_RUST_TARGET)
        set(target --target "${GGML_WGPU_RUST_TARGET}")
    elseif(CMAKE_CROSSCOMPILING OR MINGW)
        message(FATAL_ERROR "ggml-wgpu needs Rust's name for this target: pass -DGGML_WGPU_RUST_TARGET=TRIPLE")
    else()
        set(target "")
    endif()

    if(WIN32 AND NOT MINGW)
        set(name ggml_wgpu.lib)
    else()
        set(name libggml_wgpu.a)
    endif()
    set(archive "${CMAKE_CURRENT_BINARY_DIR}/wgpu/${name}")
    # Only cargo knows the crate's inputs, so it always runs; the copy keeps dependants from relinking.
    add_custom_target(ggml-wgpu-engine
        COMMAND "${GGML_WGPU_CARGO}" rustc --locked --lib --release --features glue --crate-type staticlib
            --target-dir "${GGML_WGPU_CARGO_TARGET_DIR}" ${target}
        COMMAND "${CMAKE_COMMAND}" -E copy_if_different
            "${GGML_WGPU_CARGO_TARGET_DIR}/${GGML_WGPU_RUST_TARGET}/release/${name}" "${archive}"
        BYPRODUCTS "${archive}"
        WORKING_DIRECTORY "${crate_dir}"
        COMMENT "Building the ggml-wgpu crate"
        USES_TERMINAL VERBATIM)
    set(${result} "${archive}" PARENT_SCOPE)
endfunction()
