// An open file, closed when this goes.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <utility>

namespace lockstep::os {

class descriptor {
public:
  /// Takes the result of `open` or its kin, a failure included.
  explicit descriptor(int number = -1) : number_(number) {}
  descriptor(descriptor&& other) noexcept : number_(std::exchange(other.number_, -1)) {}
  descriptor& operator=(descriptor&&) = delete;
  ~descriptor();

  /// A file that exists in memory alone, open at its start. Throws `error`.
  [[nodiscard]] static descriptor in_memory(const char* name, std::string_view contents);

  [[nodiscard]] int number() const { return number_; }
  explicit operator bool() const { return number_ >= 0; }

  /// From the start of the file, wherever its position is.
  [[nodiscard]] std::optional<std::string> read_all() const;
  /// On failure, `errno` says why.
  [[nodiscard]] bool write_all(std::string_view bytes) const;

private:
  int number_;
};

/// What `errno`, or another such code, means.
[[nodiscard]] std::string system_message(int code);

}  // namespace lockstep::os
