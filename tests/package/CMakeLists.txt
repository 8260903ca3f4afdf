# Other projects use Lockstep from outside the checkout.
foreach(way IN ITEMS installed fetched packed)
  add_test(NAME package.${way}
           COMMAND ${CMAKE_COMMAND} -DWAY=${way} -DLOCKSTEP_BUILD=${PROJECT_BINARY_DIR} -P ${CMAKE_CURRENT_SOURCE_DIR}/use.cmake)
  set_tests_properties(package.${way} PROPERTIES LABELS package SKIP_REGULAR_EXPRESSION "-- Skipped: " COST 100 TIMEOUT 1800)
endforeach()

# Each public header compiles alone, with no GPU toolkit and none of the library's dependencies.
set(public ${PROJECT_SOURCE_DIR}/include)
file(GLOB_RECURSE headers RELATIVE ${public} CONFIGURE_DEPENDS ${public}/*.hpp)
list(FILTER headers EXCLUDE REGEX /detail/)
add_library(headers_alone OBJECT)
foreach(header IN LISTS headers)
  file(CONFIGURE OUTPUT alone/${header}.cpp CONTENT "#include <${header}>\n")
  target_sources(headers_alone PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/alone/${header}.cpp)
endforeach()
target_link_libraries(headers_alone PRIVATE Lockstep::lockstep)
set_target_properties(headers_alone PROPERTIES EXPORT_COMPILE_COMMANDS OFF)

# Under UBSan, GCC accepts fewer constant expressions: it will not compare an address with null, for example.
add_test(NAME Headers.CompileUnderSanitizers
         COMMAND ${CMAKE_CXX_COMPILER} -std=c++20 -fsyntax-only -fsanitize=address,undefined -I${public}
                 ${PROJECT_SOURCE_DIR}/examples/boris.cpp)

# For the linter.
add_library(consumer_sources OBJECT EXCLUDE_FROM_ALL
            consumer/kernel.cpp consumer/main.cpp consumer/mistaken.cpp consumer/plain.cpp consumer/ranks.cpp)
target_link_libraries(consumer_sources PRIVATE Lockstep::lockstep)
