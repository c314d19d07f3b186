find_package(CLI11 REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(tilec ${sources})
add_executable(Tile::tilec ALIAS tilec)
set_target_properties(tilec PROPERTIES CXX_STANDARD 20 CXX_EXTENSIONS OFF RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
target_link_libraries(tilec PRIVATE tile_explain tile_lsp CLI11::CLI11 nlohmann_json::nlohmann_json)
# So that the binary can be copied to a machine with another C++ library.
target_link_options(tilec PRIVATE -static-libstdc++ -static-libgcc)
tile_set_warnings(tilec)

# Where `--cflags` and `--libs` look, from the folder that holds tilec.
file(RELATIVE_PATH installed_include ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
file(RELATIVE_PATH installed_lib ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
file(RELATIVE_PATH built_include ${PROJECT_BINARY_DIR} ${PROJECT_SOURCE_DIR}/runtime)
set_property(SOURCE build_flags.cpp PROPERTY COMPILE_DEFINITIONS
             TILE_INSTALLED_INCLUDE="${installed_include}" TILE_INSTALLED_LIB="${installed_lib}"
             TILE_BUILT_INCLUDE="${built_include}" TILE_BUILT_LIB="runtime")
set_property(SOURCE main.cpp PROPERTY COMPILE_DEFINITIONS TILE_VERSION="${PROJECT_VERSION}")
