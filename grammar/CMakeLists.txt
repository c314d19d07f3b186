# Generates the lexer and parser from Tile.g4, and builds them as tile_grammar.

find_program(TILE_ANTLR antlr4 REQUIRED)
find_path(TILE_ANTLR_INCLUDE antlr4-runtime.h PATH_SUFFIXES antlr4-runtime REQUIRED)
# Static where there is a choice, so that tilec can be copied to another machine.
find_library(TILE_ANTLR_RUNTIME NAMES libantlr4-runtime.a antlr4-runtime REQUIRED)
# Debian's static one cannot go into a loadable module, such as Python's.
find_library(TILE_ANTLR_SHARED antlr4-runtime REQUIRED)

set(out ${CMAKE_CURRENT_BINARY_DIR})
set(generated ${out}/TileLexer.cpp ${out}/TileLexer.h ${out}/TileParser.cpp ${out}/TileParser.h)
add_custom_command(
  OUTPUT ${generated}
  COMMAND ${TILE_ANTLR} -Dlanguage=Cpp -Werror -no-listener -package tile::grammar -o ${out} Tile.g4
  WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}
  DEPENDS Tile.g4
  COMMENT "Generating the parser"
  VERBATIM)

# Runtime 4.9 has one header that clang refuses, and nothing needs it. The parser finds this list of headers first.
file(READ ${TILE_ANTLR_INCLUDE}/antlr4-runtime.h headers)
string(REPLACE "#include \"misc/InterpreterDataReader.h\"" "" headers "${headers}")
file(CONFIGURE OUTPUT ${out}/antlr4-runtime.h CONTENT "@headers@" @ONLY)

add_library(tile_grammar STATIC ${generated})
# ANTLR 4.7 writes u8"" strings that C++20 refuses. The time limits on errors hold in a debug build too.
set_target_properties(tile_grammar PROPERTIES CXX_STANDARD 17)
target_compile_options(tile_grammar PRIVATE -O2 -w)
target_include_directories(tile_grammar SYSTEM PUBLIC ${out} ${TILE_ANTLR_INCLUDE})
set(in_module $<STREQUAL:$<TARGET_PROPERTY:TYPE>,MODULE_LIBRARY>)
target_link_libraries(tile_grammar PUBLIC $<IF:${in_module},${TILE_ANTLR_SHARED},${TILE_ANTLR_RUNTIME}> Threads::Threads)
set_target_properties(tile_grammar PROPERTIES UNITY_BUILD OFF) # Each generated file defines the same private names.
