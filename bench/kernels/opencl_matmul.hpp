// The tiled matmul on an OpenCL implementation for the CPU, such as PoCL, which compiles barriers away.
#pragma once

#include <optional>
#include <string>
#include <vector>

struct opencl_result {
  std::string platform;
  double seconds = 0;
  std::vector<float> product;
};

/// Multiplies the matrix by itself. Nothing if there is no such implementation.
#ifdef BENCH_HAS_OPENCL
std::optional<opencl_result> time_opencl_square(const std::vector<float>& matrix, int n, int tile);
#else
inline std::optional<opencl_result> time_opencl_square(const std::vector<float>&, int, int) { return {}; }
#endif
