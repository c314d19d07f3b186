# Builds the `tilec` package into python/ of the build folder, from where it can be imported, or installs it in a wheel.
find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module ${SKBUILD_SABI_COMPONENT})
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir OUTPUT_VARIABLE nanobind_ROOT
                OUTPUT_STRIP_TRAILING_WHITESPACE)
find_package(nanobind CONFIG REQUIRED)

set(package ${CMAKE_CURRENT_BINARY_DIR}/tilec)
file(GLOB sources CONFIGURE_DEPENDS native/*.cpp)
nanobind_add_module(tile_python STABLE_ABI NOMINSIZE NB_SUPPRESS_WARNINGS ${sources})
set_target_properties(tile_python PROPERTIES OUTPUT_NAME _native LIBRARY_OUTPUT_DIRECTORY ${package} CXX_STANDARD 20
                                             BUILD_WITH_INSTALL_RPATH ON INSTALL_RPATH $ORIGIN)
target_include_directories(tile_python PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
target_compile_definitions(tile_python PRIVATE TILE_VERSION="${PROJECT_VERSION}")
target_link_libraries(tile_python PRIVATE tile_driver)
# Other extensions have their own fmt, so none of the static libraries' symbols may be seen.
target_link_options(tile_python PRIVATE LINKER:--exclude-libs,ALL)
tile_set_warnings(tile_python)

# The parser's runtime travels with the package, under the name that the module asks the loader for.
execute_process(COMMAND ${CMAKE_OBJDUMP} -p ${TILE_ANTLR_SHARED} OUTPUT_VARIABLE headers COMMAND_ERROR_IS_FATAL ANY)
string(REGEX REPLACE ".*SONAME +([^\n]+).*" "\\1" antlr_name "${headers}")
configure_file(${TILE_ANTLR_SHARED} ${package}/${antlr_name} COPYONLY)

file(GLOB python_files CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} tilec/*.py tilec/*.pyi tilec/py.typed)
foreach(file IN LISTS python_files)
  configure_file(${file} ${file} COPYONLY)
endforeach()

if(SKBUILD)
  install(TARGETS tile_python LIBRARY DESTINATION tilec)
  install(FILES ${package}/${antlr_name} DESTINATION tilec)
endif()

if(TILE_BUILD_TESTS)
  add_test(NAME python COMMAND ${Python_EXECUTABLE} -m pytest python/tests WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
  set_tests_properties(python PROPERTIES ENVIRONMENT PYTHONPATH=${CMAKE_CURRENT_BINARY_DIR})
  add_custom_target(python_tests DEPENDS tile_python)
endif()
