add_library(mock_hip MODULE mock_runtime.cpp played_gpu.cpp)
target_include_directories(mock_hip PRIVATE ${PROJECT_SOURCE_DIR}/src ${PROJECT_SOURCE_DIR}/tests)
target_link_libraries(mock_hip PRIVATE Lockstep::lockstep fmt::fmt)

lockstep_add_test(hip_tests compiled_test.cpp mock_test.cpp programs.cpp)
lockstep_test_uses_command(hip_tests)
add_dependencies(hip_tests mock_hip)
target_link_libraries(hip_tests PRIVATE random_program)

# An absent tool is named *-NOTFOUND, and its tests are skipped.
include(${PROJECT_SOURCE_DIR}/cmake/LockstepFlags.cmake)
_lockstep_look_for_hip()
target_compile_definitions(hip_tests PRIVATE MOCK_HIP="$<TARGET_FILE:mock_hip>" HIP_CLANG="${LOCKSTEP_HIPCXX}"
                                             HIP_LIBRARY="${LOCKSTEP_HIP_LIBRARY}")
foreach(target mock_hip hip_tests)
  target_compile_options(${target} PRIVATE -O0)
endforeach()

find_path(LOCKSTEP_HIP_HEADERS hip/hiprtc.h HINTS $ENV{ROCM_PATH}/include /opt/rocm/include)
if(LOCKSTEP_HIP_HEADERS)
  add_test(NAME Hip.DeclarationsMatchItsHeaders
           COMMAND ${CMAKE_CXX_COMPILER} -std=c++20 -fsyntax-only -D__HIP_PLATFORM_AMD__ -I${LOCKSTEP_HIP_HEADERS}
                   -I${PROJECT_SOURCE_DIR}/src ${CMAKE_CURRENT_SOURCE_DIR}/declarations.cpp)
else()
  add_test(NAME Hip.DeclarationsMatchItsHeaders COMMAND ${CMAKE_COMMAND} -E echo "Skipped: HIP's headers were not found")
  set_tests_properties(Hip.DeclarationsMatchItsHeaders PROPERTIES SKIP_REGULAR_EXPRESSION Skipped)
endif()
