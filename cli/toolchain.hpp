// Where the compilers are, and this installation's own headers and library.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

#include "words.hpp"

namespace lockstep::cli {

struct host_compiler {
  words command;                  ///< "g++", or "ccache g++"
  std::filesystem::path program;  ///< the last program among those words
  std::string version;            ///< "12.2.0"
};

/// `LOCKSTEP_CXX`, else `CXX`, else `c++`. Throws `missing_compiler`.
[[nodiscard]] host_compiler find_host_compiler();

/// `LOCKSTEP_NVCC`, else `CUDACXX`, else the one in `PATH`, `CUDA_HOME`, `CUDA_PATH` or /usr/local/cuda.
/// Throws `missing_compiler` if a variable names one that is not there.
[[nodiscard]] std::optional<std::filesystem::path> find_nvcc();

/// Throws `missing_compiler`, saying that `purpose` needs it.
[[nodiscard]] std::filesystem::path require_nvcc(std::string_view purpose);

/// What to do where nvcc is missing.
inline constexpr std::string_view nvcc_remedy = "install the CUDA toolkit, or set LOCKSTEP_NVCC to the path of nvcc";

/// nvdisasm, beside nvcc or in `PATH`. Throws `missing_compiler`.
[[nodiscard]] std::filesystem::path require_disassembler(const std::filesystem::path& nvcc);

/// A Clang that compiles for AMD's GPUs: `LOCKSTEP_HIPCXX`, else `HIPCXX`, else ROCm's, else the newest in `PATH`.
/// Throws `missing_compiler` if a variable names one that will not do.
[[nodiscard]] std::optional<std::filesystem::path> find_hip_compiler();

/// Throws `missing_compiler`, saying that `purpose` needs it.
[[nodiscard]] std::filesystem::path require_hip_compiler(std::string_view purpose);

[[nodiscard]] std::string hip_compiler_remedy();

/// `ROCM_PATH`, else /opt/rocm. It need not exist.
[[nodiscard]] std::filesystem::path rocm_folder();

/// The folder that holds `lockstep/kernel.hpp`.
[[nodiscard]] std::filesystem::path header_folder();

/// The folder of the library that this command has loaded.
[[nodiscard]] std::filesystem::path library_folder();

}  // namespace lockstep::cli
