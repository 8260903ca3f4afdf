// Other programs, started without a shell.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace lockstep::runtime {

struct process_result {
  int status = 0;      ///< the exit status, or 128 plus the signal that ended it
  std::string output;  ///< standard output and standard error, as they came
};

/// Runs `argv[0]`, found in PATH unless it has a slash, with `input` as its standard input, and waits for it.
/// Throws `error` if it cannot be started.
[[nodiscard]] process_result run_process(const std::vector<std::string>& argv, std::string_view input = {});

/// The file that `run_process` would run for this name.
[[nodiscard]] std::optional<std::filesystem::path> find_program(std::string_view name);

/// Text that changes when the file is replaced or edited: its real path, size and time. Starts no process.
[[nodiscard]] std::string file_identity(const std::filesystem::path& file);

/// A private folder for a compiler's files, removed with them when this goes.
class scratch_folder {
public:
  /// Inside the one that TMPDIR names, or else /tmp.
  scratch_folder();
  /// Inside `preferred`, or else /tmp.
  explicit scratch_folder(const std::string& preferred);
  scratch_folder(const scratch_folder&) = delete;
  scratch_folder& operator=(const scratch_folder&) = delete;
  ~scratch_folder();

  [[nodiscard]] const std::filesystem::path& path() const { return path_; }

private:
  std::filesystem::path path_;
};

/// All of a file, or nothing if it cannot be read.
[[nodiscard]] std::optional<std::string> read_file(const std::filesystem::path& file);

}  // namespace lockstep::runtime
