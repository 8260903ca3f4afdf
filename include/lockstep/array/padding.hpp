// Shifted and bordered copies, as time loops use them. `roll`, and `pad` up to the mode `wrap`, are read in place by
// whatever uses them, and a new shift or width compiles nothing.
#pragma once

#include <lockstep/array/reductions.hpp>

namespace lockstep {

/// Element i goes to i + shift, around the end. Shifts and axes pair up, and a single one pairs with all of the
/// other. Without axes, `a` counts as flat.
[[nodiscard]] array roll(const array& a, const shape& shifts, const axes& along = {});

/// What a border holds, shown for 1 2 3.
enum class pad_mode : std::uint8_t {
  constant,       ///< v v | 1 2 3 | v v
  edge,           ///< 1 1 | 1 2 3 | 3 3
  reflect,        ///< 3 2 | 1 2 3 | 2 1
  symmetric,      ///< 2 1 | 1 2 3 | 3 2
  wrap,           ///< 2 3 | 1 2 3 | 1 2
  reflect_odd,    ///< -1 0 | 1 2 3 | 4 5
  symmetric_odd,  ///< 0 1 | 1 2 3 | 3 4
  linear_ramp,    ///< from the edge to v
  minimum,        ///< this and the rest are statistics of the v nearest elements, or of all without a v
  maximum,
  mean,
  median,
};

/// Something for each end of an axis. One value stands for both.
template <class T>
struct both_ends {
  both_ends(std::convertible_to<T> auto each) : before(each), after(each) {}
  both_ends(T first, T last) : before(first), after(last) {}
  T before, after;
};

/// `widths` and `values` have an entry for each axis, or one for all: `pad(a, {{1, 2}, {0, 3}})`. A value is the v of
/// `pad_mode`, by default 0. Corners belong to the later axis.
[[nodiscard]] array pad(const array& a, const std::vector<both_ends<std::int64_t>>& widths,
                        pad_mode mode = pad_mode::constant, const std::vector<both_ends<scalar>>& values = {});
[[nodiscard]] array pad(const array& a, std::int64_t width, pad_mode mode = pad_mode::constant,
                        std::optional<scalar> value = {});

}  // namespace lockstep
