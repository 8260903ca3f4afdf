lockstep_add_test(arm_tests arm_test.cpp coprocessor.cpp)
target_link_libraries(arm_tests PRIVATE random_program)
target_compile_definitions(arm_tests PRIVATE LOCKSTEP_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
target_compile_options(arm_tests PRIVATE -O0)
# The test compiles math_values.cpp and server.cpp for Arm. Here, the first gives this processor's values.
target_sources(arm_tests PRIVATE math_values.cpp)

# For the linter.
add_library(arm_server OBJECT EXCLUDE_FROM_ALL server.cpp)
