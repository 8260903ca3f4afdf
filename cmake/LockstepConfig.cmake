# find_package(Lockstep): the targets Lockstep::lockstep, Lockstep::inspect and Lockstep::command, and the functions for kernels.
# The component mpi, which is the target Lockstep::mpi, is there if Lockstep was built with MPI.
if(CMAKE_VERSION VERSION_LESS 3.25)
  set(Lockstep_FOUND FALSE)
  set(Lockstep_NOT_FOUND_MESSAGE "Lockstep needs CMake 3.25 or later, and this is ${CMAKE_VERSION}")
  return()
endif()
cmake_policy(VERSION 3.25)

include(${CMAKE_CURRENT_LIST_DIR}/LockstepTargets.cmake)
include(${CMAKE_CURRENT_LIST_DIR}/LockstepKernels.cmake)

foreach(_lockstep_component IN LISTS Lockstep_FIND_COMPONENTS)
  if(TARGET Lockstep::${_lockstep_component})
    set(Lockstep_${_lockstep_component}_FOUND TRUE)
  elseif(Lockstep_FIND_REQUIRED_${_lockstep_component})
    set(Lockstep_FOUND FALSE)
    set(Lockstep_NOT_FOUND_MESSAGE "This Lockstep was built without the component ${_lockstep_component}")
  endif()
endforeach()
