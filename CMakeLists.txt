cmake_minimum_required(VERSION 3.25)
project(Lockstep VERSION 0.1.0 LANGUAGES CXX)

option(LOCKSTEP_BUILD_TESTS "Build the tests" ${PROJECT_IS_TOP_LEVEL})

find_package(Threads REQUIRED)
find_package(fmt REQUIRED)

# Each folder under src/ adds its own sources to this one library.
add_library(lockstep SHARED)
add_library(Lockstep::lockstep ALIAS lockstep)
target_compile_features(lockstep PUBLIC cxx_std_20)
target_include_directories(lockstep PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include> PRIVATE src)
target_compile_options(lockstep PUBLIC $<$<COMPILE_LANGUAGE:CXX>:-ffp-contract=off>
                                PRIVATE -Wall -Wextra -fno-semantic-interposition)
target_link_libraries(lockstep PRIVATE fmt::fmt Threads::Threads ${CMAKE_DL_LIBS})

add_subdirectory(src/runtime)

if(LOCKSTEP_BUILD_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
