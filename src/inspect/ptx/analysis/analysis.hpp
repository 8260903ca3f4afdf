// All that is known of one function. Each pass fills one member, and reads those before it.
#pragma once

#include "inspect/ptx/analysis/algebra.hpp"

namespace lockstep::inspect::ptx {

/// What a value may depend on, as bits.
namespace on {
inline constexpr unsigned lane = 1 << 0;  ///< it may differ within a warp
inline constexpr unsigned warp = 1 << 1;  ///< or between the warps of a block
inline constexpr unsigned thread_y = 1 << 2, thread_z = 1 << 3;
inline constexpr unsigned block_x = 1 << 4, block_y = 1 << 5, block_z = 1 << 6;
inline constexpr unsigned launch = 1 << 7;      ///< the kernel's arguments, or the size of the grid
inline constexpr unsigned path = 1 << 8;        ///< the branches taken, or the iterations made
inline constexpr unsigned memory = 1 << 9;      ///< something loaded
inline constexpr unsigned lane_data = 1 << 10;  ///< something that each lane loaded for itself
inline constexpr unsigned unknown = 1 << 11;
inline constexpr unsigned local_address = 1 << 12, shared_address = 1 << 13;

inline constexpr unsigned thread = lane | warp | thread_y | thread_z;
inline constexpr unsigned block = block_x | block_y | block_z;
/// Without these, a value follows from the thread's position alone.
inline constexpr unsigned run_time = launch | path | memory | unknown;
}  // namespace on

/// How a condition divides threads.
enum class split : std::uint8_t {
  unknown,
  never,          ///< not within a block
  between_warps,  ///< not within a warp
  at_edge,        ///< an index against a limit: only the warp in which the limit falls
  one_thread,     ///< of each block, or of each warp
  some_warps,     ///< of each block
  every_warp,
  by_data,
  possibly,
};

/// The threads of a block, where nothing says.
inline constexpr int usual_block = 256;

struct loop_facts {
  std::optional<std::int64_t> iterations, most_iterations;
  /// Of a loop that steps by `blockDim.x` to a constant, in a usual block.
  std::optional<std::int64_t> usual_iterations;
  int tested_in = none;           ///< the block whose branch gives `iterations`
  bool tests_last = false;        ///< the iteration in which that test fails counts as one
  bool splits_iteration = false;  ///< there is work before that test and after it
  /// If there is a step, the iterations are distance / step, rounded up.
  polynomial distance, step;
  bool is_exact = false;      ///< that division leaves nothing
  bool leaves_early = false;  ///< it has another exit, so those are only the most
  bool strides_over_grid = false;
  int unrolled = 1;
  std::uint64_t copies = 1;  ///< it may be unrolled by any factor of this
  int remainder_of = none;
};

/// Where the addresses of a warp's threads lie.
enum class pattern : std::uint8_t {
  unknown,
  same,
  dense,    ///< without gaps, in any order
  strided,  ///< `stride` bytes apart
  uneven,   ///< known, with gaps
  strided_at_run_time,
  by_data,
};

struct access {
  int at = none;       ///< the instruction
  int address = none;  ///< the value
  int base = none;     ///< the atom of the pointer or the variable, if there is just one
  space in = space::generic;
  int bytes = 0;  ///< for each thread
  bool reads = false, writes = false;

  pattern lies = pattern::unknown;
  polynomial stride{};                 ///< empty if it is not known
  int sectors = 0, least_sectors = 0;  ///< of 32 bytes: that a warp touches, and that would hold its data
  int bank_conflict = 1;               ///< how many times longer than it need, in shared memory

  bool is_table = false;               ///< it reads a variable with an initialiser
  bool is_repeat = false;              ///< the thread has loaded just this before
  bool is_shared_with_others = false;  ///< other threads or iterations load the same, so a cache may have it
  bool fills_gaps = false;             ///< with its neighbours in the code, it covers most of the stride

  [[nodiscard]] bool is_atomic() const { return reads && writes; }
  [[nodiscard]] bool may_be_global() const { return in == space::global || in == space::generic; }
};

struct analysis {
  analysis(const module& in, const function& of);

  const module& unit;
  const function& code;
  flow_graph flow;
  value_graph values;
  algebra sums;
  std::vector<char> is_rare;      ///< for each block: a slow path of the math library, or the way to a trap
  std::vector<unsigned> depends;  ///< for each value
  std::map<int, split> splits;    ///< of the instructions that branch on a condition
  std::vector<loop_facts> loops;
  std::map<int, access> accesses;  ///< by instruction; of a copy, the side in global memory

  /// The value on which a block's last instruction branches, or `none`.
  [[nodiscard]] int condition_of(int block) const;
  /// Reachable, and on no rare path.
  [[nodiscard]] bool is_usual(int instruction) const {
    return flow.blocks[flow.block_of[instruction]].rank != none && is_rare[flow.block_of[instruction]] == 0;
  }
};

/// Whether this is the function that NVIDIA's math library calls for huge arguments of sine and its kin.
[[nodiscard]] bool is_slow_path(std::string_view name);

/// Puts the bodies of called functions into a kernel, so that the analyses see all that a thread runs.
/// A call stays if it is recursive, indirect or guarded, if its function has no body here or is a slow path, and once
/// the result has grown large. Copies keep their lines, and their locations become inlined ones, which are added to
/// `in`. Nothing if no call could be expanded.
[[nodiscard]] std::optional<function> inline_calls(module& in, const function& kernel);

/// A warp is taken to be 32 consecutive values of `threadIdx.x`, unless `.reqntid` says otherwise.
void find_dependence(analysis& facts);
void find_splits(analysis& facts);
void count_iterations(analysis& facts);
void find_accesses(analysis& facts);

/// The tests, each with whether it must be true, that all hold if `condition` has the value `truth`. Only with `either`
/// does it also look into alternatives.
[[nodiscard]] std::vector<std::pair<int, bool>> tests_in(const value_graph& values, int condition, bool truth,
                                                         bool either);

}  // namespace lockstep::inspect::ptx
