add_library(tile_fmt STATIC fmt_library.cpp)
target_compile_features(tile_fmt PRIVATE cxx_std_20)
target_include_directories(tile_fmt SYSTEM PUBLIC $<TARGET_PROPERTY:fmt::fmt,INTERFACE_INCLUDE_DIRECTORIES>)

add_library(tile_base INTERFACE)
target_include_directories(tile_base INTERFACE ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(tile_base INTERFACE tile_core tile_fmt)

tile_component(support support 20 USES tile_base)
tile_component(syntax syntax 20 USES tile_support)
target_link_libraries(tile_syntax PRIVATE tile_grammar)
tile_component(ir ir 20 USES tile_support)
tile_component(sema sema 20 USES tile_syntax tile_ir)
tile_embed(tile_sema FUNCTION stdlib_files BASE ${PROJECT_SOURCE_DIR}/stdlib GLOB *.tile)
tile_component(interp interp 20 USES tile_ir)
# It runs whole matrix products for `verify`, and a fused multiply-add would change its roundings.
target_compile_options(tile_interp PRIVATE -O2 -ftree-vectorize -ffp-contract=off)
tile_component(npy npy 20 USES tile_base)
tile_component(target target 20 USES tile_support)
tile_component(roofline roofline 20 USES tile_ir tile_target)
tile_component(layout layout 20 USES tile_support)
tile_component(passes passes 20 USES tile_ir tile_layout tile_target)
tile_component(lower lower 20 USES tile_passes)
tile_component(emit emit 20 USES tile_lower)
tile_component(driver driver 20 USES tile_sema tile_interp tile_npy tile_roofline tile_emit tile_launch tile_emulator)
tile_embed(tile_driver FUNCTION kernel_headers BASE ${PROJECT_SOURCE_DIR}/runtime
           GLOB tile/device/*.h tile/emulator/services.h tile/emulator/twins/*.h)

add_subdirectory(cli)
