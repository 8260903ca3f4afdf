lockstep_add_test(cli_test command_test.cpp)
lockstep_test_uses_command(cli_test)
target_compile_definitions(cli_test PRIVATE LOCKSTEP_VERSION="${PROJECT_VERSION}")
target_compile_options(cli_test PRIVATE -O0)  # the work is done in the command
