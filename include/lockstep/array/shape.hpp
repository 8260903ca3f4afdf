// The extents of an array's axes.
#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <string>
#include <utility>
#include <vector>

namespace lockstep {

namespace detail {

/// Lets one braced list mix integer types. An unsigned value past the signed range stays too large, not negative.
struct whole_number {
  template <std::integral T>
  constexpr whole_number(T number)
      : value(std::unsigned_integral<T> && static_cast<std::int64_t>(number) < 0 ? INT64_MAX
                                                                                 : static_cast<std::int64_t>(number)) {}
  std::int64_t value;
};

}  // namespace detail

/// Written as `n` or `{rows, columns}`, in any integer types. `{}` is the shape of a single number.
class shape {
public:
  shape() = default;
  template <std::integral T>
  shape(T extent) : shape({detail::whole_number{extent}}) {}
  shape(std::initializer_list<detail::whole_number> extents) {
    for (const detail::whole_number extent : extents) extents_.push_back(extent.value);
  }
  shape(std::vector<std::int64_t> extents) : extents_(std::move(extents)) {}

  [[nodiscard]] std::size_t size() const { return extents_.size(); }
  [[nodiscard]] bool empty() const { return extents_.empty(); }
  [[nodiscard]] std::int64_t operator[](std::size_t axis) const { return extents_[axis]; }
  [[nodiscard]] const std::int64_t* begin() const { return extents_.data(); }
  [[nodiscard]] const std::int64_t* end() const { return extents_.data() + extents_.size(); }

  friend bool operator==(const shape&, const shape&) = default;

private:
  std::vector<std::int64_t> extents_;
};

/// As Python prints it: "(6, 4)", "(6,)", "()".
[[nodiscard]] std::string to_string(const shape& extents);

}  // namespace lockstep
