# `make package`: what `cmake --install` installs, as an archive and, where dpkg is at hand, as a Debian package.
set(CPACK_GENERATOR TGZ)
find_program(LOCKSTEP_DPKG_SHLIBDEPS dpkg-shlibdeps)
find_program(LOCKSTEP_FILE file)
if(LOCKSTEP_DPKG_SHLIBDEPS AND LOCKSTEP_FILE)
  list(APPEND CPACK_GENERATOR DEB)
endif()

set(CPACK_PACKAGE_NAME lockstep)
set(CPACK_PACKAGE_CONTACT "The Lockstep project")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "computing on GPUs and CPUs with the same bits")
set(CPACK_PACKAGE_DESCRIPTION "A C++20 library for array code and kernels, and a command that runs such
programs and inspects CUDA binaries. The Python package is a wheel of its own.")
set(CPACK_PACKAGE_DIRECTORY ${PROJECT_BINARY_DIR}/package)
set(CPACK_PACKAGE_FILE_NAME lockstep-${PROJECT_VERSION}-linux-${CMAKE_SYSTEM_PROCESSOR})
set(CPACK_STRIP_FILES ON)
set(CPACK_VERBATIM_VARIABLES ON)

set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION libdevel)
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS ON)
# That finds the libraries that are linked. These are the programs that are started, and the libraries that are opened.
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_DEPENDS "g++ (>= 4:12) | clang, binutils")
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS libopenblas0)
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "cmake (>= 3.25), ocl-icd-libopencl1")

include(CPack)
