# What `find_package(Tile)` reads. It gives Tile::tilec, Tile::runtime and tile_add_library.

include(CMakeFindDependencyMacro)
find_dependency(Threads)

include("${CMAKE_CURRENT_LIST_DIR}/TileTargets.cmake")
include("${CMAKE_CURRENT_LIST_DIR}/TileLibrary.cmake")
