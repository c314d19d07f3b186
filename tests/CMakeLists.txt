find_package(doctest REQUIRED)

# Each folder with *_test.cpp files is one doctest program, FOLDER_tests. They share tests/support.
tile_component(testing support 20 USES tile_driver doctest::doctest)
target_include_directories(tile_testing PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})

file(GLOB test_sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} */*_test.cpp)
list(TRANSFORM test_sources REPLACE "/.*" "" OUTPUT_VARIABLE suites)
list(REMOVE_DUPLICATES suites)
foreach(suite IN LISTS suites)
  file(GLOB sources CONFIGURE_DEPENDS ${suite}/*.cpp)
  add_executable(${suite}_tests ${sources})
  target_link_libraries(${suite}_tests PRIVATE tile_testing)
  tile_set_warnings(${suite}_tests)
  add_test(NAME ${suite} COMMAND ${suite}_tests WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
endforeach()

add_subdirectory(fuzz)
add_subdirectory(generator)
