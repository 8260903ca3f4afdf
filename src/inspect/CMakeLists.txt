# The inspector is a library of its own, so that programs which only compute do not load its dependencies.
find_package(nlohmann_json REQUIRED)
foreach(codec zstd lz4)
  find_path(LOCKSTEP_${codec}_HEADERS ${codec}.h REQUIRED)
  find_library(LOCKSTEP_${codec}_LIBRARY ${codec} REQUIRED)
endforeach()

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
add_library(lockstep_inspect SHARED ${sources})
add_library(Lockstep::inspect ALIAS lockstep_inspect)
set_target_properties(lockstep_inspect PROPERTIES
  OUTPUT_NAME lockstep-inspect EXPORT_NAME inspect INSTALL_RPATH $ORIGIN
  VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})
target_include_directories(lockstep_inspect PRIVATE ${PROJECT_SOURCE_DIR}/src ${LOCKSTEP_zstd_HEADERS} ${LOCKSTEP_lz4_HEADERS})
target_compile_options(lockstep_inspect PRIVATE -fno-semantic-interposition)
target_link_libraries(lockstep_inspect PUBLIC Lockstep::lockstep
                      PRIVATE fmt::fmt nlohmann_json::nlohmann_json ${LOCKSTEP_zstd_LIBRARY} ${LOCKSTEP_lz4_LIBRARY})
