// Reading a file, replacing one in a single step, and temporary folders.
#pragma once

#include "os/descriptor.hpp"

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

/// A new file next to its target, whose place it takes in `commit`. Until then a failure loses nothing.
///
/// A target's draft always has the same name, so the next process clears what a killed one has left. A lock on it makes
/// a second writer wait. Failures throw `std::system_error`.
class draft_file {
public:
  /// If `target` is a link, the file that it leads to is replaced. The umask applies to `permissions`.
  explicit draft_file(const std::filesystem::path& target, unsigned permissions = 0666);
  draft_file(const draft_file&) = delete;
  draft_file& operator=(const draft_file&) = delete;
  ~draft_file();

  /// It ends as the target's name does.
  [[nodiscard]] static std::string path_for(std::filesystem::path target);

  [[nodiscard]] const std::string& target() const { return target_; }
  [[nodiscard]] const std::string& path() const { return path_; }
  [[nodiscard]] const descriptor& file() const { return file_; }
  void commit();

private:
  std::string target_, path_;
  descriptor file_;
  bool is_committed_ = false;
};

/// All of a file, or nothing if it cannot be read.
[[nodiscard]] std::optional<std::string> read_file(const std::filesystem::path& file);

/// UTF-8 for text that begins with UTF-16's byte-order mark. Takes what it could decode off the front of `text`.
[[nodiscard]] std::string decode_utf16(std::string_view& text);

}  // namespace lockstep::os
