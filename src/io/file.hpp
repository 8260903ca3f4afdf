// Opening a file to read, replacing one whole, and the errors of both.
#pragma once

#include <lockstep/io/error.hpp>

#include "os/files.hpp"

#include <fmt/core.h>

#include <cstdint>
#include <cstdio>
#include <memory>

namespace lockstep::io {

/// What an error is about.
struct subject {
  const char* call;  ///< the public name, without "ls::"
  std::string file;
  std::string part{};  ///< within the file

  [[nodiscard]] std::string message(std::string_view problem) const;

  template <class Error = format_error, class... Values>
  [[noreturn]] void refuse(fmt::format_string<Values...> problem, Values&&... values) const {
    throw Error(message(fmt::format(problem, std::forward<Values>(values)...)));
  }
  [[noreturn]] void cannot_read(int code) const;
  [[noreturn]] void cannot_write(int code) const;
  /// For a file that does not begin as `expected` does. Says what it is instead, if `start` shows that.
  [[noreturn]] void refuse_foreign(std::string_view start, std::string_view expected) const;
};

/// "a PNG picture", for a file that begins like one; empty for any unknown kind.
[[nodiscard]] std::string_view kind_of(std::string_view start);

/// Deflate cannot pack more than this many bytes into one, which bounds what a file's header may claim.
inline constexpr std::uint64_t most_inflation = 1032;

struct stream_closer {
  void operator()(std::FILE* stream) const { std::fclose(stream); }
};
using stream = std::unique_ptr<std::FILE, stream_closer>;

class input_file {
public:
  explicit input_file(subject about);

  [[nodiscard]] std::FILE* get() const { return stream_.get(); }
  [[nodiscard]] std::FILE* release() { return stream_.release(); }
  /// Throws for a pipe.
  [[nodiscard]] std::uint64_t size() const;
  /// The first few bytes, wherever the position is.
  [[nodiscard]] std::string start() const;
  /// Returns fewer only at the end.
  std::size_t read(void* to, std::size_t bytes) const;

private:
  subject about_;
  stream stream_;
};

/// Buffers the writes to an `os::draft_file`. A pipe or a device is written directly.
class output_file {
public:
  explicit output_file(subject about);

  [[nodiscard]] const subject& about() const { return about_; }
  [[nodiscard]] std::FILE* get() const { return stream_.get(); }
  /// Where the bytes go for now. It ends as the file's name does.
  [[nodiscard]] const std::string& path() const { return draft_ ? draft_->path() : about_.file; }

  void write(std::string_view bytes) const;
  void commit();
  /// Also survives a loss of power. The file that it replaces gets the name `previous`.
  void commit_durably(const std::string& previous);

private:
  subject about_;
  std::optional<os::draft_file> draft_;
  std::string buffer_;  ///< outlives the stream
  stream stream_;
};

}  // namespace lockstep::io
