// The `detail` of a gather that rolls or pads a dense view by a few places. It lets a loop see what the gather's
// offsets hide, and changes no value. Axes are counted from the last.
#pragma once

#include <cstdint>

namespace lockstep::ir {

inline constexpr int widest_noted = 8;

namespace roll_note {
inline constexpr int axes = 6, bits = 5;
inline constexpr std::uint32_t mark = 1U << 30;

constexpr std::uint32_t of(int shift, int axis) { return (shift & ((1U << bits) - 1)) << bits * axis; }
constexpr int shift(std::uint32_t note, int axis) {
  return axis < axes ? static_cast<std::int32_t>(note << (32 - bits * (axis + 1))) >> (32 - bits) : 0;
}
constexpr std::uint32_t without_last(std::uint32_t note, int count) {
  return mark | (count < axes ? (note & ~mark) >> bits * count : 0);
}
}  // namespace roll_note

/// No border is as long as its axis.
namespace pad_note {
inline constexpr int axes = 3;
inline constexpr std::uint32_t mark = 1U << 31;
enum class rule : std::uint8_t { edge, reflect, symmetric, wrap };

constexpr std::uint32_t of(rule how) { return static_cast<std::uint32_t>(how) << 8 * axes; }
constexpr std::uint32_t of(int before, int after, int axis) { return (before + 16U * after) << 8 * axis; }
constexpr rule rule_of(std::uint32_t note) { return static_cast<rule>(note >> 8 * axes & 3); }
constexpr int before(std::uint32_t note, int axis) { return axis < axes ? static_cast<int>(note >> 8 * axis & 15) : 0; }
constexpr int after(std::uint32_t note, int axis) { return before(note >> 4, axis); }
constexpr std::uint32_t without_last(std::uint32_t note, int count) {
  constexpr std::uint32_t widths = (1U << 8 * axes) - 1;
  return (note & ~widths) | (count < axes ? (note & widths) >> 8 * count : 0);
}
}  // namespace pad_note

}  // namespace lockstep::ir
