cmake_minimum_required(VERSION 3.25)
project(Lockstep VERSION 0.1.0 LANGUAGES CXX)

option(LOCKSTEP_BUILD_TESTS "Build the tests" ${PROJECT_IS_TOP_LEVEL})
option(LOCKSTEP_BUILD_EXAMPLES "Build the examples" ${PROJECT_IS_TOP_LEVEL})
option(LOCKSTEP_BUILD_BENCH "Build the benchmarks" ${PROJECT_IS_TOP_LEVEL})
option(LOCKSTEP_BUILD_PYTHON "Build the Python package, if Python has nanobind and NumPy" ${PROJECT_IS_TOP_LEVEL})
option(LOCKSTEP_MPI "Build Lockstep::mpi, if MPI is found" ON)
option(LOCKSTEP_WERROR "Treat compiler warnings in Lockstep's own code as errors" OFF)
option(LOCKSTEP_USE_CCACHE "Compile through ccache if it is installed" ${PROJECT_IS_TOP_LEVEL})

include(GNUInstallDirs)
include(cmake/LockstepKernels.cmake)
include(cmake/settings.cmake)

find_package(Threads REQUIRED)
find_package(fmt REQUIRED)

add_library(lockstep SHARED)
add_library(Lockstep::lockstep ALIAS lockstep)
set_target_properties(lockstep PROPERTIES VERSION ${PROJECT_VERSION}
                                          SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})
target_include_directories(lockstep PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include> PRIVATE src)
# A short loop that straddles a fetch window runs a fifth slower, so without the alignment any edit would move timings.
target_compile_options(lockstep PRIVATE -fno-semantic-interposition -falign-loops=32)
target_link_options(lockstep PRIVATE LINKER:-Bsymbolic-functions)
target_link_libraries(lockstep PRIVATE fmt::fmt Threads::Threads ${CMAKE_DL_LIBS})
_lockstep_export_flags(lockstep)

add_subdirectory(src)
add_subdirectory(cli)

if(LOCKSTEP_BUILD_PYTHON)
  add_subdirectory(python)
endif()

if(LOCKSTEP_BUILD_EXAMPLES)
  add_subdirectory(examples)
endif()

if(LOCKSTEP_BUILD_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()

if(LOCKSTEP_BUILD_BENCH)
  add_subdirectory(bench)
  include(cmake/benchmarks.cmake)
endif()

include(cmake/install.cmake)
if(PROJECT_IS_TOP_LEVEL)
  include(cmake/package.cmake)
endif()
include(cmake/summary.cmake)
