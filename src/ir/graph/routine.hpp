// A primitive that is no loop over elements: a scan, a sort, a scatter, or a call of a library.
//
// On the tape it is a node like any other, so it is dropped if nothing reads it, is replayed in time loops, and may
// stand in the body of `repeat`. Its operands are in memory when it runs, and nothing is fused into it.
#pragma once

#include <lockstep/settings.hpp>

#include "ir/layout.hpp"
#include "ir/types.hpp"

#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

namespace lockstep {
enum class combiner : std::uint8_t;  // <lockstep/array/indexing.hpp>
}

namespace lockstep::runtime {
class device;
}

namespace lockstep::ir {

struct value_type {
  dtype type;
  const layout* shape;
  [[nodiscard]] std::size_t bytes() const { return static_cast<std::size_t>(shape->size) * itemsize(type); }
  friend bool operator==(const value_type&, const value_type&) = default;
};

/// LAPACK's operations on dense stacks of m by n matrices, each stored by columns. Operand 0 is overwritten and is
/// result 0. A status is one int32 for each matrix, 0 on success. Below, k is the smaller of m and n.
enum class factorisation : std::uint8_t {
  lu,               ///< (a) -> (factors, n int32 pivots from 1, status)
  lu_solve,         ///< (m by n right sides, factors, pivots) -> (solutions)
  cholesky,         ///< (a) -> (the factor in the lower triangle, status)
  qr,               ///< (a) -> (R over the reflectors, their k scales)
  form_q,           ///< (reflectors, scales) -> (Q)
  hermitian_eigen,  ///< (a's lower triangle) -> (vectors, rising values, status)
  svd,              ///< (a, with m >= n) -> (nothing of use, falling values, status[, U, Vh])
  eigen,            ///< (a) -> (nothing of use, complex values, status[, vectors, of a's type as `geev` packs them])
};

enum class transform : std::uint8_t { forward, inverse, from_real, to_real };

/// The kinds of routine, with their attributes. Operands are dense unless a kind says otherwise.
namespace routine_kind {

/// Running totals along an axis. No booleans are added or multiplied.
struct scan {
  combiner how;
  int axis;
  bool operator==(const scan&) const = default;
};

/// (booleans) -> (their bits as uint32, padded to whole tiles; each tile's count as int64)
struct pack_mask {
  bool operator==(const pack_mask&) const = default;
};

/// (those bits, the running sums of those counts[, values]) -> (the selected values, or else their positions). The
/// result may be too short for all of them, and then takes the first.
struct select {
  std::int64_t mask_length;
  bool operator==(const select&) const = default;
};

/// (cells, offsets, one value or one for each offset[, a boolean that enables it]) -> (cells). A negative offset is
/// skipped.
struct scatter {
  combiner how;
  bool operator==(const scatter&) const = default;
};

/// Stable, along the last axis, of any type that is not complex.
struct sort {
  bool positions;  ///< whether the result is the positions and not the elements
  bool descending;
  bool is_uniform;  ///< a hint that the elements are random bits, so that their highest bytes nearly decide
  bool operator==(const sort&) const = default;
};

/// (a sorted table, values of its type) -> (int64 insertion points)
struct search {
  bool right;  ///< whether a value goes after the elements that equal it
  bool operator==(const search&) const = default;
};

/// (a set of fewer than 2^31 elements, values of its type) -> (whether each value equals one of them)
struct contains {
  bool operator==(const contains&) const = default;
};

/// (real edges, values of their type) -> (each value's bin as int32, or -1)
struct find_bins {
  bool operator==(const find_bins&) const = default;
};

/// The same operands -> (each bin's count as int64)
struct count_bins {
  static constexpr int most_bins = 4000;  ///< what fits a GPU's shared memory, with the edges
  bool operator==(const count_bins&) const = default;
};

/// (a vector of floats, weights of their type, a rising int64 offset for each weight) -> (a vector). Element i is the
/// sum of `vector[i + offsets[k]] * weights[k]` over k, in the order of a reduction. A term outside the vector is +0.
struct correlate {
  bool skips_zero_weights;  ///< whether their terms are +0 too, whatever the vector holds
  bool operator==(const correlate&) const = default;
};

/// (count, m, k) times (count, k, n), with any strides, in float32, float64, uint32 or uint64. Each element starts at
/// +0 and takes one `fma` for each k, in rising order.
struct matmul {
  bool operator==(const matmul&) const = default;
};

/// The same shapes, real or complex, through BLAS. Each operand has a `libraries::blas_matrix` form.
struct library_matmul {
  bool operator==(const library_matmul&) const = default;
};

/// Along the middle axis of (outer, length, inner), with the same bits on every device. The length is above 1, and even
/// for a real transform. The second operand is the table of `fft::factors_for`, in the precision of the first.
struct fft {
  transform what;
  std::int64_t outer, length, inner;
  double scale;  ///< of the result
  bool operator==(const fft&) const = default;
};

/// Without scaling, over at most three middle axes of (outer, lengths..., inner), where `outer` or `inner` is 1. On the
/// complex side of a real transform the last length is n / 2 + 1. `to_real` updates its operand, and has two results.
struct library_fft {
  transform what;
  std::int64_t outer, inner;
  std::vector<std::int64_t> lengths;
  bool operator==(const library_fft&) const = default;
};

struct factorise {
  factorisation what;
  /// form_q: the reflectors. svd: the columns of U. The two eigen: n. It is 0 where no vectors are wanted.
  std::int64_t vectors;
  std::string_view call;  ///< the public function that needs it, as a literal; it is the routine's name
  bool operator==(const factorise&) const = default;
};

using any = std::variant<scan, pack_mask, select, scatter, sort, search, contains, find_bins, count_bins, correlate,
                         matmul, library_matmul, fft, library_fft, factorise>;

}  // namespace routine_kind

struct routine {
  routine_kind::any kind;
  std::vector<value_type> results{};  ///< dense, and not empty
  /// Whether result 0 starts with the content of operand 0, a whole storage. It then often has the same address.
  bool updates = false;
  double operations = 0;  ///< roughly, beyond one pass over the operands and the results

  /// Appends bytes that are equal for equal routines.
  void append_key(std::string& key) const;

  friend bool operator==(const routine&, const routine&) = default;
};

[[nodiscard]] std::string_view name_of(const routine& called);
/// With its attributes, for a dump of the graph: "scan(how=add, axis=1)".
[[nodiscard]] std::string to_string(const routine& called);
[[nodiscard]] bool is_matmul(const routine& called);

/// The addresses of one run. The spans end with the call, and the memory lasts for the work that it queues.
struct routine_arguments {
  std::span<std::byte* const> operands;  ///< the first element of each view
  std::span<std::byte* const> results;   ///< dense
  std::byte* scratch;                    ///< aligned to 256 bytes, and not cleared
};

/// A routine, fitted to a device and to the layouts of its operands.
struct prepared_routine {
  std::size_t scratch_bytes = 0;
  /// Queues the work on the device's default stream. It neither waits, compiles nor allocates.
  std::function<void(const routine_arguments&)> run;
};

}  // namespace lockstep::ir
