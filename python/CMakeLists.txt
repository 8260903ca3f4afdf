# The Python package. The target lockstep_python leaves it in python/ of the build folder, ready to import.
find_package(Python 3.11 QUIET COMPONENTS Interpreter Development.Module)
if(Python_FOUND)
  execute_process(COMMAND ${Python_EXECUTABLE} -c "import nanobind, numpy; print(nanobind.cmake_dir())"
                  OUTPUT_VARIABLE nanobind_folder OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
endif()
if(NOT nanobind_folder)
  if(SKBUILD)
    message(FATAL_ERROR "The package needs Python 3.11 or later with its headers (python3-dev), nanobind and NumPy")
  endif()
  return()
endif()
set(nanobind_DIR ${nanobind_folder})
find_package(nanobind CONFIG REQUIRED)

set(package ${CMAKE_CURRENT_BINARY_DIR}/lockstep)

# Each src/bind_*.cpp registers itself. They only describe functions, so they are built for a short compile.
file(GLOB bindings CONFIGURE_DEPENDS src/bind_*.cpp)
set_source_files_properties(${bindings} PROPERTIES COMPILE_OPTIONS -O1)
file(GLOB sources CONFIGURE_DEPENDS src/*.cpp)
list(FILTER sources EXCLUDE REGEX /mpi_module.cpp$)
nanobind_add_module(lockstep_core NOMINSIZE NB_SUPPRESS_WARNINGS ${sources})
set_target_properties(lockstep_core PROPERTIES OUTPUT_NAME _core LIBRARY_OUTPUT_DIRECTORY ${package})
set_source_files_properties(src/module.cpp PROPERTIES COMPILE_DEFINITIONS LOCKSTEP_VERSION="${PROJECT_VERSION}")
target_link_libraries(lockstep_core PRIVATE Lockstep::lockstep)
target_compile_options(nanobind-static PRIVATE -O2 -Wno-error)

# A module of its own, so that the package loads without MPI.
if(TARGET Lockstep::mpi)
  nanobind_add_module(lockstep_python_mpi NOMINSIZE NB_SUPPRESS_WARNINGS src/mpi_module.cpp)
  set_target_properties(lockstep_python_mpi PROPERTIES OUTPUT_NAME _mpi LIBRARY_OUTPUT_DIRECTORY ${package}
                                                       INSTALL_RPATH $ORIGIN/${CMAKE_INSTALL_LIBDIR})
  target_compile_options(lockstep_python_mpi PRIVATE -O0)
  target_link_libraries(lockstep_python_mpi PRIVATE Lockstep::mpi)
  add_dependencies(lockstep_core lockstep_python_mpi)
  if(SKBUILD)
    install(TARGETS lockstep_python_mpi LIBRARY DESTINATION .)
  endif()
endif()

# Links, so that an edit to the Python source needs no build.
file(GLOB_RECURSE modules CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/lockstep lockstep/*.py lockstep/*.hpp
     lockstep/py.typed)
file(GLOB_RECURSE old_links ${package}/*.py ${package}/*.hpp)
file(REMOVE ${package}/py.typed ${old_links})
foreach(module IN LISTS modules)
  cmake_path(GET module PARENT_PATH folder)
  file(MAKE_DIRECTORY ${package}/${folder})
  file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/lockstep/${module} ${package}/${module} SYMBOLIC COPY_ON_ERROR)
endforeach()

list(TRANSFORM modules PREPEND lockstep/)
add_custom_command(
  OUTPUT ${package}/_core/__init__.pyi
  COMMAND ${Python_EXECUTABLE} ${CMAKE_CURRENT_SOURCE_DIR}/write_stubs.py ${package}
  DEPENDS lockstep_core write_stubs.py core.pyi.in ${modules}
  VERBATIM)
add_custom_target(lockstep_python ALL DEPENDS ${package}/_core/__init__.pyi)
set_target_properties(lockstep_python PROPERTIES LOCKSTEP_INTERPRETER "${Python_VERSION} (${Python_EXECUTABLE})")

# In a wheel, the prefix is the package's own folder.
if(SKBUILD)
  # A wheel has no links, so the versioned names would each be a copy.
  foreach(library lockstep lockstep_check lockstep_inspect)
    set_property(TARGET ${library} PROPERTY VERSION)
    set_property(TARGET ${library} PROPERTY SOVERSION)
  endforeach()
  set_target_properties(lockstep_core PROPERTIES INSTALL_RPATH $ORIGIN/${CMAKE_INSTALL_LIBDIR})
  install(TARGETS lockstep_core LIBRARY DESTINATION .)
  install(DIRECTORY ${package}/_core DESTINATION .)
endif()
