# Builds what `race.py --native` takes: the C++ launch benchmark and, given CUTLASS_INCLUDE, the CUTLASS opponents.
cmake_minimum_required(VERSION 3.21)
set(CMAKE_CUDA_ARCHITECTURES 75-virtual)
set(CMAKE_BUILD_TYPE Release CACHE STRING "")
project(TilePeers LANGUAGES CXX CUDA)
set(CMAKE_CUDA_STANDARD 17)

get_filename_component(root ${CMAKE_CURRENT_SOURCE_DIR}/../.. ABSOLUTE)
set(TILEC ${root}/build/tilec CACHE FILEPATH "The tilec program")
set(CUTLASS_INCLUDE "" CACHE PATH "The folder that holds cutlass/cutlass.h")

find_package(Threads REQUIRED)
include(GNUInstallDirs)
include(${root}/cmake/Components.cmake)
add_subdirectory(${root}/runtime runtime EXCLUDE_FROM_ALL)

add_custom_command(OUTPUT add.h add.cu COMMAND ${TILEC} ${root}/samples/add.tile DEPENDS ${TILEC} ${root}/samples/add.tile
                   VERBATIM)
add_executable(launch_overhead launch_overhead.cu add.h add.cu)
target_include_directories(launch_overhead PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(launch_overhead PRIVATE tile_launch)

if(CUTLASS_INCLUDE)
  foreach(sm 75 86)
    add_library(cutlass_sm_${sm} MODULE cutlass_exports.cu ../matmul/cutlass_matmul.cu)
    set_target_properties(cutlass_sm_${sm} PROPERTIES CUDA_ARCHITECTURES ${sm}-virtual)
    target_compile_definitions(cutlass_sm_${sm} PRIVATE BENCH_SM=${sm})
    target_compile_options(cutlass_sm_${sm} PRIVATE --expt-relaxed-constexpr)
    target_include_directories(cutlass_sm_${sm} SYSTEM PRIVATE ../matmul ${CUTLASS_INCLUDE})
  endforeach()
endif()
