// Where an array's elements lie, and how other libraries get at them without a copy.
#pragma once

#include <lockstep/array/handle.hpp>

#include <memory>

namespace lockstep {

/// False for a broadcast, and for memory that was lent to be read.
[[nodiscard]] bool is_writable(const array& a);
/// The array of which `a` is a view, if it is one.
[[nodiscard]] std::optional<array> base(const array& a);

/// Elements in a device's memory, as DLPack describes them.
struct shared_elements {
  void* first = nullptr;  ///< the one whose indices are all 0
  dtype type = float64;
  shape extents;
  std::vector<std::int64_t> strides;  ///< in elements
  device on;
  bool writable = true;
  /// Keeps the memory alive. One that was given to `asarray` is dropped once the work on it is done: on any thread,
  /// and perhaps under a lock of Lockstep's.
  std::shared_ptr<void> owner;
};

/// Computes `a`, and lends its elements. From now on they never move, and an operation on any view of them is done at
/// once on a CPU, and put in the default queue at once on a GPU. That queue keeps order with CUDA's legacy default
/// stream, on which CuPy and PyTorch work unless they are told otherwise.
[[nodiscard]] shared_elements share(const array& a);
/// Another library's elements, without a copy, on the same terms.
[[nodiscard]] array asarray(shared_elements lent);

namespace detail {

/// Whether no other handle or view can reach its elements.
[[nodiscard]] bool is_sole_owner(const array& a);
/// A place in the array's storage where a binding can note its own object for that storage, at first null.
[[nodiscard]] void*& wrapper_of(const array& a);
[[nodiscard]] bool is_view(const array& a);

}  // namespace detail
}  // namespace lockstep
