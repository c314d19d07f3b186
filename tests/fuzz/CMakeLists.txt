# Each NAME.cpp is a libFuzzer program, fuzz_NAME. Without TILE_FUZZ it is only compiled, so that it cannot rot.

file(GLOB fuzzers CONFIGURE_DEPENDS *.cpp)
foreach(source IN LISTS fuzzers)
  cmake_path(GET source STEM name)
  if(TILE_FUZZ)
    add_executable(fuzz_${name} ${source})
    target_link_options(fuzz_${name} PRIVATE -fsanitize=fuzzer)
  else()
    add_library(fuzz_${name} OBJECT ${source})
  endif()
  target_link_libraries(fuzz_${name} PRIVATE tile_sema tile_npy)
  tile_set_warnings(fuzz_${name})
endforeach()
