// Partial results of a kernel's reduction, as schedules handle them in the loop-level IR.
#pragma once

#include "codegen/kernel.hpp"
#include "ir/kernel/expand.hpp"

namespace lockstep::compiler {

/// A value for each part.
using partial = std::vector<ir::value>;

/// `make(0)`, `make(1)`, ... for each part.
template <class Make>
[[nodiscard]] partial for_each_part(const kernel& code, Make make) {
  partial made;
  for (int part = 0; part < code.parts(); ++part) made.push_back(make(part));
  return made;
}

[[nodiscard]] inline partial identity_of(const kernel& code) {
  return for_each_part(code, [&](int part) { return ir::constant_bits(code.part_type(part), code.identity[part]); });
}

/// Applies a kernel's `combine` or its `shortcut`.
[[nodiscard]] inline partial combine(const ir::program& rule, partial a, const partial& b) {
  a.insert(a.end(), b.begin(), b.end());
  return ir::call_inline(rule, a);
}

[[nodiscard]] inline partial choose(ir::value condition, partial a, const partial& b) {
  for (std::size_t part = 0; part < a.size(); ++part) a[part] = select(condition, a[part], b[part]);
  return a;
}

/// Joins neighbours until one is left. Their number is a power of two, and `join` also gets the width of its operands.
template <class Join>
[[nodiscard]] partial join_tree(std::vector<partial> leaves, Join join) {
  for (std::size_t width = 1; width < leaves.size(); width *= 2)
    for (std::size_t k = 0; k < leaves.size(); k += 2 * width)
      leaves[k] = join(leaves[k], leaves[k + width], static_cast<int>(width));
  return leaves[0];
}

/// Where a partial result is kept: a variable or an array's element for each part.
class partial_place {
public:
  /// Declares variables, which hold vectors if the module has them.
  partial_place(const partial& initial, const char* name) {
    for (const ir::value each : initial) places_.push_back(ir::variable(ir::broadcast(each), name));
  }
  partial_place(std::span<const ir::pointer> arrays, ir::value offset) {
    for (const ir::pointer each : arrays) places_.push_back(each[offset]);
  }

  [[nodiscard]] partial get() const { return {places_.begin(), places_.end()}; }
  void set(const partial& content) const {
    for (std::size_t part = 0; part < places_.size(); ++part) places_[part] = content[part];
  }

private:
  std::vector<ir::place> places_;
};

}  // namespace lockstep::compiler
