# The text of each .cl file becomes a constant of program.hpp.
file(GLOB kernels CONFIGURE_DEPENDS *.cl)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${kernels})
set(definitions "")
foreach(path IN LISTS kernels)
  get_filename_component(name ${path} NAME_WE)
  file(READ ${path} text)
  string(APPEND definitions "const std::string_view ${name} = R\"source(#line 1 \"${name}.cl\"\n${text})source\";\n")
endforeach()
configure_file(sources.cpp.in sources.cpp @ONLY)

target_sources(lockstep PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/sources.cpp)
