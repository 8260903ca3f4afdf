// Keeps the slices that a loop steps through in registers, as the rows in `y[i] = x[i] + b * y[i - 1] + c * y[i - 2]`.
#pragma once

#include "codegen/kernel_writer.hpp"

#include <functional>
#include <map>
#include <vector>

namespace lockstep::compiler {

/// For the views of a loop's body that move by a constant step. A value that one iteration loads or stores is carried
/// to the later ones that read it. Stores still go to memory at once.
///
/// The body may be written several times in a row, and *copy* k is then the k-th iteration of such a group.
class sliding_window {
public:
  /// A view of the memory in a slot, with the shape of the kernel's space.
  struct slice {
    int slot;
    ir::view view;
    dtype type;
    std::int64_t step;
  };

  /// The value of a view's `moved_by` scalar in a copy.
  using movement = std::function<ir::value(int scalar, int copy)>;

  sliding_window(kernel_writer& writer, movement moved) : writer_(writer), moved_(std::move(moved)) {}

  /// First, each access of the body, in order.
  void declare(const slice& each, bool is_read);
  /// Then, before the loop: chooses the values to carry, and loads them for the first iteration.
  void start();

  /// The loop's variables. The caller replaces them by those of the IR.
  [[nodiscard]] std::span<ir::element> carried() { return carried_; }
  /// How many loads are left for each iteration.
  [[nodiscard]] int loads() const { return static_cast<int>(loaded_.size()); }

  /// At the top of the loop. With several copies, it starts the loads of all before the first needs its own.
  void begin_group(int copies);
  [[nodiscard]] ir::element read(const slice& from, int copy);
  void write(const slice& to, int copy, ir::element content);
  /// What the variables are for the next group.
  [[nodiscard]] std::vector<ir::element> end_group(int copies) const;

private:
  /// The slot, the layout, the scalar that moves it, and the offset counted from that scalar's value in copy 0.
  using key = std::tuple<int, const ir::layout*, int, std::int64_t>;

  /// What `read` will read so many iterations from now.
  struct variable {
    slice read;
    int ahead;
  };

  [[nodiscard]] static key key_of(const slice& each, int copy);
  [[nodiscard]] bool is_accessed(const key& wanted) const;
  [[nodiscard]] ir::element load(const slice& from, int copy);

  kernel_writer& writer_;
  movement moved_;
  std::vector<key> accessed_;
  std::vector<slice> first_reads_;  ///< those that come before any other access to their elements
  std::vector<slice> loaded_;       ///< the first reads that no variable serves
  std::vector<variable> variables_;
  std::vector<ir::element> carried_;
  std::map<key, ir::element> known_;  ///< what memory holds at this point of the group
};

}  // namespace lockstep::compiler
