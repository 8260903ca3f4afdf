// From source files to objects, programs and assembly, through the cache.
#pragma once

#include <filesystem>
#include <string>
#include <string_view>

#include "dependencies.hpp"
#include "toolchain.hpp"
#include "words.hpp"

namespace lockstep::cli {

/// What the user says about a program.
struct program_options {
  words files;
  words include_folders, definitions, library_folders, libraries;
  words cxx_flags, nvcc_flags;
  bool verbose = false;
  bool plain_nvcc = false;  ///< leave nvcc its own floating-point defaults, whatever the math mode
  bool check = false;       ///< instrument it for the checker, and link that
};

/// What its kernels are compiled for, as well as the CPU.
struct gpu_code {
  std::filesystem::path program;  ///< nvcc, or Clang for AMD's GPUs
  words architectures;            ///< of one vendor; none: the host compiler does everything

  [[nodiscard]] bool is_for_amd() const;
};

[[nodiscard]] bool is_source_file(std::string_view name);
[[nodiscard]] bool is_cuda_file(std::string_view name);

/// Compilers print their own messages; after those, a failure is a `compile_error`.
class compiler {
public:
  /// Checks that the files and the host compiler exist. `local` code may use all that this machine's CPU has.
  compiler(program_options program, bool local);

  /// Spelt so that a compiler takes none for a flag.
  [[nodiscard]] const words& files() const { return program_.files; }

  /// Whether a file is CUDA, or includes <lockstep/kernel.hpp>.
  [[nodiscard]] bool has_kernels() const;

  [[nodiscard]] cached_file executable(const gpu_code& gpu) const;
  [[nodiscard]] std::string object(const std::string& file, const gpu_code& gpu) const;
  [[nodiscard]] std::string host_assembly(const std::string& file) const;
  [[nodiscard]] std::string ptx(const std::string& file, const gpu_code& gpu) const;
  [[nodiscard]] std::string sass(const std::string& file, const gpu_code& gpu) const;
  [[nodiscard]] std::string amdgcn(const std::string& file, const gpu_code& gpu) const;

private:
  [[nodiscard]] bool has_kernels(const std::string& file) const;
  [[nodiscard]] std::string with_host(const std::string& file, const words& stage) const;
  [[nodiscard]] std::string with_nvcc(const std::string& file, const gpu_code& gpu, const words& stage) const;
  [[nodiscard]] words clang_command(const std::string& file, const gpu_code& gpu) const;
  /// Runs a compiler that takes GCC's flags, unless the cache has its output.
  [[nodiscard]] std::string output_of(words command, const std::string& file, std::string_view purpose) const;
  [[nodiscard]] cached_file link(const words& objects, const words& flags) const;
  [[nodiscard]] words recipe(const words& command) const;
  [[nodiscard]] words header_folders(const std::string& file) const;
  void execute(const words& command, std::string_view purpose) const;

  program_options program_;
  host_compiler host_;
  words host_flags_;
  words surroundings_;  ///< what else a compiler's output depends on
};

}  // namespace lockstep::cli
