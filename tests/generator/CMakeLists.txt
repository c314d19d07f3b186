# The generator of random kernels: a library, the program random_kernels, and the suite that runs a fixed set.

find_package(CLI11 REQUIRED)

tile_component(generator kit 20 USES tile_driver)
target_include_directories(tile_generator PUBLIC ${CMAKE_CURRENT_SOURCE_DIR}/..)
target_link_libraries(generator_tests PRIVATE tile_generator)

add_executable(random_kernels tool/main.cpp)
target_link_libraries(random_kernels PRIVATE tile_generator CLI11::CLI11)
set_target_properties(random_kernels PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
tile_set_warnings(random_kernels)
