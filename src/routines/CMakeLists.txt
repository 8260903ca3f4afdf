add_subdirectory(fft)
add_subdirectory(matmul)
add_subdirectory(opencl)
add_subdirectory(order)
