# ptxkit_add_library(NAME SOURCES file... [OPTIONS option...])
#
# Makes a static library NAME that holds the fatbin of the sources, with a header NAME.h that declares
# NAME_fatbin. OPTIONS go to `ptx build`. CMake's CUDA language is not needed.

# GNU coreutils has a program named ptx too, so each candidate is asked whether it can build.
function(_ptxkit_check result candidate)
  execute_process(COMMAND "${candidate}" help build RESULT_VARIABLE status OUTPUT_QUIET ERROR_QUIET)
  if(NOT status EQUAL 0)
    set(${result} FALSE PARENT_SCOPE)
  endif()
endfunction()
find_program(PTX ptx HINTS "$ENV{HOME}/.cargo/bin" VALIDATOR _ptxkit_check REQUIRED)

function(ptxkit_add_library name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;OPTIONS")
  list(TRANSFORM arg_SOURCES PREPEND "${CMAKE_CURRENT_SOURCE_DIR}/" REGEX "^[^/]")
  set(folder "${CMAKE_CURRENT_BINARY_DIR}/${name}.ptxkit")
  file(MAKE_DIRECTORY "${folder}")
  add_custom_command(
    OUTPUT "${folder}/${name}.o" "${folder}/${name}.h"
    COMMAND "${PTX}" build ${arg_SOURCES} ${arg_OPTIONS} --quiet
            --output "${folder}/${name}.o" --depfile "${folder}/${name}.d"
    DEPENDS ${arg_SOURCES} "${PTX}"
    DEPFILE "${folder}/${name}.d"
    COMMENT "Building device code for ${name}"
    VERBATIM)
  add_library(${name} STATIC "${folder}/${name}.o" "${folder}/${name}.h")
  set_target_properties(${name} PROPERTIES LINKER_LANGUAGE C)
  target_include_directories(${name} INTERFACE "${folder}")
endfunction()
