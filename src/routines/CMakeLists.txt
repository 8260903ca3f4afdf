# GPUs compile the .h files of this folder at run time, so the library holds their text: see gpu/embedded.hpp.
file(GLOB_RECURSE portable CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *.h)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${portable})
set(rows "")
foreach(path IN LISTS portable)
  file(READ ${path} text)
  string(APPEND rows "{\"routines/${path}\", R\"source(${text})source\"},\n")
endforeach()
configure_file(gpu/embedded.cpp.in embedded.cpp @ONLY)
target_sources(lockstep PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/embedded.cpp)

# Its wide vectors never cross from one object file to another.
set_source_files_properties(fft/host.cpp TARGET_DIRECTORY lockstep PROPERTIES COMPILE_OPTIONS -Wno-psabi)
# Every fma in this file is written out, so the vectoriser has nothing to fuse.
set_source_files_properties(matmul/host.cpp TARGET_DIRECTORY lockstep PROPERTIES COMPILE_OPTIONS -ftree-vectorize)
