find_package(CLI11 REQUIRED)
find_package(nlohmann_json REQUIRED)

block()
  include(${PROJECT_SOURCE_DIR}/cmake/LockstepFlags.cmake)
  cmake_path(ABSOLUTE_PATH installed_headers BASE_DIRECTORY ${CMAKE_INSTALL_PREFIX})
  file(RELATIVE_PATH headers_from_bin ${CMAKE_INSTALL_FULL_BINDIR} ${installed_headers})
  string(REGEX MATCHALL "-fsanitize=[^ ]+" sanitizers "${CMAKE_CXX_FLAGS}")
  configure_file(config.hpp.in config.hpp @ONLY)
endblock()

add_executable(lockstep_command
  main.cpp bench.cpp build.cpp compat.cpp compat_text.cpp devices.cpp ptx.cpp run.cpp targets.cpp
  architectures.cpp compiler.cpp dependencies.cpp files.cpp input.cpp json.cpp toolchain.cpp)
add_executable(Lockstep::command ALIAS lockstep_command)
set_target_properties(lockstep_command PROPERTIES OUTPUT_NAME lockstep EXPORT_NAME command)
add_dependencies(lockstep_command lockstep_check)
if(TARGET lockstep_mpi)
  add_dependencies(lockstep_command lockstep_mpi)
endif()
# src/ supplies the library's own means of starting programs and of caching.
target_include_directories(lockstep_command PRIVATE ${PROJECT_SOURCE_DIR}/src ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(lockstep_command PRIVATE Lockstep::inspect CLI11::CLI11 fmt::fmt nlohmann_json::nlohmann_json
                                               Threads::Threads)
# The parser runs for microseconds, and takes a long time to optimise.
set_source_files_properties(main.cpp ptx.cpp PROPERTIES COMPILE_OPTIONS -O0)
set_source_files_properties(json.cpp PROPERTIES COMPILE_OPTIONS -O1)
