find_package(OpenMP REQUIRED COMPONENTS CXX)
add_executable(bench_arrays_cpu cpu.cpp)
target_link_libraries(bench_arrays_cpu PRIVATE Lockstep::lockstep OpenMP::OpenMP_CXX)
# The peers get every instruction of this processor.
target_compile_options(bench_arrays_cpu PRIVATE -O3 -march=native -ffp-contract=off -Wno-psabi)

add_executable(bench_arrays_opencl opencl.cpp)
target_link_libraries(bench_arrays_opencl PRIVATE Lockstep::lockstep)

find_package(CUDAToolkit 12 QUIET)
if(LOCKSTEP_CUDA AND CUDAToolkit_FOUND)
  lockstep_add_executable(bench_arrays_gpu gpu.cu)
endif()
