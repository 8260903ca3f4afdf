lockstep_add_test(check_test check_test.cpp)
lockstep_test_uses_command(check_test)
target_compile_options(check_test PRIVATE -O0)  # the work is done in other programs

# The test compiles this program through the command. Here it gets warnings and the linter.
add_library(check_mistakes OBJECT mistakes.cpp)
target_link_libraries(check_mistakes PRIVATE Lockstep::lockstep)
target_compile_options(check_mistakes PRIVATE -O0)
