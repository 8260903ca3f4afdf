// The kernel IR: a list of instructions in SSA form, with structured control flow. It has two levels.
//
// An *element program* says what one element goes through, and knows nothing of threads, vectors or addresses.
// A *procedure* (procedure.hpp) is a whole kernel, with its loops and its memory. A schedule writes one, and expands
// element programs inside it (expand.hpp). The two share their arithmetic.
#pragma once

#include "ir/types.hpp"

#include <array>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace lockstep::ir {

/// Float arithmetic rounds once to nearest, keeps subnormals, and is never contracted or reordered outside fast mode.
/// Integer arithmetic wraps, unless `immediate` is `no_overflow`. Where a primitive needs something of its operands and
/// does not get it, its result is unspecified; `meaning.hpp` builds the operations, which are defined everywhere, on
/// top of these. On vectors, arithmetic works lane by lane.
enum class prim : std::uint8_t {
  constant,   ///< `immediate` is its word
  parameter,  ///< number `immediate` of a function or a procedure
  add,
  subtract,
  multiply,
  divide,     ///< integers truncate; the divisor is not 0, nor -1 under the lowest value
  remainder,  ///< of that division, with the dividend's sign; for floats, the exact `fmod`
  negate,
  abs,  ///< floats only, as are the next six
  sqrt,
  fma,
  floor,
  ceil,
  trunc,
  rint,
  bit_and,  ///< integers and booleans, as are the next three
  bit_or,
  bit_xor,
  bit_not,
  shift_left,  ///< by less than the width
  shift_right,
  multiply_high,  ///< uint32 and uint64
  equal,
  not_equal,
  less,
  less_equal,
  select,         ///< `in[0] ? in[1] : in[2]`
  convert,        ///< between numbers, or from a boolean; a float that becomes an integer must fit
  bit_cast,       ///< between types of one size
  call,           ///< `callee(in...)`
  rarely,         ///< `in[0] ? callee(in[2], in[3]) : in[1]`, as a branch
  report_unless,  ///< unless `in[0]`, fills the `fault_cell` at address `in[2]` with the integer `in[1]`
  leave_unless,   ///< unless `in[0]`, leaves the innermost loop, which in an element program must be endless

  // Only in element programs.
  argument,  ///< scalar number `immediate` of a kernel
  table,     ///< word `in[0]` of the kernel's table
  load,      ///< this element of access number `immediate`
  load_at,   ///< the same, `in[0]` elements further on
  store,     ///< `in[0]` to this element of access number `immediate`
  store_at,  ///< the same, `in[1]` elements further on
  carry,     ///< a variable that starts as `in[0]`, declared just before its loop
  loop,      ///< `in[0]` iterations, or endless without it; its value is the iteration's number, an int32
  assign,    ///< variable `in[0]` is `in[1]` on the next iteration; these come last in a loop, and happen at once
  end_loop,

  // Only in procedures. The three parallel ranges enclose all of one, so they appear only as their indices.
  block_index,   ///< uint32. The blocks of a grid run in any order, and cannot wait for each other
  thread_index,  ///< uint32, within the block
  lane_index,    ///< the vector 0, 1, 2, ...
  range,         ///< a serial loop from `in[0]` while below `in[1]`, by `in[2]`, unrolled `immediate` times unless 0
  forever,       ///< an endless loop, unrolled likewise
  branch,        ///< runs its scope if the scalar `in[0]` holds
  rare_branch,   ///< the same, where that is seldom so
  otherwise,     ///< follows the `end` of a branch, and runs its scope if that did not
  end,           ///< of the innermost scope. Its values cannot be used afterwards
  exit_unless,   ///< this thread leaves the procedure unless `in[0]`
  invoke,        ///< runs procedure number `immediate` of the module on `in...`

  // Memory. A pointer has the type of its elements, and offsets count those.
  variable,       ///< a mutable scalar or vector that starts as `in[0]`
  get,            ///< what variable `in[0]` holds now
  set,            ///< variable `in[0]` to `in[1]`
  local_array,    ///< points to `immediate` zeros of this thread's own, aligned to `array_alignment`
  shared_array,   ///< points to `immediate` unspecified elements that a block shares, aligned likewise
  as_pointer,     ///< another pointer's address, or a uint64 one where the device has real addresses
  advance,        ///< pointer `in[0]` plus `in[1]`
  read,           ///< `in[0][in[1]]`. A vector is that element and those after it, at any alignment
  read_constant,  ///< the same, of memory that nothing writes during the launch, so it may be read earlier
  write,          ///< `in[0][in[1]] = in[2]`
  stream,         ///< the same, of an aligned vector, past the caches. Other threads see it after a fence
  copy_aligned,   ///< `immediate` elements to `in[0]` from `in[1]`, both aligned to their size or `array_alignment`
  prefetch,       ///< a hint that pointer `in[0]`, which need not be valid, will be read

  // Across the lanes of a vector.
  broadcast,   ///< the scalar `in[0]` in every lane
  first_lane,  ///< of `in[0]`, as a scalar
  any,         ///< whether some lane of `in[0]` holds
  even_lanes,  ///< those of `in[0]`, and then those of `in[1]`
  odd_lanes,

  // Across threads. All of a block must reach a barrier together, and all of a warp a shuffle.
  barrier,       ///< waits for the block, whose writes to shared memory are then visible
  shuffle_xor,   ///< `in[0]` of the thread whose place in the warp differs in the bits of `in[1]`
  shuffle_up,    ///< of the thread `in[1]` places before, or its own if the warp has none there
  shuffle_down,  ///< likewise, after
  // These change the uint32 or uint64 at pointer `in[0]`, give its old value, and order no other access.
  atomic_add,               ///< of `in[1]`
  atomic_max,               ///< with `in[1]`
  atomic_compare_exchange,  ///< stores `in[2]` if it finds `in[1]`
  opaque,                   ///< the int32 `in[0]`, of which the device's compiler then knows nothing
};

/// The `immediate` of integer arithmetic whose exact result fits, as that on positions does. Compilers gain from it.
inline constexpr word no_overflow = 1;
inline constexpr int array_alignment = 16;

/// What a primitive is like. A set of traits is their bits.
namespace trait {
inline constexpr unsigned lanewise = 1 << 0;     ///< if one operand is a vector, all are, and so is the result
inline constexpr unsigned computes = 1 << 1;     ///< it takes the arithmetic units of its operands' type
inline constexpr unsigned compares = 1 << 2;     ///< two numbers, and gives a boolean
inline constexpr unsigned stays = 1 << 3;        ///< it is neither moved nor merged with an equal instruction
inline constexpr unsigned has_effect = 1 << 4;   ///< it is kept even if nothing uses it
inline constexpr unsigned opens_scope = 1 << 5;  ///< which `end` or `end_loop` closes
inline constexpr unsigned declares = 1 << 6;     ///< its value names storage, or a loop's index
inline constexpr unsigned no_value = 1 << 7;
}  // namespace trait

struct prim_info {
  prim code;
  std::string_view name;
  unsigned traits = 0;
  int cost = 1;  ///< roughly, in machine instructions
};

[[nodiscard]] const prim_info& info(prim code);
[[nodiscard]] inline bool has_trait(prim code, unsigned wanted) { return (info(code).traits & wanted) != 0; }

enum class memory_space : std::uint8_t { none, global, shared, local };

struct function;

struct instruction {
  prim code = prim::constant;
  dtype type = bool_;
  bool is_vector = false;
  memory_space space = memory_space::none;         ///< that a pointer points into
  std::array<std::int32_t, 4> in{-1, -1, -1, -1};  ///< earlier instructions; -1 where there is none
  word immediate = 0;
  const function* callee = nullptr;
  const char* name = nullptr;  ///< for whoever reads the source

  [[nodiscard]] int cost() const;

  friend bool operator==(const instruction&, const instruction&) = default;
};

struct program {
  std::vector<instruction> code;
  std::vector<std::int32_t> results;

  /// Roughly the machine instructions of one run through the code, calls included.
  [[nodiscard]] int cost() const;
  /// Appends bytes that are equal for equal programs within one process.
  void append_key(std::string& key) const;
};

/// A function of the math library, or a rare path of one. It lives until the process ends.
struct function {
  std::string name;
  std::vector<dtype> parameters;
  program body;
  /// The same template on plain numbers, applied to `count` elements: the interpreter's way to call it.
  void (*plain)(void* result, const void* first, const void* second, int count) = nullptr;
};

/// A line for each instruction.
[[nodiscard]] std::string to_string(const program& code);

template <class T>
void append_key(std::string& key, const T& field) {
  static_assert(std::has_unique_object_representations_v<T>);
  key.append(reinterpret_cast<const char*>(&field), sizeof(T));  // NOLINT(bugprone-sizeof-expression): pointers too
}

template <class... T>
  requires(sizeof...(T) > 1)
void append_key(std::string& key, const T&... fields) {
  (append_key(key, fields), ...);
}

}  // namespace lockstep::ir
