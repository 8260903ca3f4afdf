# Linked statically, so that the library runs where Boost is not installed.
set(Boost_USE_STATIC_LIBS ON)
find_package(Boost CONFIG REQUIRED COMPONENTS context)
target_link_libraries(lockstep PRIVATE $<BUILD_INTERFACE:Boost::context>)

# Threads and exit handlers run this library's code for as long as the process lives.
target_link_options(lockstep PRIVATE LINKER:-z,nodelete)

add_subdirectory(hip)

include(${PROJECT_SOURCE_DIR}/cmake/LockstepFlags.cmake)
list(JOIN LOCKSTEP_FUSING_GCC_VERSIONS [[","]] versions)
set_source_files_properties(cpu/compiler.cpp TARGET_DIRECTORY lockstep
                            PROPERTIES COMPILE_DEFINITIONS LOCKSTEP_FUSING_GCC_VERSIONS="${versions}")
