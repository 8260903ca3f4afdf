lockstep_add_test(kernel_tests KERNELS arrays_test.cpp values_test.cpp threads_test.cpp)

if(TARGET kernel_course)
  # Listed under KERNELS so that it knows, as the lessons do, whether nvcc was there.
  lockstep_add_test(course_tests KERNELS course_test.cpp)
  add_dependencies(course_tests kernel_course)
  target_compile_definitions(course_tests PRIVATE LOCKSTEP_LESSONS="${PROJECT_BINARY_DIR}/bin/kernels")
endif()
