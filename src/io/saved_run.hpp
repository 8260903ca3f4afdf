// The entries of a checkpoint's file. They are a stored format: see docs/files.md.
#pragma once

#include <lockstep/array/creation.hpp>

#include "io/checkpoint_store.hpp"

#include <set>

namespace lockstep::io {

inline constexpr std::string_view own_prefix = "lockstep/";

/// The name of an entry that is not a variable's value.
[[nodiscard]] inline std::string own(std::string_view entry, std::string_view variable = {}) {
  return fmt::format("{}{}{}", own_prefix, entry, variable);
}

[[nodiscard]] inline device host() { return device{"reference"}; }

template <element T>
[[nodiscard]] array from_number(T number) {
  return detail::upload(&number, 1, dtype_of<T>, {}, host());
}

[[nodiscard]] inline array from_text(std::string_view text) {
  return detail::upload(text.data(), text.size(), uint8, text.size(), host());
}

/// What resuming does to the program. It is applied only once the whole file has been read.
using changes = std::vector<std::function<void()>>;

/// A checkpoint's entries, checked as they are read. All processes must read the same ones in the same order.
class saved_run {
public:
  saved_run(detail::checkpoint_store& store, const subject& about) : store_(store), about_(about) {
    for (std::string& name : store.open(about)) names_.insert(std::move(name));
  }
  saved_run(const saved_run&) = delete;
  saved_run& operator=(const saved_run&) = delete;
  ~saved_run() { store_.close(); }

  [[nodiscard]] const subject& about() const { return about_; }
  [[nodiscard]] const std::set<std::string>& names() const { return names_; }
  [[nodiscard]] bool contains(const std::string& name) const { return names_.contains(name); }
  array read(const std::string& name, device on) { return store_.read(name, on); }

  /// The variables that have an entry of this kind, such as "home/".
  [[nodiscard]] std::vector<std::string> variables_with(std::string_view entry) const {
    const std::string prefix = own(entry);
    std::vector<std::string> found;
    for (const std::string& name : names_)
      if (name.starts_with(prefix)) found.push_back(name.substr(prefix.size()));
    return found;
  }

  template <element T>
  T number(const std::string& name) {
    return entry(name, dtype_of<T>, 0).template item<T>();
  }

  std::vector<std::int64_t> numbers(const std::string& name) { return to_vector<std::int64_t>(entry(name, int64, 1)); }

  std::string text(const std::string& name) {
    const std::vector<std::uint8_t> bytes = to_vector<std::uint8_t>(entry(name, uint8, 1));
    return {bytes.begin(), bytes.end()};
  }

  /// Empty if there is no such entry.
  std::string text_if_any(const std::string& name) { return contains(name) ? text(name) : ""; }

  [[noreturn]] void refuse_other_run(const std::string& difference) const {
    about_.refuse<value_error>("is from another run: {}; remove it, or name another file", difference);
  }

private:
  array entry(const std::string& name, dtype type, int ndim) {
    if (!contains(name)) about_.refuse("is damaged: it lacks '{}'", name);
    array found = read(name, host());
    if (found.dtype() != type || found.ndim() != ndim)
      about_.refuse("'{}' is {}, which is not the kind of variable that the program has", name,
                    form_of(found.dtype(), found.shape()));
    return found;
  }

  detail::checkpoint_store& store_;
  const subject& about_;
  std::set<std::string> names_;
};

}  // namespace lockstep::io
