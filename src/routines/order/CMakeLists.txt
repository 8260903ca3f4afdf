set(here ${CMAKE_CURRENT_SOURCE_DIR})
set(headers ${PROJECT_SOURCE_DIR}/include/lockstep/detail/annotations.hpp ${here}/elements.hpp ${here}/exact_sum.hpp
            ${here}/jobs.hpp)
file(GLOB kernels CONFIGURE_DEPENDS ${here}/gpu/*.cuh)
set(embedded ${CMAKE_CURRENT_BINARY_DIR}/sources.cpp)
add_custom_command(
  OUTPUT ${embedded}
  COMMAND ${CMAKE_COMMAND} "-DHEADERS=${headers}" "-DKERNELS=${kernels}" -DOUTPUT=${embedded} -P ${here}/gpu/embed.cmake
  DEPENDS gpu/embed.cmake ${headers} ${kernels}
  VERBATIM)
add_custom_target(lockstep_order_sources DEPENDS ${embedded})
add_dependencies(lockstep lockstep_order_sources)
target_sources(lockstep PRIVATE ${embedded})
