#include "backends/opencl/api.hpp"

#include <lockstep/error.hpp>

#include "os/shared_library.hpp"

#include <fmt/core.h>

namespace lockstep::opencl {
namespace {

api load() try {
  const os::shared_library from{"libOpenCL.so.1"};
  api calls{};
  from.bind(calls.platforms, "clGetPlatformIDs");
  from.bind(calls.devices, "clGetDeviceIDs");
  from.bind(calls.platform_info, "clGetPlatformInfo");
  from.bind(calls.device_info, "clGetDeviceInfo");
  from.bind(calls.program_info, "clGetProgramInfo");
  from.bind(calls.kernel_info, "clGetKernelInfo");
  from.bind(calls.event_info, "clGetEventInfo");
  from.bind(calls.event_time, "clGetEventProfilingInfo");
  from.bind(calls.build_info, "clGetProgramBuildInfo");
  from.bind(calls.make_context, "clCreateContext");
  from.bind(calls.make_queue, "clCreateCommandQueue");
  from.bind(calls.make_buffer, "clCreateBuffer");
  from.bind(calls.program_from_source, "clCreateProgramWithSource");
  from.bind(calls.program_from_binary, "clCreateProgramWithBinary");
  from.bind(calls.make_kernel, "clCreateKernel");
  from.bind(calls.release_queue, "clReleaseCommandQueue");
  from.bind(calls.release_buffer, "clReleaseMemObject");
  from.bind(calls.release_program, "clReleaseProgram");
  from.bind(calls.release_event, "clReleaseEvent");
  from.bind(calls.build, "clBuildProgram");
  from.bind(calls.set_argument, "clSetKernelArg");
  from.bind(calls.flush, "clFlush");
  from.bind(calls.finish, "clFinish");
  from.bind(calls.wait, "clWaitForEvents");
  from.bind(calls.read, "clEnqueueReadBuffer");
  from.bind(calls.write, "clEnqueueWriteBuffer");
  from.bind(calls.copy, "clEnqueueCopyBuffer");
  from.bind(calls.fill, "clEnqueueFillBuffer");
  from.bind(calls.migrate, "clEnqueueMigrateMemObjects");
  from.bind(calls.launch, "clEnqueueNDRangeKernel");
  from.bind(calls.marker, "clEnqueueMarkerWithWaitList");
  from.bind(calls.barrier, "clEnqueueBarrierWithWaitList");
  return calls;
} catch (const device_error& problem) {
  throw device_error(
      fmt::format("the OpenCL loader was not found ({}); install it (Debian: ocl-icd-libopencl1), and "
                  "your device's OpenCL driver",
                  problem.what()));
}

}  // namespace

const api& cl() {
  static const api calls = load();
  return calls;
}

}  // namespace lockstep::opencl
