cmake_minimum_required(VERSION 3.25)
project(Consumer LANGUAGES CXX)

if(LOCKSTEP_URL)
  include(FetchContent)
  FetchContent_Declare(Lockstep GIT_REPOSITORY ${LOCKSTEP_URL} GIT_TAG HEAD)
  FetchContent_MakeAvailable(Lockstep)
else()
  find_package(Lockstep 0.1 REQUIRED OPTIONAL_COMPONENTS mpi)
endif()

set(CMAKE_CXX_STANDARD 17)

lockstep_add_executable(whole main.cpp kernel.cpp)

add_executable(part main.cpp kernel.cpp)
lockstep_target_kernels(part FAST_MATH kernel.cpp)

add_executable(plain plain.cpp)
target_link_libraries(plain PRIVATE Lockstep::lockstep)

if(Lockstep_mpi_FOUND)
  add_executable(ranks ranks.cpp)
  target_link_libraries(ranks PRIVATE Lockstep::mpi)
endif()
