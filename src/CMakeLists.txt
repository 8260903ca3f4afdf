# Every source in these folders belongs to the one library, so a new file needs no entry here.
set(layers os ir runtime backends passes codegen routines exec trace numpy scipy io)
list(TRANSFORM layers APPEND /*.cpp)
file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${layers})
target_sources(lockstep PRIVATE ${sources})

# The strided copies are the slow path of every CPU kernel; -O2 does not vectorise them.
set_source_files_properties(ir/strided_copy.cpp TARGET_DIRECTORY lockstep PROPERTIES COMPILE_OPTIONS -O3)
# Its functions have a copy for processors with FMA, which a vectoriser must not use: see LockstepFlags.cmake.
set_source_files_properties(ir/ops/math_calls.cpp TARGET_DIRECTORY lockstep
                            PROPERTIES COMPILE_OPTIONS -fno-tree-vectorize)

# These have dependencies, or embed text.
add_subdirectory(runtime)
add_subdirectory(backends)
add_subdirectory(routines)
add_subdirectory(io)

# Libraries of their own.
add_subdirectory(check)
add_subdirectory(inspect)
if(LOCKSTEP_MPI)
  add_subdirectory(mpi)
endif()
