add_executable(bench_command command.cpp)
add_dependencies(bench_command lockstep_command)
target_include_directories(bench_command PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(bench_command PRIVATE Lockstep::lockstep)
target_compile_definitions(bench_command PRIVATE LOCKSTEP_COMMAND="$<TARGET_FILE:lockstep_command>"
                                                 LOCKSTEP_SOURCE_DIR="${PROJECT_SOURCE_DIR}")

# The command compiles this one. The target is for the linter.
add_library(bench_million_threads OBJECT EXCLUDE_FROM_ALL million_threads.cpp)
target_link_libraries(bench_million_threads PRIVATE Lockstep::lockstep)

add_executable(bench_ptx ptx.cpp)
target_include_directories(bench_ptx PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(bench_ptx PRIVATE Lockstep::inspect)
