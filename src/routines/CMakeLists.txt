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

# Highway's vector sort.
find_path(LOCKSTEP_HWY_INCLUDE_DIR hwy/contrib/sort/vqsort.h REQUIRED)
find_library(LOCKSTEP_HWY_LIBRARY hwy_contrib REQUIRED)
target_include_directories(lockstep SYSTEM PRIVATE ${LOCKSTEP_HWY_INCLUDE_DIR})
target_link_libraries(lockstep PRIVATE ${LOCKSTEP_HWY_LIBRARY})

# Their wide vectors never cross from one object file to another.
set_source_files_properties(correlate/host.cpp fft/host.cpp
                            TARGET_DIRECTORY lockstep PROPERTIES COMPILE_OPTIONS -Wno-psabi)
# The vectoriser has nothing to fuse: every fma of the first is written out, and the second has only integers.
set_source_files_properties(matmul/host.cpp sort/vector_sort.cpp
                            TARGET_DIRECTORY lockstep PROPERTIES COMPILE_OPTIONS -ftree-vectorize)
