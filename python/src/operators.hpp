// The operators of two operands. As friends of `array` alone, they would not be found for those.
#pragma once

#include <lockstep/array/handle.hpp>

namespace lockstep {

array operator+(operand a, operand b);
array operator-(operand a, operand b);
array operator*(operand a, operand b);
array operator/(operand a, operand b);
array operator%(operand a, operand b);
array operator&(operand a, operand b);
array operator|(operand a, operand b);
array operator^(operand a, operand b);
array operator<<(operand a, operand b);
array operator>>(operand a, operand b);
array operator==(operand a, operand b);
array operator!=(operand a, operand b);
array operator<(operand a, operand b);
array operator<=(operand a, operand b);
array operator>(operand a, operand b);
array operator>=(operand a, operand b);

}  // namespace lockstep
