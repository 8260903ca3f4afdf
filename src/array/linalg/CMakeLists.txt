target_sources(lockstep PRIVATE
  covariance.cpp einsum.cpp factorisations.cpp fft.cpp matmul.cpp norms.cpp products.cpp solvers.cpp support.cpp
  transforms.cpp)
