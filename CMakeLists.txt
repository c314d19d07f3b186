cmake_minimum_required(VERSION 3.21)
project(Tile VERSION 0.1.0 LANGUAGES CXX)

option(TILE_BUILD_TESTS "Build the tests" ${PROJECT_IS_TOP_LEVEL})
option(TILE_INSTALL "Add the rules that install tilec and its runtime" ${PROJECT_IS_TOP_LEVEL})
option(TILE_WERROR "Treat warnings as errors" OFF)

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)

find_package(fmt REQUIRED)
find_package(Threads REQUIRED)

include(GNUInstallDirs)
include(cmake/Components.cmake)
include(cmake/Embed.cmake)
include(cmake/Sanitizers.cmake)
add_subdirectory(grammar)
add_subdirectory(runtime)
add_subdirectory(src)
include(cmake/TileLibrary.cmake)

if(TILE_INSTALL)
  include(cmake/Install.cmake)
endif()

if(TILE_BUILD_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
