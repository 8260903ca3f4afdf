# Other projects use Lockstep from outside the checkout.
foreach(way IN ITEMS installed fetched)
  add_test(NAME package.${way}
           COMMAND ${CMAKE_COMMAND} -DWAY=${way} -DLOCKSTEP_BUILD=${PROJECT_BINARY_DIR} -P ${CMAKE_CURRENT_SOURCE_DIR}/use.cmake)
  set_tests_properties(package.${way} PROPERTIES LABELS package SKIP_REGULAR_EXPRESSION "-- Skipped: " COST 100)
endforeach()
