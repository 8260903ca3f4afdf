// Elements chosen among several arrays, without waiting for a count.
#pragma once

#include <lockstep/array/indexing.hpp>

namespace lockstep {

/// Each element is that of `choices[index]`. All broadcast together.
[[nodiscard]] array choose(const array& index, const std::vector<operand>& choices,
                           index_mode mode = index_mode::raise);
/// Each element is that of the first choice whose condition holds.
[[nodiscard]] array select(const std::vector<array>& conditions, const std::vector<operand>& choices,
                           operand otherwise = 0);
/// Where the mask holds, flat element n becomes element n of `values`, which repeat as needed.
void putmask(const array& a, const array& mask, operand values);

}  // namespace lockstep
