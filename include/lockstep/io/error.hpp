// What reading or writing a file throws. The message names the file and the cause.
#pragma once

#include <lockstep/error.hpp>

#include <string>

namespace lockstep {

/// A file cannot be read or written.
class file_error : public error {
public:
  explicit file_error(const std::string& message, int code = 0) : error(message), code_(code) {}
  /// The system's `errno`, or 0.
  [[nodiscard]] int code() const { return code_; }

private:
  int code_;
};

/// A file is cut short, damaged, or of another kind.
class format_error : public file_error {
public:
  using file_error::file_error;
};

}  // namespace lockstep
