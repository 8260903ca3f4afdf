# mpi_tests starts jobs, of the examples and of mpi_member. Without MPI it skips.
lockstep_add_test(mpi_tests jobs_test.cpp)
lockstep_test_uses_command(mpi_tests)
target_compile_options(mpi_tests PRIVATE -O0)
if(NOT TARGET Lockstep::mpi OR NOT MPIEXEC_EXECUTABLE OR NOT LOCKSTEP_BUILD_EXAMPLES)
  target_compile_definitions(mpi_tests PRIVATE MPIEXEC="" PROGRAMS="" MOCK_DRIVER="")
  return()
endif()

add_executable(mpi_member member.cpp)
target_include_directories(mpi_member PRIVATE ${PROJECT_SOURCE_DIR}/tests)
target_link_libraries(mpi_member PRIVATE Lockstep::mpi MPI::MPI_CXX GTest::gtest)
target_compile_options(mpi_member PRIVATE -O0)

add_dependencies(mpi_tests mpi_member mock_driver boris heat pic boris_mpi heat_mpi pic_mpi)
target_compile_definitions(mpi_tests PRIVATE MPIEXEC="${MPIEXEC_EXECUTABLE}" PROGRAMS="$<TARGET_FILE_DIR:mpi_member>"
                                             MOCK_DRIVER="$<TARGET_FILE:mock_driver>")
