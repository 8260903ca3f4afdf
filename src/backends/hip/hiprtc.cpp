#include "backends/hip/hiprtc.hpp"

#include <lockstep/error.hpp>

#include "os/files.hpp"
#include "os/library_search.hpp"
#include "os/shared_library.hpp"

#include <fmt/format.h>

namespace lockstep::hip {
namespace {

std::vector<std::string> candidates(const std::filesystem::path& runtime) {
  if (std::string chosen = get_hiprtc(); !chosen.empty()) return {std::move(chosen)};
  std::vector<std::string> paths = os::rocm_candidates("hiprtc");
  if (runtime.empty()) return paths;
  // Until ROCm 7 the runtime holds the compiler too.
  const std::string name = runtime.filename();
  const std::size_t ending = name.find(".so");
  paths.insert(paths.begin(), runtime);
  if (ending != std::string::npos)
    paths.insert(paths.begin(), runtime.parent_path() / ("libhiprtc" + name.substr(ending)));
  return paths;
}

/// A user's text needs no marks on its functions, as with NVRTC.
std::string whole_source(const runtime::compile_request& request) {
  if (!request.uses_vocabulary) return fmt::format("{}\n#line 1 \"kernel.hip\"\n{}", preamble, request.source);
  return fmt::format("#pragma clang force_cuda_host_device begin\n{}\n{}\n#pragma clang force_cuda_host_device end\n",
                     runtime::kernel_vocabulary(), request.source);
}

std::string product_of(void* program, int (*size)(void*, std::size_t*), int (*copy)(void*, char*)) {
  std::size_t bytes = 0;
  size(program, &bytes);
  std::string result(bytes, '\0');
  if (bytes != 0) copy(program, result.data());
  return result;
}

}  // namespace

hiprtc::hiprtc(std::string architecture, const std::filesystem::path& runtime)
    : architecture_(std::move(architecture)) {
  std::string reason;
  for (const std::string& path : candidates(runtime)) {
    try {
      const os::shared_library opened{path};
#define LOCKSTEP_BIND(result, name, ...) opened.bind(api_.name, #name);
      LOCKSTEP_HIPRTC_CALLS(LOCKSTEP_BIND)
#undef LOCKSTEP_BIND
      file_identity_ = os::file_identity(os::file_holding(reinterpret_cast<const void*>(api_.hiprtcCompileProgram)));
      return;
    } catch (const device_error& problem) {
      if (reason.empty()) reason = problem.what();
    }
  }
  throw missing_compiler(fmt::format(
      "hip: hiprtc was not found ({}); install ROCm, or set LOCKSTEP_HIPRTC to the path of libhiprtc.so", reason));
}

std::vector<std::string> hiprtc::options(const runtime::compile_request& request) const {
  const bool fast = request.mode == math_mode::fast;
  std::vector<std::string> list{"--offload-arch=" + architecture_,
                                "-std=c++20",
                                "-O3",
                                fast ? "-ffp-contract=fast" : "-ffp-contract=off",
                                "-fno-gpu-flush-denormals-to-zero",
                                "-fhip-fp32-correctly-rounded-divide-sqrt",
                                "-fno-strict-aliasing",
                                "-w"};
  if (!request.uses_vocabulary) list.emplace_back("-fwrapv");
  if (request.uses_vocabulary && fast) list.emplace_back("-DLOCKSTEP_FAST_MATH=1");
  return list;
}

std::string hiprtc::identity(const runtime::compile_request& request) const {
  return fmt::format("hiprtc {}\n{}\n{}", file_identity_, fmt::join(options(request), "\n"), preamble);
}

std::string hiprtc::compile(const runtime::compile_request& request) const {
  const std::vector<std::string> words = options(request);
  std::vector<const char*> pointers;
  for (const std::string& word : words) pointers.push_back(word.c_str());

  void* program = nullptr;
  int result = api_.hiprtcCreateProgram(&program, whole_source(request).c_str(), "kernel.hip", 0, nullptr, nullptr);
  if (result != 0)
    throw compile_error(fmt::format("hip: hiprtc did not start ({})", api_.hiprtcGetErrorString(result)));
  const std::unique_ptr<void*, decltype(api_.hiprtcDestroyProgram)> owner{&program, api_.hiprtcDestroyProgram};
  result = api_.hiprtcCompileProgram(program, static_cast<int>(pointers.size()), pointers.data());
  if (result != 0) {
    throw compile_error(
        fmt::format("hip: hiprtc could not compile a kernel for {} ({}); LOCKSTEP_DUMP=source shows the source\n{}",
                    architecture_, api_.hiprtcGetErrorString(result),
                    product_of(program, api_.hiprtcGetProgramLogSize, api_.hiprtcGetProgramLog).c_str()));
  }
  return product_of(program, api_.hiprtcGetCodeSize, api_.hiprtcGetCode);
}

}  // namespace lockstep::hip
