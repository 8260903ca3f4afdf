#include "routines/scatter/scatter.hpp"

namespace lockstep::routines {

ir::prepared_routine for_each_set(const call_site& site, ir::prepared_routine single) {
  const std::size_t sets = set_count(site);
  if (sets == 1) return single;
  return {
      single.scratch_bytes, [sets, run = std::move(single.run)](const ir::routine_arguments& given) {
        // Operand 0 is never read, since the result starts with its content.
        for (std::size_t set = 0; set < sets; ++set)
          run({given.operands.subspan(set * operands_of_a_set, 1 + operands_of_a_set), given.results, given.scratch});
      }};
}

}  // namespace lockstep::routines
