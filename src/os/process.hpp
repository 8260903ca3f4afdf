// This process, and other programs, which are started without a shell.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace lockstep::os {

inline constexpr int signal_status = 128;

struct process_result {
  int status = 0;      ///< the exit status, or `signal_status` plus the signal that ended it
  std::string output;  ///< standard output and standard error, as they came
};

/// Runs `argv[0]`, found in PATH unless it has a slash, with `input` as its standard input, and waits for it.
/// Throws `error` if it cannot be started. While this process handles SIGTERM or SIGUSR1, as it does with a checkpoint,
/// those signals and Ctrl-C do not end the other program.
[[nodiscard]] process_result run_process(const std::vector<std::string>& argv, std::string_view input = {});

/// The file that `run_process` would run for this name.
[[nodiscard]] std::optional<std::filesystem::path> find_program(std::string_view name);

/// Replaces this process by the program with these bytes. Returns only if that failed, and `errno` says why.
void execute_from_memory(std::string_view program, char* const* argv);

[[nodiscard]] std::filesystem::path own_executable();

/// Like `std::atexit`, but `handler` gets the exit status, or 0 where the C library does not tell it. Call it once.
void at_exit(void (*handler)(int status));

}  // namespace lockstep::os
