find_library(MPFR_LIBRARY mpfr REQUIRED)

lockstep_add_test(math_test functions_test.cpp philox_test.cpp optimised.cpp)
target_link_libraries(math_test PRIVATE ${MPFR_LIBRARY})
set_source_files_properties(optimised.cpp PROPERTIES COMPILE_OPTIONS "-O3;-march=native;-ffp-contract=fast")

add_executable(math_sweep EXCLUDE_FROM_ALL sweep.cpp)
target_include_directories(math_sweep PRIVATE ${PROJECT_SOURCE_DIR}/tests)
target_compile_options(math_sweep PRIVATE -march=native)
target_link_libraries(math_sweep PRIVATE Lockstep::lockstep fmt::fmt ${MPFR_LIBRARY})
