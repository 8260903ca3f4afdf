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
#include <string_view>
#include <vector>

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

struct routine;

/// Layouts may be dropped before queued work runs, so that work must copy what it needs of them.
struct routine_site {
  runtime::device& device;
  math_mode mode;
  const routine& asked;
  std::span<const value_type> operands;  ///< each with its view's strides
};

struct routine {
  std::string_view name;  ///< a literal
  /// Compiles kernels and loads libraries; may throw. A plan keeps what it returns, but the interpreter calls it for
  /// every run, so what is costly belongs in a cache of its own. It runs under the recorder's lock.
  prepared_routine (*prepare)(const routine_site&);
  std::vector<value_type> results;         ///< dense, and not empty
  std::vector<std::int64_t> parameters{};  ///< whatever else `prepare` needs to know
  /// Whether result 0 starts with the content of operand 0, a whole storage. It then often has the same address.
  bool updates = false;
  double operations = 0;  ///< roughly, beside one pass over the operands and the results

  /// Appends bytes that are equal for equal routines.
  void append_key(std::string& key) const;

  friend bool operator==(const routine&, const routine&) = default;
};

[[nodiscard]] std::string_view name_of(const routine& called);
/// With its attributes, for a dump of the graph.
[[nodiscard]] std::string to_string(const routine& called);
[[nodiscard]] bool is_matmul(const routine& called);

}  // namespace lockstep::ir
