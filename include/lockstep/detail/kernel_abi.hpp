// What compiled kernels and the library agree on. Includes no standard header, for NVRTC's sake.
#pragma once

#include <lockstep/detail/annotations.hpp>

namespace lockstep {

/// The signed 64-bit type of indices and sizes: `std::ptrdiff_t`.
using index_t = decltype(static_cast<char*>(nullptr) - static_cast<char*>(nullptr));

/// One bit for each lane of a warp, lane 0 lowest. Wide enough for a warp of 64.
using lane_mask = unsigned long long;

namespace detail {

struct call_site {
  const char* file;
  int line;

  /// As a default argument, the place of the call.
  LS_FN static constexpr call_site here(const char* in_file = __builtin_FILE(), int at_line = __builtin_LINE()) {
    return {in_file, at_line};
  }
};

/// The tag before each value in a message.
enum class value_tag : char { signed_integer, unsigned_integer, float32, float64, boolean, character, text, triple };

/// One call of `print`, or a failed `check`, on its way to the host, which formats it.
struct message {
  enum : unsigned { empty, being_written, ready };
  static constexpr int capacity = 464;

  unsigned state;
  unsigned sequence;  ///< orders the messages of one thread
  unsigned long long launch;
  unsigned block[3];
  unsigned thread[3];
  int line;
  int size;              ///< bytes needed: above `capacity` if the end was lost
  char bytes[capacity];  ///< for a check its file; the format; then each value after its tag. Texts end in 0.
};

/// Host memory into which a GPU writes messages.
struct mailbox {
  static constexpr unsigned slots = 8192;

  unsigned sent;
  unsigned dropped;
  message failure;
  message printed[slots];
};

/// What the lanes of a warp brought to one warp operation on the CPU.
struct warp_exchange {
  unsigned long long values[64];
  lane_mask present;
  lane_mask nonzero;
};

/// A type that no kernel stores to, so that a compiler may keep these in registers across the kernel's own stores.
enum class coordinate : index_t {};

/// The block that a CPU thread is running. The library is reached through pointers, so that a kernel compiled at
/// run time links to nothing.
struct cpu_block {
  coordinate block_idx[3];
  coordinate block_dim[3];
  coordinate grid_dim[3];
  coordinate warp_size;
  void* shared;
  index_t shared_bytes;
  void* const* arguments;

  /// `thread` counts within the block, x fastest.
  void (*barrier)(cpu_block&, int thread, call_site);
  const warp_exchange& (*exchange)(cpu_block&, int thread, unsigned long long value, call_site);
  void (*print)(cpu_block&, const message&);
  void (*fail)(cpu_block&, const message&);  ///< does not return
};

/// A box of a block's threads.
struct thread_range {
  int first[3];
  int last[3];  ///< one past
};

/// Runs the threads one after another. Returns after the first that had to wait: by then the library has taken
/// over the rest.
using cpu_entry = void (*)(cpu_block&, const thread_range&);

/// For CUDA, gives a kernel's driver handle in the current context and the device address of its file's pointer to the
/// mailbox, and returns the CUDA runtime's status. For HIP, gives the host's symbols for the two.
using gpu_resolver = int (*)(void** function, void** mailbox_pointer);

/// The GPUs that a file's kernels were compiled for.
enum class gpu_api : char { none, cuda, hip };

}  // namespace detail
}  // namespace lockstep
