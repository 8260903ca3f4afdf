file(GLOB tests CONFIGURE_DEPENDS *_test.cpp)
lockstep_add_test(inspect_test ${tests})
lockstep_test_uses_command(inspect_test)
find_package(nlohmann_json REQUIRED)
target_link_libraries(inspect_test PRIVATE Lockstep::inspect nlohmann_json::nlohmann_json)
target_compile_definitions(inspect_test PRIVATE MOCK_DRIVER="$<TARGET_FILE:mock_driver>")
add_dependencies(inspect_test mock_driver)
target_compile_options(inspect_test PRIVATE -O0)  # the work is done in the library and the command
