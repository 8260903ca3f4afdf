// What NumPy's vocabulary is composed of, beside the public functions. Each takes the recorder's lock itself.
// `call` is the public name for messages, without "ls::".
#pragma once

#include <lockstep/array/indexing.hpp>

#include "ir/graph/graph.hpp"

#include <exception>

namespace lockstep::arrays {

/// Records a routine, and returns its results. No operand or result may be empty. The caller holds a `recording`
/// lock from before it makes the results' layouts.
[[nodiscard]] std::vector<array> call_routine(const char* call, ir::routine routine, std::span<const array> operands);

/// `a` if its elements lie side by side in C order, and otherwise a copy.
[[nodiscard]] array dense(array a);

/// Element i of the result lies `offsets[i]` elements past element i of the view `origins`, in that view's storage.
/// The two broadcast together. The offsets are int32 or int64, and none may lead outside the storage. It fuses like
/// any elementwise operation. int32 offsets are for a storage of fewer than 2^30 elements; see `offset_type`.
[[nodiscard]] array gather(const char* call, const array& origins, const array& offsets);

struct axis_shift {
  int axis;
  std::int64_t amount;
  std::int64_t period = 0;  ///< of the boundary's pattern, if a position can be a whole extent outside the axis
};

/// Element i of the result is element i - amount of `a` along each of these axes, of which there is at least one. Its
/// other extents are those of `a`, or else `a` broadcasts to them. See ir/graph/shift.hpp.
[[nodiscard]] array shifted(const char* call, const array& a, std::span<const axis_shift> shifts, ir::boundary rule,
                            const shape& extents);

/// The narrowest type for offsets within the storage of `a`.
[[nodiscard]] dtype offset_type(const array& a);

using fault_factory = std::function<std::exception_ptr(std::int64_t witness)>;

/// A test that only the device can make. Returns `holds`, an array of booleans, from which the caller goes on. If an
/// element is false, `fault` gets that element of `witness`, an array of integers. Its exception is thrown by each read
/// of an array that was computed from the result.
[[nodiscard]] array check(const char* call, const array& holds, const array& witness, fault_factory fault);

/// The same for the indices of a `scatter` into `target`, which writes nothing if it fails. The array stays valid, so
/// only the first read throws, or a `synchronize` in this thread.
[[nodiscard]] array check_write(const char* call, const array& target, const array& holds, const array& witness,
                                fault_factory fault);

}  // namespace lockstep::arrays
