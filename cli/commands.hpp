// The subcommands, each in a file of its name. main.cpp fills in their options, and prints what they throw.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "compiler.hpp"
#include "input.hpp"
#include "words.hpp"

namespace lockstep::cli {

struct run_options {
  program_options program;
  std::string device;
  words rest;  ///< the command line from the first file on
};

enum class product : std::uint8_t { executable, ptx, sass, assembly };

struct build_options {
  program_options program;
  std::string output;
  words targets;
  product emit = product::executable;
};

struct compat_options {
  std::string file;
  source_options source;
  words gpus;
  std::optional<std::string> driver;
  bool list = false, json = false;
};

struct bench_options {
  std::string device;
  double seconds = 0.3;  ///< for each figure
  bool json = false;
};

/// Becomes the program.
[[noreturn]] void run(run_options options);
void build(const build_options& options);
/// Returns the exit status.
[[nodiscard]] int compat(const compat_options& options);
void bench(const bench_options& options);
void list_devices();
void list_targets();

}  // namespace lockstep::cli
