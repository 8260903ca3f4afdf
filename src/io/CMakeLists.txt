find_package(PNG REQUIRED)
# Debian's CMake package for libzip cannot be loaded unless its command-line tools are installed too.
find_path(LOCKSTEP_ZIP_INCLUDE_DIR zip.h REQUIRED)
find_library(LOCKSTEP_ZIP_LIBRARY zip REQUIRED)
target_include_directories(lockstep SYSTEM PRIVATE ${PNG_PNG_INCLUDE_DIR} ${LOCKSTEP_ZIP_INCLUDE_DIR})
target_link_libraries(lockstep PRIVATE ${PNG_LIBRARIES} ${LOCKSTEP_ZIP_LIBRARY})
