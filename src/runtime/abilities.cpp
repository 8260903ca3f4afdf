#include "runtime/abilities.hpp"

#include <lockstep/error.hpp>

#include <fmt/core.h>

namespace lockstep::runtime {
namespace {

struct row {
  ability which;
  const char *name, *remedy;
};

constexpr const char* accept_other_bits =
    "set the math mode to fast (LOCKSTEP_MATH=fast) to accept results that differ from those of other devices";

constexpr row rows[] = {
    {float64_arithmetic, "float64", "give arrays the dtype float32"},
    {float32_subnormals, "float32 subnormals", accept_other_bits},
    {rounded_float32_division, "correctly rounded float32 division", accept_other_bits},
    {wide_atomics, "64-bit atomics", ""},  // never required
};

}  // namespace

std::vector<std::string> names_of_abilities(unsigned set) {
  std::vector<std::string> names;
  for (const row& each : rows)
    if ((set & each.which) != 0) names.emplace_back(each.name);
  return names;
}

void require_abilities(unsigned needed, unsigned lacking, math_mode mode) {
  if (mode == math_mode::fast) needed &= ~unsigned{float32_subnormals | rounded_float32_division};
  for (const row& each : rows)
    if ((needed & lacking & each.which) != 0)
      throw device_error(fmt::format("an operation needs {}, which this device lacks; {}, or use another device",
                                     each.name, each.remedy));
}

}  // namespace lockstep::runtime
