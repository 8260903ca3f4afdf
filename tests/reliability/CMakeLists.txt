lockstep_add_test(reliability_tests compiles_test.cpp memory_test.cpp process_test.cpp threads_test.cpp)
target_compile_options(reliability_tests PRIVATE -O0)  # the work is done in the library and in generated code
