add_subdirectory(fft)
add_subdirectory(matmul)
add_subdirectory(order)
