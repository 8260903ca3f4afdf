// The order in which a new array's axes lie in memory.
//
// A node's value is always in C order. For any other order, the node is recorded with its axes permuted, and the array
// views it with them permuted back. So work on Fortran arrays is the same graph as work on their transposes.
#pragma once

#include "trace/scope.hpp"

namespace lockstep::arrays {

/// All that takes or gives a layout needs the recorder's lock.
class axis_order {
public:
  /// C order.
  axis_order() = default;
  /// `stored` names the axes from the slowest to the fastest.
  explicit axis_order(std::vector<int> stored);

  /// NumPy's choice for the result of a ufunc: the order on which the operands agree, and C order where they do not.
  /// They are broadcast to one shape, and a broadcast axis has no say.
  [[nodiscard]] static axis_order of_operands(std::span<const ir::layout* const> operands);
  [[nodiscard]] static axis_order of_operand(const ir::layout* only) {
    return only->is_in_c_order ? axis_order{} : of_operands({&only, 1});
  }
  [[nodiscard]] static axis_order of_operand(const array& only);
  /// NumPy's choice for `concatenate`. It differs only in where it puts an axis on which no part has a say.
  [[nodiscard]] static axis_order of_parts(std::span<const ir::layout* const> parts);
  /// NumPy's choice for `astype` and the `_like` functions, in which a broadcast axis becomes the fastest.
  [[nodiscard]] static axis_order of_model(const ir::layout* model);
  [[nodiscard]] static axis_order of_model(const array& model);
  /// The order in which the elements of a view without broadcast axes do lie.
  [[nodiscard]] static axis_order of_memory(const ir::layout* layout) {
    return layout->is_in_c_order ? axis_order{} : axis_order{ir::axes_by_stride(layout->axes())};
  }
  [[nodiscard]] static axis_order fortran(int rank);

  [[nodiscard]] bool is_c() const { return stored_.empty(); }
  /// The axes from the slowest to the fastest.
  [[nodiscard]] std::vector<int> stored(int rank) const;
  /// Where an axis stands among those.
  [[nodiscard]] int position_of(int axis) const;

  /// The layout with its axes from the slowest to the fastest.
  [[nodiscard]] const ir::layout* permuted(const ir::layout* layout) const {
    return is_c() ? layout : ir::permute(layout, stored_);
  }
  void permute(std::span<term> terms) const;
  /// Such a view of an array.
  [[nodiscard]] array permuted(const array& a) const;
  /// The same for a list with an item for each axis.
  template <class T>
  [[nodiscard]] std::vector<T> permuted(std::vector<T> items) const {
    const std::vector<T> given = items;
    for (std::size_t k = 0; k < stored_.size(); ++k) items[k] = given[stored_[k]];
    return items;
  }
  /// Undoes `permuted`. An array that nothing else refers to stays the owner of its elements.
  [[nodiscard]] array restored(array a) const;

private:
  std::vector<int> stored_;  ///< empty for C order
};

/// As `record`, for an elementwise node whose result is to lie in this order. It permutes the terms.
[[nodiscard]] array record_in_order(const char* call, runtime::device& on, ir::node node, std::span<term> terms,
                                    const axis_order& order);

/// A new array with the elements converted.
[[nodiscard]] array converted(const char* call, array_state& from, dtype type, const axis_order& order = {});

/// `a` if its elements lie side by side in this order, and otherwise such a copy.
[[nodiscard]] array laid_out(array a, const axis_order& order);

}  // namespace lockstep::arrays
