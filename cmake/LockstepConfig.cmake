# find_package(Lockstep): the targets Lockstep::lockstep, Lockstep::inspect and Lockstep::command, and the functions for kernels.
if(CMAKE_VERSION VERSION_LESS 3.25)
  set(Lockstep_FOUND FALSE)
  set(Lockstep_NOT_FOUND_MESSAGE "Lockstep needs CMake 3.25 or later, and this is ${CMAKE_VERSION}")
  return()
endif()
cmake_policy(VERSION 3.25)

include(${CMAKE_CURRENT_LIST_DIR}/LockstepTargets.cmake)
include(${CMAKE_CURRENT_LIST_DIR}/LockstepKernels.cmake)
