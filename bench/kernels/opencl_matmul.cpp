#include "opencl_matmul.hpp"

#include "report.hpp"

#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>

#include <array>

namespace {

const char* source = R"(
#pragma OPENCL FP_CONTRACT OFF
kernel void matmul(global const float* a, global const float* b, global float* product, int n) {
  local float a_tile[TILE][TILE];
  local float b_tile[TILE][TILE];
  const int x = get_local_id(0), y = get_local_id(1), column = get_global_id(0), row = get_global_id(1);
  float sum = 0;
  for (int start = 0; start < n; start += TILE) {
    a_tile[y][x] = a[row * n + start + x];
    b_tile[y][x] = b[(start + y) * n + column];
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int k = 0; k < TILE; ++k) sum += a_tile[y][k] * b_tile[k][x];
    barrier(CLK_LOCAL_MEM_FENCE);
  }
  product[row * n + column] = sum;
})";

void check(cl_int status) {
  if (status != CL_SUCCESS) throw std::runtime_error("OpenCL error " + std::to_string(status));
}

opencl_result run_on(cl_device_id device, const std::vector<float>& matrix, int n, int tile) {
  const std::size_t bytes = matrix.size() * sizeof(float);
  cl_context context = clCreateContext(nullptr, 1, &device, nullptr, nullptr, nullptr);
  cl_command_queue queue = clCreateCommandQueue(context, device, 0, nullptr);
  cl_program program = clCreateProgramWithSource(context, 1, &source, nullptr, nullptr);
  check(clBuildProgram(program, 1, &device, ("-DTILE=" + std::to_string(tile)).c_str(), nullptr, nullptr));
  cl_kernel kernel = clCreateKernel(program, "matmul", nullptr);
  cl_mem in = clCreateBuffer(context, CL_MEM_READ_ONLY, bytes, nullptr, nullptr);
  cl_mem out = clCreateBuffer(context, CL_MEM_WRITE_ONLY, bytes, nullptr, nullptr);
  check(clEnqueueWriteBuffer(queue, in, CL_TRUE, 0, bytes, matrix.data(), 0, nullptr, nullptr));
  for (const cl_uint index : {0, 1, 2}) check(clSetKernelArg(kernel, index, sizeof(cl_mem), index == 2 ? &out : &in));
  check(clSetKernelArg(kernel, 3, sizeof n, &n));

  const auto twice = [](int size) {
    return std::array{static_cast<std::size_t>(size), static_cast<std::size_t>(size)};
  };
  opencl_result result{.platform = "OpenCL", .product = matrix};
  result.seconds = median_seconds(5, [&] {
    check(clEnqueueNDRangeKernel(queue, kernel, 2, nullptr, twice(n).data(), twice(tile).data(), 0, nullptr, nullptr));
    check(clFinish(queue));
  });
  check(clEnqueueReadBuffer(queue, out, CL_TRUE, 0, bytes, result.product.data(), 0, nullptr, nullptr));
  return result;
}

}  // namespace

std::optional<opencl_result> time_opencl_square(const std::vector<float>& matrix, int n, int tile) {
  std::array<cl_platform_id, 8> platforms{};
  clGetPlatformIDs(platforms.size(), platforms.data(), nullptr);
  for (cl_platform_id platform : platforms) {
    cl_device_id device = nullptr;
    if (platform == nullptr || clGetDeviceIDs(platform, CL_DEVICE_TYPE_CPU, 1, &device, nullptr) != CL_SUCCESS)
      continue;
    opencl_result result = run_on(device, matrix, n, tile);
    std::array<char, 256> name{};
    clGetPlatformInfo(platform, CL_PLATFORM_NAME, name.size() - 1, name.data(), nullptr);
    if (std::string{name.data()} == "Portable Computing Language") result.platform = "PoCL";
    return result;
  }
  return {};
}
