# Compiles the glue against the host's ggml, and links it with the engine. Only the public header's functions are
# exported, so that the library cannot clash with other Rust code in the host.

option(GGML_WGPU_WERROR "ggml-wgpu: treat warnings in the project's own C as errors" OFF)

function(ggml_wgpu_own_code target)
    set_target_properties(${target} PROPERTIES C_STANDARD 11 C_STANDARD_REQUIRED ON)
    if(NOT MSVC)
        target_compile_options(${target} PRIVATE -Wall -Wextra $<$<BOOL:${GGML_WGPU_WERROR}>:-Werror>)
    endif()
endfunction()

function(ggml_wgpu_public_functions result root)
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS "${root}/include/ggml-wgpu.h")
    file(STRINGS "${root}/include/ggml-wgpu.h" declarations REGEX "^GGML_BACKEND_API")
    string(REGEX MATCHALL "ggml_backend_[a-z_]+\\(" functions "${declarations}")
    string(REPLACE "(" "" functions "${functions}")
    set(${result} "${functions}" PARENT_SCOPE)
endfunction()

# Writes a line for each of the further arguments between `head` and `tail`.
function(ggml_wgpu_write_list file head tail)
    list(JOIN ARGN "\n" lines)
    file(GENERATE OUTPUT "${file}" CONTENT "${head}${lines}\n${tail}")
endfunction()

function(ggml_wgpu_link_shared target engine symbols)
    # What ggml's loader looks for.
    list(APPEND symbols ggml_backend_init ggml_backend_score)
    set(exports "${CMAKE_CURRENT_BINARY_DIR}/wgpu/exports")
    if(WIN32)
        string(APPEND exports .def)
        ggml_wgpu_write_list("${exports}" "EXPORTS\n" "" ${symbols})
        target_sources(${target} PRIVATE "${exports}")
        set_target_properties(${target} PROPERTIES WINDOWS_EXPORT_ALL_SYMBOLS OFF)
    elseif(APPLE)
        list(TRANSFORM symbols PREPEND _)
        ggml_wgpu_write_list("${exports}" "" "" ${symbols})
        target_link_options(${target} PRIVATE "LINKER:-exported_symbols_list,${exports},-dead_strip")
    else()
        list(JOIN symbols "; " names)
        file(GENERATE OUTPUT "${exports}" CONTENT "{ global: ${names}; local: *; };\n")
        list(TRANSFORM symbols PREPEND LINKER:--undefined=)
        # Drivers keep threads that run this code, so the library must outlive ggml_backend_unload.
        target_link_options(${target} PRIVATE ${symbols} "LINKER:--version-script=${exports},--gc-sections,-z,nodelete"
            $<$<CONFIG:Release,MinSizeRel>:LINKER:--strip-debug>)
    endif()
    set_property(TARGET ${target} APPEND PROPERTY LINK_DEPENDS "${exports}")
    target_link_libraries(${target} PRIVATE "${engine}")
endfunction()

# Makes one archive of the glue and the engine.
function(ggml_wgpu_link_static target engine symbols)
    set(glue $<TARGET_OBJECTS:ggml-wgpu-glue>)
    set(library $<TARGET_FILE:${target}>)
    if(MSVC)
        set_target_properties(${target} PROPERTIES STATIC_LIBRARY_OPTIONS "${engine}")
    elseif(WIN32 OR APPLE)
        add_custom_command(TARGET ${target} POST_BUILD
            COMMAND "${CMAKE_COMMAND}" -E copy "${engine}" ${library}
            COMMAND "${CMAKE_AR}" qs ${library} ${glue}
            COMMAND_EXPAND_LISTS VERBATIM)
    else()
        # ELF allows linking them into one object, whose other symbols are then made local. Section groups go too,
        # or the final link would swap ours for those of the same name in another Rust library.
        set(object "${CMAKE_CURRENT_BINARY_DIR}/wgpu/ggml-wgpu.o")
        list(TRANSFORM symbols PREPEND --undefined= OUTPUT_VARIABLE roots)
        list(TRANSFORM symbols PREPEND --keep-global-symbol= OUTPUT_VARIABLE kept)
        add_custom_command(TARGET ${target} POST_BUILD
            COMMAND "${CMAKE_LINKER}" -r --gc-sections --strip-debug ${roots} ${glue} "${engine}" -o "${object}"
            COMMAND "${CMAKE_OBJCOPY}" ${kept} -R .group -R .llvmbc -R .llvmcmd "${object}"
            COMMAND "${CMAKE_COMMAND}" -E rm ${library}
            COMMAND "${CMAKE_AR}" qcs ${library} "${object}"
            COMMAND_EXPAND_LISTS VERBATIM)
    endif()
endfunction()

# Adds ggml-wgpu, which is shared or static as the host's libraries are. Beside a shared one is ggml-wgpu-static.
function(ggml_wgpu_add_libraries root definitions)
    ggml_wgpu_add_engine(engine "${root}")
    ggml_wgpu_public_functions(symbols "${root}")

    set(sources api backend buffer codebooks describe host-buffer registry)
    list(TRANSFORM sources REPLACE ".+" "${root}/ggml-glue/\\0.c")
    add_library(ggml-wgpu-glue OBJECT ${sources})
    ggml_wgpu_own_code(ggml-wgpu-glue)
    # As system headers, so that only our own code answers for warnings.
    target_include_directories(ggml-wgpu-glue SYSTEM PRIVATE "${ggml_SOURCE_DIR}/include" "${ggml_SOURCE_DIR}/src")
    target_compile_definitions(ggml-wgpu-glue PRIVATE ${definitions})
    target_link_libraries(ggml-wgpu-glue PRIVATE ggml-base)
    set_target_properties(ggml-wgpu-glue PROPERTIES
        POSITION_INDEPENDENT_CODE ON C_VISIBILITY_PRESET default INTERPROCEDURAL_OPTIMIZATION OFF)
    # A static library has no inputs but its objects, so one of them stands for the engine.
    set_source_files_properties("${root}/ggml-glue/api.c" PROPERTIES OBJECT_DEPENDS "${engine}")
    add_dependencies(ggml-wgpu-glue ggml-wgpu-engine)

    get_target_property(host_type ggml-base TYPE)
    if(host_type STREQUAL SHARED_LIBRARY)
        set(targets ggml-wgpu ggml-wgpu-static)
        add_library(ggml-wgpu SHARED $<TARGET_OBJECTS:ggml-wgpu-glue>)
        add_library(ggml-wgpu-static STATIC $<TARGET_OBJECTS:ggml-wgpu-glue>)
        # On Windows, the shared library's import library has that name.
        if(NOT WIN32)
            set_target_properties(ggml-wgpu-static PROPERTIES OUTPUT_NAME ggml-wgpu)
        endif()
        ggml_wgpu_link_shared(ggml-wgpu "${engine}" "${symbols}")
        ggml_wgpu_link_static(ggml-wgpu-static "${engine}" "${symbols}")
    else()
        set(targets ggml-wgpu)
        add_library(ggml-wgpu STATIC $<TARGET_OBJECTS:ggml-wgpu-glue>)
        ggml_wgpu_link_static(ggml-wgpu "${engine}" "${symbols}")
    endif()
    foreach(target IN LISTS targets)
        add_library(ggml-wgpu::${target} ALIAS ${target})
        set_target_properties(${target} PROPERTIES LINKER_LANGUAGE C INTERPROCEDURAL_OPTIMIZATION OFF)
        target_include_directories(${target} INTERFACE "$<BUILD_INTERFACE:${root}/include>")
        target_link_libraries(${target}
            PUBLIC $<BUILD_INTERFACE:ggml-base> $<INSTALL_INTERFACE:ggml::ggml-base>
            PRIVATE ${GGML_WGPU_INTERFACE_LINK_LIBRARIES})
    endforeach()
endfunction()
