add_subdirectory(arrays)
add_subdirectory(kernels)
add_subdirectory(vocabulary)
add_subdirectory(command)
