lockstep_add_test(codegen_tests builder_test.cpp cpu_test.cpp gpu_test.cpp replay_test.cpp ../array/model_devices.cpp)
target_compile_options(codegen_tests PRIVATE -O0)  # the work is done in the library and in generated code
