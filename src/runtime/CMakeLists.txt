find_path(LOCKSTEP_XXHASH_INCLUDE_DIR xxhash.h REQUIRED)
target_include_directories(lockstep SYSTEM PRIVATE ${LOCKSTEP_XXHASH_INCLUDE_DIR})

set(headers ${PROJECT_SOURCE_DIR}/include/lockstep)
file(GLOB_RECURSE kernel_headers CONFIGURE_DEPENDS ${headers}/kernel/*.hpp ${headers}/detail/*.hpp)
set(embedded ${CMAKE_CURRENT_BINARY_DIR}/vocabulary.cpp)
add_custom_command(
  OUTPUT ${embedded}
  COMMAND ${CMAKE_COMMAND} -DINCLUDE_DIR=${PROJECT_SOURCE_DIR}/include -DOUTPUT=${embedded}
          -P ${CMAKE_CURRENT_SOURCE_DIR}/jit/embed_vocabulary.cmake
  DEPENDS jit/embed_vocabulary.cmake ${kernel_headers} ${headers}/dim3.hpp ${headers}/math.hpp ${headers}/span.hpp
  VERBATIM)
add_custom_target(lockstep_vocabulary DEPENDS ${embedded})
add_dependencies(lockstep lockstep_vocabulary)
target_sources(lockstep PRIVATE ${embedded})
