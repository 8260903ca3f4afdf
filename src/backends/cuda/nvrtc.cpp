#include "backends/cuda/nvrtc.hpp"

#include <lockstep/detail/generated_kernel.hpp>

#include "backends/cuda/driver.hpp"
#include "backends/cuda/library.hpp"
#include "backends/library_search.hpp"
#include "runtime/files.hpp"
#include "runtime/kernel.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>

namespace lockstep::cuda {
namespace {

namespace fs = std::filesystem;

std::vector<std::string> candidates(int driver_version) {
  if (std::string chosen = get_nvrtc(); !chosen.empty()) return {std::move(chosen)};
  const std::vector<fs::path> folders = libraries::cuda_folders("cuda_nvrtc");
  std::vector<std::string> paths;
  for (int major = driver_version / 1000; major >= 12; --major) {
    const std::string name = fmt::format("libnvrtc.so.{}", major);
    paths.push_back(name);
    for (const fs::path& folder : folders) {
      if (std::error_code ignored; fs::exists(folder / name, ignored)) paths.push_back(folder / name);
    }
  }
  return paths;
}

}  // namespace

nvrtc::nvrtc(int architecture, int driver_version) {
  std::vector<std::string> reasons;
  for (const std::string& path : candidates(driver_version)) {
    try {
      adopt(path, architecture, driver_version);
      return;
    } catch (const device_error& problem) {
      reasons.emplace_back(problem.what());
    }
  }
  const bool needs_12 = driver_version < 13000 || architecture < 75;
  throw missing_compiler(
      fmt::format("cuda: no NVRTC was found that serves sm_{} with a driver for CUDA {} ({}); install the CUDA {} "
                  "toolkit or run `pip install "
                  "{}`, or set LOCKSTEP_NVRTC to the path of libnvrtc.so",
                  architecture, version_text(driver_version), fmt::join(reasons, "; "), needs_12 ? 12 : 13,
                  needs_12 ? "nvidia-cuda-nvrtc-cu12" : "nvidia-cuda-nvrtc"));
}

void nvrtc::adopt(const std::string& path, int architecture, int driver_version) {
  const library opened{path};
  int (*get_version)(int* major, int* minor) = nullptr;
  int (*count_architectures)(int* count) = nullptr;
  int (*list_architectures)(int* architectures) = nullptr;
  opened.bind(get_version, "nvrtcVersion");
  opened.bind(count_architectures, "nvrtcGetNumSupportedArchs");
  opened.bind(list_architectures, "nvrtcGetSupportedArchs");
  opened.bind(create_, "nvrtcCreateProgram");
  opened.bind(destroy_, "nvrtcDestroyProgram");
  opened.bind(compile_, "nvrtcCompileProgram");
  opened.bind(error_string_, "nvrtcGetErrorString");
  opened.bind(log_.size, "nvrtcGetProgramLogSize");
  opened.bind(log_.copy, "nvrtcGetProgramLog");
  opened.bind(ptx_.size, "nvrtcGetPTXSize");
  opened.bind(ptx_.copy, "nvrtcGetPTX");
  opened.bind(cubin_.size, "nvrtcGetCUBINSize");
  opened.bind(cubin_.copy, "nvrtcGetCUBIN");

  int major = 0, minor = 0, count = 0;
  get_version(&major, &minor);
  if (major > driver_version / 1000)
    throw device_error(fmt::format("{} is of CUDA {}, too new for the driver", path, major));
  count_architectures(&count);
  std::vector<int> known(static_cast<std::size_t>(count));
  list_architectures(known.data());
  const auto above = std::ranges::upper_bound(known, architecture);
  if (above == known.begin()) throw device_error(fmt::format("{} no longer knows sm_{}", path, architecture));
  architecture_ = *std::prev(above);
  makes_cubin_ = architecture_ == architecture;

  // NVRTC opens its built-ins by their bare name, which finds a copy beside it only if that is open already.
  const fs::path file = libraries::file_holding(reinterpret_cast<const void*>(get_version));
  dlopen((file.parent_path() / fmt::format("libnvrtc-builtins.so.{}.{}", major, minor)).c_str(), RTLD_NOW | RTLD_LOCAL);
  file_identity_ = fmt::format("NVRTC {}.{} {}", major, minor, runtime::file_identity(file));
}

std::vector<std::string> nvrtc::options(const runtime::compile_request& request) const {
  const bool fast = request.mode == math_mode::fast;
  std::vector<std::string> list{fmt::format("-arch={}_{}", makes_cubin_ ? "sm" : "compute", architecture_),
                                fast ? "--fmad=true" : "--fmad=false", "--std=c++20"};
  if (request.uses_vocabulary) {
    list.insert(list.end(), {"--pre-include=lockstep.hpp", "--device-as-default-execution-space"});
    if (fast) list.emplace_back("-DLOCKSTEP_FAST_MATH=1");
  }
  return list;
}

std::string nvrtc::identity(const runtime::compile_request& request) const {
  return fmt::format("{}\n{}", file_identity_, fmt::join(options(request), "\n"));
}

std::string nvrtc::product::of(void* program) const {
  std::size_t bytes = 0;
  size(program, &bytes);
  std::string result(bytes, '\0');
  if (bytes != 0) copy(program, result.data());
  return result;
}

std::string nvrtc::compile(const runtime::compile_request& request, output wanted) const {
  const std::string source{request.source};
  const std::string header{request.uses_vocabulary ? runtime::kernel_vocabulary() : ""};
  const char* const header_text = header.c_str();
  const char* const header_name = "lockstep.hpp";
  const std::vector<std::string> words = options(request);
  std::vector<const char*> pointers;
  for (const std::string& word : words) pointers.push_back(word.c_str());

  void* program = nullptr;
  int result = create_(&program, source.c_str(), "kernel.cu", 1, &header_text, &header_name);
  const std::unique_ptr<void*, decltype(destroy_)> owner{&program, destroy_};
  if (result == 0) result = compile_(program, static_cast<int>(pointers.size()), pointers.data());
  if (result != 0) {
    throw compile_error(
        fmt::format("cuda: NVRTC could not compile a kernel ({}); LOCKSTEP_DUMP=source shows the source\n{}",
                    error_string_(result), log_.of(program).c_str()));
  }
  if (wanted == output::loadable && makes_cubin_) return cubin_.of(program);
  std::string text = ptx_.of(program);
  if (text.ends_with('\0')) text.pop_back();
  return text;
}

}  // namespace lockstep::cuda

std::string lockstep::detail::ptx_of(const generated_kernel& text, std::size_t parameters, int architecture) {
  const std::string source = runtime::kernel_source(text.source, text.function, parameters, 0);
  return cuda::nvrtc{architecture}.compile({.source = source, .mode = get_math_mode(), .uses_vocabulary = true},
                                           cuda::nvrtc::output::ptx);
}
