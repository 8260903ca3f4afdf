# A GPU compiles the text of steps.hpp, so that the arithmetic is written once.
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS steps.hpp)
file(READ steps.hpp fft_steps)
string(REGEX REPLACE "#(include|pragma once)[^\n]*" "" fft_steps "${fft_steps}")
configure_file(steps_text.cpp.in steps_text.cpp @ONLY)

target_sources(lockstep PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/steps_text.cpp)

# Its wide vectors never cross from one object file to another.
set_source_files_properties(host.cpp TARGET_DIRECTORY lockstep PROPERTIES COMPILE_OPTIONS -Wno-psabi)
