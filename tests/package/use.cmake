# Builds and runs consumer/ in a temporary folder. WAY is "installed" or "fetched".
cmake_minimum_required(VERSION 3.25)

set(shared_settings CMAKE_BUILD_TYPE CMAKE_CXX_COMPILER CMAKE_CXX_FLAGS CMAKE_PREFIX_PATH LOCKSTEP_CUDA LOCKSTEP_WERROR)
load_cache(${LOCKSTEP_BUILD} READ_WITH_PREFIX "" ${shared_settings} CMAKE_GENERATOR LOCKSTEP_CCACHE Lockstep_SOURCE_DIR)
if(WAY STREQUAL fetched AND NOT EXISTS ${Lockstep_SOURCE_DIR}/.git)
  message(STATUS "Skipped: the source is no git repository")
  return()
endif()

execute_process(COMMAND mktemp -d OUTPUT_VARIABLE temporary OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
set(work "${temporary}/with space")
set(ENV{LOCKSTEP_CACHE_DIR} ${work}/cache)
set(ENV{LOCKSTEP_DEVICE} cpu)

function(fail reason)
  file(REMOVE_RECURSE ${temporary})
  message(FATAL_ERROR "${reason}")
endfunction()

# Runs a command, which must end with STATUS (by default 0) and print something that matches the pattern.
function(expect pattern)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" STATUS "")
  if(NOT arg_STATUS)
    set(arg_STATUS 0)
  endif()
  execute_process(COMMAND ${arg_UNPARSED_ARGUMENTS} WORKING_DIRECTORY ${work}
                  RESULT_VARIABLE status OUTPUT_VARIABLE output ERROR_VARIABLE output)
  if(NOT status EQUAL arg_STATUS OR NOT output MATCHES "${pattern}")
    fail("${ARGN}\nwas to end with ${arg_STATUS} and print '${pattern}', but ended with ${status} after:\n${output}")
  endif()
  set(output "${output}" PARENT_SCOPE)
endfunction()

file(COPY ${CMAKE_CURRENT_LIST_DIR}/consumer DESTINATION ${work})
foreach(setting IN LISTS shared_settings)
  file(APPEND ${work}/settings.cmake "set(${setting} [[${${setting}}]] CACHE STRING \"\")\n")
endforeach()
set(configure ${CMAKE_COMMAND} -S consumer -B build -G ${CMAKE_GENERATOR} -C settings.cmake -DCMAKE_CUDA_ARCHITECTURES=86-real)

if(WAY STREQUAL installed)
  expect("Installing" ${CMAKE_COMMAND} --install ${LOCKSTEP_BUILD} --prefix ${work}/first)
  file(RENAME ${work}/first ${work}/moved)
  expect("Generating done" ${configure} -DLockstep_ROOT=${work}/moved)
else()
  expect("tests OFF, examples OFF, bench OFF" ${configure} -DLOCKSTEP_URL=file://${Lockstep_SOURCE_DIR})
  # What is built is the working tree: it has the changes not yet committed, and ccache knows its paths.
  expect("Generating done" ${configure} -DFETCHCONTENT_SOURCE_DIR_LOCKSTEP=${Lockstep_SOURCE_DIR} -DLOCKSTEP_USE_CCACHE=ON)
endif()

expect("kernel.cpp" ${CMAKE_COMMAND} --build build --verbose --target whole part plain)
string(REGEX MATCH nvcc has_nvcc "${output}")
if(has_nvcc AND (NOT output MATCHES "code=sm_86" OR output MATCHES "code=(sm_75|compute)"))
  fail("CMAKE_CUDA_ARCHITECTURES was not followed:\n${output}")
endif()
if(NOT output MATCHES "-ffp-contract=off[^\n]*/plain.cpp" OR output MATCHES "(-ffp-contract|\\+\\+20)[^\n]*/part.dir/main.cpp")
  fail("Lockstep's flags are not on the right files:\n${output}")
endif()
expect("^42 exact\n$" build/whole)
expect("^42 fast\n$" build/part)
expect("^cpu\n$" build/plain)

if(WAY STREQUAL installed)
  expect("-I ${work}/moved/include.*-L ${work}/moved/lib.*\n42 exact\n$"
         moved/bin/lockstep run -v consumer/main.cpp consumer/kernel.cpp)
  if(NOT CMAKE_CXX_FLAGS MATCHES -fsanitize=thread)  # the checker takes the place of that sanitizer
    expect("^consumer/mistaken.cpp:[0-9]+: error: out-of-bounds" STATUS 66 moved/bin/lockstep run --check consumer/mistaken.cpp)
  endif()
  if(EXISTS ${LOCKSTEP_BUILD}/lib/liblockstep-mpi.so)
    expect("ranks" ${CMAKE_COMMAND} --build build --target ranks)
  endif()
  if(has_nvcc)
    set(ENV{CPLUS_INCLUDE_PATH} ${work}/moved/include)  # makes it a system folder, as /usr/local/include is
    expect("calling a __host__ function" STATUS 1 moved/bin/lockstep build --emit ptx consumer/mistaken.cpp)
  endif()
endif()
file(REMOVE_RECURSE ${temporary})
