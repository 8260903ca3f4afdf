# A library of its own, which only `lockstep run --check` links: it has the names of ThreadSanitizer's hooks.
add_library(lockstep_check SHARED
  allocations.cpp checker.cpp convergence.cpp findings.cpp hooks.cpp launch_trace.cpp ordering.cpp symbols.cpp)
set_target_properties(lockstep_check PROPERTIES OUTPUT_NAME lockstep-check CXX_VISIBILITY_PRESET hidden INSTALL_RPATH $ORIGIN
                                                LIBRARY_OUTPUT_DIRECTORY $<TARGET_FILE_DIR:lockstep>)
target_include_directories(lockstep_check PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(lockstep_check PRIVATE Lockstep::lockstep fmt::fmt)
