// One OpenCL device: what it says of itself, and its context, which is made when it is first needed.
#pragma once

#include "backends/opencl/api.hpp"
#include "os/fork.hpp"

#include <memory>
#include <string>
#include <string_view>

namespace lockstep::opencl {

/// `call` is a `query_call` with all but its last three arguments.
template <class Call>
[[nodiscard]] std::string text_from(Call call) {
  size_t bytes = 0;
  call(0, nullptr, &bytes);
  std::string text(bytes, '\0');
  call(bytes, text.data(), nullptr);
  return text.c_str();  // NOLINT(readability-redundant-string-cstr): without the final zero
}

template <class T>
[[nodiscard]] T property_of(handle device, query which) {
  T value{};
  cl().device_info(device, which, sizeof value, &value, nullptr);
  return value;
}
template <>
[[nodiscard]] inline std::string property_of(handle device, query which) {
  return text_from([&](auto... rest) { return cl().device_info(device, which, rest...); });
}

/// Lives until the process ends.
class context {
public:
  context(handle device, std::string id) : device_(device), id_(std::move(id)) {}

  [[nodiscard]] handle device() const { return device_; }
  [[nodiscard]] const std::string& id() const { return id_; }
  [[nodiscard]] handle get();
  /// For work that belongs to no stream.
  [[nodiscard]] handle spare_queue();
  [[nodiscard]] handle make_queue();

  /// A driver's threads do not exist in a forked child.
  [[nodiscard]] bool usable() const { return os::fork_depth() == made_at_depth_; }
  /// Throws `device_error` unless `usable`.
  void enter() const;
  /// Throws unless the call succeeded. `doing` follows "could not".
  void check(status code, std::string_view doing) const;

  /// Takes ownership of an object, which a forked child leaves alone.
  [[nodiscard]] std::shared_ptr<void> own(handle object, status (*release)(handle)) const;
  [[nodiscard]] std::shared_ptr<void> make_buffer(size_t bytes);

private:
  handle device_;
  std::string id_;
  int made_at_depth_ = os::fork_depth();
  std::once_flag started_, spare_made_;
  handle context_ = nullptr, spare_ = nullptr;
};

}  // namespace lockstep::opencl
