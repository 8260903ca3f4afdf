find_package(GTest REQUIRED)

add_library(lockstep_test_main STATIC main.cpp)
target_link_libraries(lockstep_test_main PUBLIC GTest::gtest)

# lockstep_add_test(<name> <file>... [KERNELS <file>...])
# One executable for each folder of tests. They may look at the library's internals.
function(lockstep_add_test name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" KERNELS)
  add_executable(${name} ${arg_UNPARSED_ARGUMENTS})
  target_include_directories(${name} PRIVATE ${PROJECT_SOURCE_DIR}/src ${PROJECT_SOURCE_DIR}/tests)
  target_link_libraries(${name} PRIVATE Lockstep::lockstep fmt::fmt lockstep_test_main)
  if(arg_KERNELS)
    lockstep_target_kernels(${name} ${arg_KERNELS})
    set_target_properties(${name} PROPERTIES LOCKSTEP_FLAGS_PER_FILE OFF)
  endif()

  set(script ${CMAKE_CURRENT_BINARY_DIR}/${name}_suites.cmake)
  file(GENERATE OUTPUT ${script} CONTENT "include([[${PROJECT_SOURCE_DIR}/tests/suites.cmake]])
add_suites(${name} [[$<TARGET_FILE:${name}>]] [[${PROJECT_BINARY_DIR}/test-cache]])\n")
  set_property(DIRECTORY APPEND PROPERTY TEST_INCLUDE_FILES ${script})
endfunction()

# For tests that include support/command.hpp.
function(lockstep_test_uses_command name)
  add_dependencies(${name} lockstep_command)
  target_compile_definitions(${name} PRIVATE LOCKSTEP_COMMAND="$<TARGET_FILE:lockstep_command>"
                                             LOCKSTEP_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
endfunction()

add_subdirectory(math)
add_subdirectory(kernel)
add_subdirectory(passes)
add_subdirectory(array)
add_subdirectory(codegen)
add_subdirectory(runtime)
add_subdirectory(reliability)
add_subdirectory(hip)
if(NOT CMAKE_CXX_FLAGS MATCHES -fsanitize)  # it has a heap of its own, at a fixed address
  add_subdirectory(arm)
endif()
add_subdirectory(io)
add_subdirectory(cli)
add_subdirectory(inspect)
if(NOT CMAKE_CXX_FLAGS MATCHES -fsanitize=thread)  # the checker takes the place of that sanitizer
  add_subdirectory(check)
endif()
if(LOCKSTEP_BUILD_EXAMPLES)
  add_subdirectory(examples)
endif()
add_subdirectory(mpi)
add_subdirectory(package)
add_subdirectory(long)
