find_package(CLI11 REQUIRED)

foreach(name boris mandelbrot)
  add_executable(${name} ${name}.cpp)
  target_link_libraries(${name} PRIVATE Lockstep::lockstep CLI11::CLI11)
endforeach()

add_subdirectory(kernels)
