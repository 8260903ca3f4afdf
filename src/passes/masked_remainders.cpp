#include "passes/masked_remainders.hpp"

#include <bit>

namespace lockstep::compiler {
namespace {

/// A smaller array does not repay a second compile, should the divisor change.
constexpr std::int64_t least_elements = 1 << 20;

}  // namespace

bool mask_remainders(computation& work, const pass_context&) {
  bool changed = false;
  for (ir::node& node : work.graph.nodes) {
    if (node.code != ir::op::remainder || (node.type != int32 && node.type != int64) ||
        node.shape->size < least_elements)
      continue;
    ir::operand& by = work.graph.operands[node.first + 1];
    // The positions of a pad are left alone, so that another size compiles nothing.
    if (!work.graph.operands[node.first].is_array() || by.from != ir::source::scalar || work.varies(by.id)) continue;
    const ir::word given = work.scalars[by.id];
    const std::int64_t divisor =
        by.type == int32 ? ir::from_word<std::int32_t>(given) : ir::from_word<std::int64_t>(given);
    if (divisor <= 0 || !std::has_single_bit(static_cast<std::uint64_t>(divisor))) continue;
    node.code = ir::op::bitwise_and;
    by.id = static_cast<int>(work.scalars.size());
    work.scalars.push_back(ir::word_as(by.type, divisor - 1));
    changed = true;
  }
  return changed;
}

}  // namespace lockstep::compiler
