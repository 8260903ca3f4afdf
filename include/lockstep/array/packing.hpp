// Booleans as the bits of bytes. Without an axis, an array counts as flat.
#pragma once

#include <lockstep/array/handle.hpp>

namespace lockstep {

/// Which bit of a byte comes first: the highest, or the lowest.
enum class bit_order : std::uint8_t { big, little };

/// A uint8 for each eight integers or booleans. The last is padded with zeros.
[[nodiscard]] array packbits(const array& a, std::optional<int> axis = {}, bit_order first = bit_order::big);
/// The bits of uint8: `count` of them, padded with zeros; or, if that is negative, all but so many.
[[nodiscard]] array unpackbits(const array& a, std::optional<int> axis = {}, std::optional<std::int64_t> count = {},
                               bit_order first = bit_order::big);

}  // namespace lockstep
