lockstep_add_test(runtime_tests backend_test.cpp queue_test.cpp KERNELS kernel_test.cpp)
