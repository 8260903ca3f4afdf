// The files that compilers are given, and give back.
#pragma once

#include <filesystem>
#include <optional>
#include <string>

namespace lockstep::os {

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

}  // namespace lockstep::os
