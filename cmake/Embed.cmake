# Puts files into a binary, so that tilec needs nothing beside it.
#
#   tile_embed(tile_sema FUNCTION stdlib_files BASE ${PROJECT_SOURCE_DIR}/stdlib GLOB *.tile)
#
# lets the target's sources include "embedded/stdlib_files.h", which declares
#
#   std::span<const tile::EmbeddedFile> tile::stdlib_files();
#
# Each pattern is relative to BASE, and also matches in subfolders. The files are sorted by path.

if(CMAKE_SCRIPT_MODE_FILE)
  list(LENGTH PATHS count)
  set(rows "")
  foreach(path IN LISTS PATHS)
    file(READ "${BASE}/${path}" hex HEX)
    string(LENGTH "${hex}" digits)
    math(EXPR bytes "${digits} / 2")
    string(REGEX REPLACE "(..)" "\\\\x\\1" escaped "${hex}")
    string(APPEND rows "      {\"${path}\", {\"${escaped}\", ${bytes}}},\n")
  endforeach()
  file(WRITE "${OUTPUT}" "#include \"embedded/${FUNCTION}.h\"\n\n#include <array>\n\n"
       "std::span<const tile::EmbeddedFile> tile::${FUNCTION}() {\n"
       "  static constexpr std::array<EmbeddedFile, ${count}> files{{\n${rows}  }};\n  return files;\n}\n")
  return()
endif()

function(tile_embed target)
  cmake_parse_arguments(ARG "" "FUNCTION;BASE" "GLOB" ${ARGN})
  list(TRANSFORM ARG_GLOB PREPEND "${ARG_BASE}/")
  file(GLOB_RECURSE paths CONFIGURE_DEPENDS RELATIVE "${ARG_BASE}" ${ARG_GLOB})
  list(TRANSFORM paths PREPEND "${ARG_BASE}/" OUTPUT_VARIABLE inputs)

  set(root "${CMAKE_CURRENT_BINARY_DIR}/generated")
  set(stem "${root}/embedded/${ARG_FUNCTION}")
  file(CONFIGURE OUTPUT "${stem}.h" CONTENT [[
#pragma once

#include <span>

#include "support/embedded_file.h"

namespace tile {
std::span<const EmbeddedFile> @ARG_FUNCTION@();
}
]] @ONLY)
  add_custom_command(
    OUTPUT "${stem}.cpp"
    COMMAND ${CMAKE_COMMAND} "-DOUTPUT=${stem}.cpp" "-DFUNCTION=${ARG_FUNCTION}" "-DBASE=${ARG_BASE}" "-DPATHS=${paths}"
            -P "${CMAKE_CURRENT_FUNCTION_LIST_FILE}"
    DEPENDS ${inputs} "${CMAKE_CURRENT_FUNCTION_LIST_FILE}"
    COMMENT "Embedding ${ARG_FUNCTION}"
    VERBATIM)
  target_sources(${target} PRIVATE "${stem}.cpp")
  target_include_directories(${target} PRIVATE "${root}")
endfunction()
