add_library(tile_headers INTERFACE)
target_include_directories(tile_headers INTERFACE $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}>
                                                  $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)

tile_component(core tile/core 17 USES tile_headers)
tile_component(emulator tile/emulator 17 USES tile_core Threads::Threads)
# Kernels spend most of their time here, so it is optimised in every build type. Floats must round as a GPU's do.
target_compile_options(tile_emulator PRIVATE -O2 -ffp-contract=off)
tile_component(launch tile/launch 17 USES tile_emulator Threads::Threads ${CMAKE_DL_LIBS})

# What generated code links.
add_library(Tile::runtime ALIAS tile_launch)
set_target_properties(tile_launch PROPERTIES EXPORT_NAME runtime)
# Only its headers are used, and only here, so those who link the runtime do not need it.
find_package(nlohmann_json REQUIRED)
target_link_libraries(tile_launch PRIVATE $<BUILD_INTERFACE:nlohmann_json::nlohmann_json>)
