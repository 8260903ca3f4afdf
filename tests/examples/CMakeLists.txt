lockstep_add_test(example_tests simulations_test.cpp)
lockstep_test_uses_command(example_tests)
add_dependencies(example_tests simulations)
target_compile_definitions(example_tests PRIVATE LOCKSTEP_EXAMPLES="$<TARGET_FILE_DIR:boris>")
target_compile_options(example_tests PRIVATE -O0)  # the work is done in other programs
