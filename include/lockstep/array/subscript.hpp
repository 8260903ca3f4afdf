// What may stand between the brackets of an array.
#pragma once

#include <lockstep/array/shape.hpp>

#include <optional>

namespace lockstep {

/// A bound of a slice that is left out: `slice{2, end}` is Python's `2:`.
inline constexpr struct end_t {
} end;

/// Python's `start:stop:step`. A negative bound counts from the end, and `end` or `{}` leaves a bound out.
struct slice {
  struct bound : std::optional<std::int64_t> {
    constexpr bound() = default;
    constexpr bound(end_t) {}
    template <std::integral T>
    constexpr bound(T position) : optional(detail::whole_number{position}.value) {}
  };

  constexpr slice() = default;
  constexpr slice(bound from, bound to, detail::whole_number by = 1) : start(from), stop(to), step(by.value) {}

  bound start, stop;
  std::int64_t step = 1;
};

/// Adds an axis of extent 1.
inline constexpr struct newaxis_t {
} newaxis;

/// Python's `...`: all of each axis that the other subscripts leave.
inline constexpr struct ellipsis_t {
} ellipsis;

/// The type of `all`, which is Python's `:` as a subscript. See <lockstep/array/reductions.hpp>.
struct all_t;

class array;

/// Any of the above, an integer, or an array of integers or booleans. It refers to that array, and does not keep it.
struct subscript {
  enum class kind : std::uint8_t { position, range, new_axis, rest, array };

  template <std::integral T>
    requires(!std::same_as<T, bool>)
  subscript(T position) : of(kind::position), at(detail::whole_number{position}.value) {}
  subscript(const slice& part) : of(kind::range), range(part) {}
  subscript(const all_t&) : of(kind::range) {}
  subscript(newaxis_t) : of(kind::new_axis) {}
  subscript(ellipsis_t) : of(kind::rest) {}
  subscript(const array& each) : of(kind::array), indices(&each) {}

  kind of;
  std::int64_t at = 0;
  slice range;
  const array* indices = nullptr;
};

}  // namespace lockstep
