find_package(CUDAToolkit 12 QUIET)
if(LOCKSTEP_CUDA AND CUDAToolkit_FOUND)
  lockstep_add_executable(bench_vocabulary_gpu gpu.cu)
endif()
