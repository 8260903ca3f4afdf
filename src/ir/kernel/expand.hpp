// From the element level of the kernel IR to the loop level: writes an element program into the current procedure.
#pragma once

#include "ir/kernel/procedure.hpp"

namespace lockstep::ir {

/// Writes an instruction that reaches outside an element program, for one copy of it: a parameter, an argument, a table
/// word, a load or a store. It gets the operands, and what it returns for a store is ignored.
using element_access = std::function<value(const instruction&, int copy, std::span<const value> in)>;

/// Writes `copies` independent copies of the program, interleaved to hide each other's latency, and returns the results
/// of each. What is the same for all is written once. Whatever depends on a vector becomes one, and a loop that lanes
/// or copies leave one by one runs until the last has left.
std::vector<std::vector<value>> expand(const program& code, int copies, const element_access& access);

/// One copy of a program that reads only its parameters.
std::vector<value> call_inline(const program& code, std::span<const value> arguments);

/// The bytes of the widest number that differs from element to element. It decides how many lanes a vector has.
[[nodiscard]] int widest_lane(const program& code);

}  // namespace lockstep::ir
