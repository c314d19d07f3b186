# Builds matmul_sm75 and matmul_sm86 from a ready tilec. It needs the CUDA toolkit, but nothing that tilec is built with.
cmake_minimum_required(VERSION 3.21)
set(CMAKE_CUDA_ARCHITECTURES 75)
project(TileMatmulBench LANGUAGES CXX CUDA)

set(TILEC "" CACHE FILEPATH "The tilec program")
set(CUTLASS_INCLUDE "" CACHE PATH "The folder that holds cutlass/cutlass.h")
get_filename_component(root ${CMAKE_CURRENT_SOURCE_DIR}/../.. ABSOLUTE)
set(KERNEL ${root}/samples/matmul.tile CACHE FILEPATH "The matmul.tile to measure")
if(NOT EXISTS "${TILEC}" OR NOT EXISTS "${CUTLASS_INCLUDE}/cutlass/cutlass.h")
  message(FATAL_ERROR "Set TILEC to the tilec program, and CUTLASS_INCLUDE to the folder that holds cutlass/cutlass.h")
endif()

find_package(CUDAToolkit REQUIRED)
find_package(Threads REQUIRED)
include(GNUInstallDirs)
include(${root}/cmake/Components.cmake)
add_subdirectory(${root}/runtime runtime)

foreach(sm 75 86)
  set(generated ${CMAKE_CURRENT_BINARY_DIR}/sm_${sm})
  add_custom_command(
    OUTPUT ${generated}/matmul.h ${generated}/matmul.cu
    COMMAND ${TILEC} ${KERNEL} -arch sm_${sm} -o ${generated}
    DEPENDS ${TILEC} ${KERNEL}
    VERBATIM)
  add_executable(matmul_sm${sm} main.cpp race.cpp cutlass_matmul.cu ${generated}/matmul.h ${generated}/matmul.cu)
  # PTX alone, so that a newer GPU runs this architecture's instructions on both sides.
  set_target_properties(matmul_sm${sm} PROPERTIES CUDA_ARCHITECTURES ${sm}-virtual CUDA_STANDARD 17)
  target_compile_definitions(matmul_sm${sm} PRIVATE BENCH_SM=${sm})
  target_compile_options(matmul_sm${sm} PRIVATE $<$<COMPILE_LANGUAGE:CUDA>:--expt-relaxed-constexpr -lineinfo>)
  target_include_directories(matmul_sm${sm} PRIVATE ${generated})
  target_include_directories(matmul_sm${sm} SYSTEM PRIVATE ${CUTLASS_INCLUDE})
  target_link_libraries(matmul_sm${sm} PRIVATE tile_launch CUDA::cublas CUDA::cudart_static)
endforeach()
