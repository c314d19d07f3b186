# Declares the project's own libraries: one for each folder.

function(tile_set_warnings target)
  # Designated initialisers leave the other fields at their defaults on purpose.
  target_compile_options(${target} PRIVATE -Wall -Wextra -Wno-missing-field-initializers
                                           $<$<BOOL:${TILE_WERROR}>:-Werror>)
endfunction()

# tile_component(NAME FOLDER STANDARD [USES libraries...]) builds FOLDER's sources as the static library tile_NAME.
function(tile_component name folder standard)
  cmake_parse_arguments(ARG "" "" "USES" ${ARGN})
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${folder}/*.cpp)
  if(NOT sources)
    add_library(tile_${name} INTERFACE)
    target_link_libraries(tile_${name} INTERFACE ${ARG_USES})
    return()
  endif()
  add_library(tile_${name} STATIC ${sources})
  target_compile_features(tile_${name} PUBLIC cxx_std_${standard})
  set_target_properties(tile_${name} PROPERTIES CXX_STANDARD ${standard} CXX_EXTENSIONS OFF)
  target_link_libraries(tile_${name} PUBLIC ${ARG_USES})
  tile_set_warnings(tile_${name})
endfunction()
