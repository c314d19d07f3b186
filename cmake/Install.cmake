# Installs the compiler, the runtime and the CMake package, and describes the archive that `cpack` makes of them.

include(CMakePackageConfigHelpers)

set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/Tile)
install(TARGETS tilec tile_launch tile_emulator tile_core tile_headers EXPORT TileTargets)
install(EXPORT TileTargets NAMESPACE Tile:: DESTINATION ${package_folder})
install(DIRECTORY runtime/tile TYPE INCLUDE FILES_MATCHING PATTERN *.h PATTERN *.def)
install(DIRECTORY docs samples TYPE DOC)

write_basic_package_version_file(${PROJECT_BINARY_DIR}/TileConfigVersion.cmake COMPATIBILITY SameMinorVersion)
install(FILES cmake/TileConfig.cmake cmake/TileLibrary.cmake ${PROJECT_BINARY_DIR}/TileConfigVersion.cmake
        DESTINATION ${package_folder})

if(PROJECT_IS_TOP_LEVEL)
  set(CPACK_GENERATOR TGZ)
  set(CPACK_PACKAGE_FILE_NAME tilec-${PROJECT_VERSION}-${CMAKE_SYSTEM_NAME}-${CMAKE_SYSTEM_PROCESSOR})
  set(CPACK_STRIP_FILES ON)
  include(CPack)
endif()
