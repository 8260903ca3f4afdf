# A library of its own, so that nothing else needs MPI.
set(MPI_CXX_SKIP_MPICXX ON)
find_package(MPI 3.0 QUIET COMPONENTS CXX GLOBAL)
if(NOT MPI_FOUND)
  return()
endif()

add_library(lockstep_mpi SHARED
  channel.cpp checkpoint.cpp histograms.cpp job.cpp partition.cpp reductions.cpp scatter_add.cpp shipment.cpp)
add_library(Lockstep::mpi ALIAS lockstep_mpi)
set_target_properties(lockstep_mpi PROPERTIES
  OUTPUT_NAME lockstep-mpi EXPORT_NAME mpi INSTALL_RPATH $ORIGIN INSTALL_RPATH_USE_LINK_PATH ON
  LIBRARY_OUTPUT_DIRECTORY $<TARGET_FILE_DIR:lockstep>)
if(NOT SKBUILD)
  set_target_properties(lockstep_mpi PROPERTIES VERSION ${PROJECT_VERSION}
                                                SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})
endif()
target_include_directories(lockstep_mpi PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(lockstep_mpi PUBLIC Lockstep::lockstep PRIVATE MPI::MPI_CXX fmt::fmt)
# It records operations and calls MPI, so it is built for a short compile.
target_compile_options(lockstep_mpi PRIVATE $<$<CONFIG:Release>:-O1>)
install(TARGETS lockstep_mpi EXPORT LockstepTargets)
