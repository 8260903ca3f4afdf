find_package(CLI11 REQUIRED)

foreach(name boris mandelbrot)
  add_executable(${name} ${name}.cpp)
  target_link_libraries(${name} PRIVATE Lockstep::lockstep CLI11::CLI11)
  # The work is done in generated code, and the parser of options takes a long time to optimise.
  target_compile_options(${name} PRIVATE -O0)
endforeach()

add_subdirectory(kernels)
