#include "backends/cuda/nvrtc.hpp"

#include <lockstep/detail/generated_kernel.hpp>

#include "backends/cuda/driver.hpp"
#include "os/files.hpp"
#include "os/library_search.hpp"
#include "runtime/kernel.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>

namespace lockstep::cuda {
namespace {

namespace fs = std::filesystem;

/// NVRTC before 12.3 lacks this built-in. The only constants that our headers make with it are infinity and NaN, and
/// those can be had by dividing.
constexpr std::string_view bit_cast_substitute = R"(
template <class To, class From>
__host__ __device__ inline To lockstep_copy_bits(const From& from) {
  union bits { __host__ __device__ bits() {} To value; } to;
  memcpy(&to.value, &from, sizeof(To));
  return to.value;
}
template <class To, class From>
__host__ __device__ constexpr To lockstep_bit_cast(const From& from) {
  if constexpr (requires { To(0.5); from >> 1; } && !requires(To to) { to >> 1; }) {
    constexpr unsigned long long infinity = sizeof(To) == 4 ? 0xffULL << 23 : 0x7ffULL << 52;
    if (__builtin_is_constant_evaluated() && from == infinity) return To(1.0 / 0.0);
    if (__builtin_is_constant_evaluated() && from == (infinity | infinity >> 1)) return To(-(0.0 / 0.0));
  }
  return lockstep_copy_bits<To>(from);
}
#define __builtin_bit_cast(To, ...) lockstep_bit_cast<To>(__VA_ARGS__)
)";

std::pair<int, int> version_of(const os::shared_library& opened) {
  int (*get_version)(int* major, int* minor) = nullptr;
  opened.bind(get_version, "nvrtcVersion");
  std::pair<int, int> version;
  get_version(&version.first, &version.second);
  return version;
}

/// Those of the files that open, the newest release first. Adds why the others do not to `reasons`.
std::vector<os::shared_library> newest_first(const std::vector<std::string>& paths, std::vector<std::string>& reasons) {
  std::vector<os::shared_library> found;
  for (const std::string& path : paths) {
    try {
      const os::shared_library opened{path};
      found.insert(std::ranges::upper_bound(found, version_of(opened), std::greater{}, version_of), opened);
    } catch (const device_error& problem) {
      reasons.emplace_back(problem.what());
    }
  }
  return found;
}

/// A list for each major release that the driver allows, the newest first.
std::vector<std::vector<std::string>> candidates(int driver_version) {
  if (std::string chosen = get_nvrtc(); !chosen.empty()) return {{std::move(chosen)}};
  std::vector<std::vector<std::string>> lists;
  for (int major = driver_version / 1000; major >= 12; --major)
    lists.push_back(os::cuda_candidates("cuda_nvrtc", fmt::format("libnvrtc.so.{}", major)));
  return lists;
}

}  // namespace

nvrtc::nvrtc(int architecture, int driver_version) {
  std::vector<std::string> reasons;
  for (const std::vector<std::string>& paths : candidates(driver_version)) {
    for (const os::shared_library& opened : newest_first(paths, reasons)) {
      try {
        adopt(opened, architecture, driver_version);
        return;
      } catch (const device_error& problem) {
        reasons.emplace_back(problem.what());
      }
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

void nvrtc::adopt(const os::shared_library& opened, int architecture, int driver_version) {
  const std::string& path = opened.path();
  const auto [major, minor] = version_of(opened);
  if (major < 12) throw device_error(fmt::format("{} is of CUDA {}, too old for C++20", path, major));
  if (major > driver_version / 1000)
    throw device_error(fmt::format("{} is of CUDA {}, too new for the driver", path, major));
  substitutes_ = major == 12 && minor < 3 ? bit_cast_substitute : "";

  int (*count_architectures)(int* count) = nullptr;
  int (*list_architectures)(int* architectures) = nullptr;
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

  int count = 0;
  count_architectures(&count);
  std::vector<int> known(static_cast<std::size_t>(count));
  list_architectures(known.data());
  const auto above = std::ranges::upper_bound(known, architecture);
  if (above == known.begin()) throw device_error(fmt::format("{} no longer knows sm_{}", path, architecture));
  architecture_ = *std::prev(above);
  makes_cubin_ = architecture_ == architecture;

  // NVRTC opens its built-ins by their bare name, which finds a copy beside it only if that is open already.
  const fs::path file = os::file_holding(reinterpret_cast<const void*>(compile_));
  const fs::path builtins = file.parent_path() / fmt::format("libnvrtc-builtins.so.{}.{}", major, minor);
  file_identity_ = fmt::format("NVRTC {}.{} {}", major, minor, os::file_identity(file));
  if (os::shared_library::try_open(builtins)) return;
  try {
    static_cast<void>(compile({.source = "__global__ void nothing() {}"}));  // it may find them elsewhere
  } catch (const compile_error&) {
    throw device_error(fmt::format("{} cannot compile, and {} is missing", path, builtins.string()));
  }
}

std::vector<std::string> nvrtc::options(const runtime::compile_request& request) const {
  const bool fast = request.mode == math_mode::fast;
  std::vector<std::string> list{fmt::format("-arch={}_{}", makes_cubin_ ? "sm" : "compute", architecture_),
                                fast ? "--fmad=true" : "--fmad=false", "--std=c++20"};
  if (request.uses_vocabulary || !substitutes_.empty()) list.emplace_back("--pre-include=lockstep.hpp");
  if (request.uses_vocabulary) {
    list.emplace_back("--device-as-default-execution-space");
    if (fast) list.emplace_back("-DLOCKSTEP_FAST_MATH=1");
  }
  return list;
}

std::string nvrtc::identity(const runtime::compile_request& request) const {
  return fmt::format("{}{}\n{}", file_identity_, substitutes_, fmt::join(options(request), "\n"));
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
  const std::string header =
      fmt::format("{}{}", substitutes_, request.uses_vocabulary ? runtime::kernel_vocabulary() : "");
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
