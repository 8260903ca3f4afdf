// What the reductions mean.
//
// A reduction is a binary tree over the C-order index of the reduced axes. Each node covers an aligned range whose
// length is a power of two, and a node without a right half is its left half. So any thread, device or process can
// compute its own subtrees, and the bits do not depend on who does.
#pragma once

#include "ir/ops/ops.hpp"

#include <vector>

namespace lockstep::ir {

/// Several reductions over the same elements are one reduction of all their parts.
class reduction {
public:
  /// Adds a reduction whose operands have these values, and writes its leaves into the current builder. Returns the
  /// number of the first part that holds its result. Its first parts have the types of its operands, and partial
  /// results are reduced further by giving those as operands.
  int add(op code, std::span<const element> operands);

  /// What each element contributes: one value for each part. Booleans travel as uint8.
  [[nodiscard]] const std::vector<value>& leaves() const { return leaves_; }
  /// Combining a partial result with these changes no bit of it, so ranges may be padded with them.
  [[nodiscard]] const std::vector<word>& identity() const { return identity_; }
  /// A function of the parts of two neighbouring ranges, which may be given in either order.
  [[nodiscard]] program combine() const { return write_combine(false); }
  /// A quicker `combine` for the usual operands, with a last result that says whether they are. Empty if there is none.
  [[nodiscard]] program shortcut() const;

private:
  struct member {
    op code;
    int first, value_parts;
    bool is_scaled;  ///< a product of floats, whose parts are a significand, a scale and the number that they stand for
  };

  void add_leaf(value leaf, word identity);
  [[nodiscard]] program write_combine(bool is_shortcut) const;

  std::vector<member> members_;
  std::vector<value> leaves_;
  std::vector<word> identity_;
};

}  // namespace lockstep::ir
