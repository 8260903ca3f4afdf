lockstep_add_test(pass_tests buffer_assignment_test.cpp common_subexpressions_test.cpp fuse_test.cpp loops_test.cpp)
target_compile_options(pass_tests PRIVATE -O0)
