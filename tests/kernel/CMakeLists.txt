lockstep_add_test(kernel_tests KERNELS values_test.cpp threads_test.cpp)
