// Other programs, started without a shell.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace lockstep::os {

struct process_result {
  int status = 0;      ///< the exit status, or 128 plus the signal that ended it
  std::string output;  ///< standard output and standard error, as they came
};

/// Runs `argv[0]`, found in PATH unless it has a slash, with `input` as its standard input, and waits for it.
/// Throws `error` if it cannot be started. While this process handles SIGTERM or SIGUSR1, as it does with a checkpoint,
/// those signals and Ctrl-C do not end the other program.
[[nodiscard]] process_result run_process(const std::vector<std::string>& argv, std::string_view input = {});

/// The file that `run_process` would run for this name.
[[nodiscard]] std::optional<std::filesystem::path> find_program(std::string_view name);

}  // namespace lockstep::os
