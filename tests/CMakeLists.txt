find_package(GTest REQUIRED)

# One executable for each folder of tests. They may look at the library's internals.
function(lockstep_add_test name)
  add_executable(${name} ${ARGN})
  target_include_directories(${name} PRIVATE ${PROJECT_SOURCE_DIR}/src ${PROJECT_SOURCE_DIR}/tests)
  target_link_libraries(${name} PRIVATE Lockstep::lockstep fmt::fmt GTest::gtest_main)
  add_test(NAME ${name} COMMAND ${name})
endfunction()
