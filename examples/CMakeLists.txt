find_package(CLI11 REQUIRED)

add_library(example_common OBJECT common.cpp)
target_link_libraries(example_common PUBLIC Lockstep::lockstep PRIVATE CLI11::CLI11)
target_compile_definitions(example_common PUBLIC EXAMPLE_COMMON_IS_LINKED)
target_compile_options(example_common PRIVATE -O0)  # it only reads the command line

add_custom_target(simulations)
foreach(name mandelbrot boris mirror heat poisson cylinder shear pic photons detector)
  add_executable(${name} ${name}.cpp)
  target_link_libraries(${name} PRIVATE example_common)
  add_dependencies(simulations ${name})
endforeach()

if(TARGET Lockstep::mpi)
  foreach(name boris heat pic)
    add_executable(${name}_mpi mpi/${name}.cpp)
    target_link_libraries(${name}_mpi PRIVATE example_common Lockstep::mpi)
    add_dependencies(simulations ${name}_mpi)
  endforeach()
endif()

add_subdirectory(kernels)
