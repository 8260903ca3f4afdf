// What a kernel's PTX does, what it costs, and what may be wrong with it. No GPU is needed.
#pragma once

#include <lockstep/inspect/code_file.hpp>
#include <lockstep/inspect/gpus.hpp>
#include <lockstep/inspect/terminal.hpp>

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace lockstep::inspect {

struct explain_options {
  /// A kernel's name, mangled or not, or a part of it. Empty for all.
  std::string kernel{};
  /// For the roofline and the occupancy: "H100" or "sm_90". Empty for the best known GPU of the code's target.
  std::string gpu{};
  /// Threads in a block, for the occupancy. 0 for what the kernel declares, or else 256.
  int block = 0;
  /// Bytes of dynamic shared memory in a block, for the occupancy.
  std::int64_t dynamic_shared = 0;
  /// The program that gives real registers and spills. Empty to do without.
  std::filesystem::path ptxas{};
  /// If more kernels than this are chosen, they are only named.
  std::size_t most_kernels = SIZE_MAX;
};

/// A line of source. `line` is 0 where the PTX names none.
struct source_line {
  std::string file;
  int line = 0;
  std::string text;  ///< empty if the file is not here

  friend bool operator==(const source_line&, const source_line&) = default;
};

/// What one thread does. Bytes are those that its instructions ask for. A fused multiply-add is two operations.
struct work {
  double instructions = 0;
  double loads = 0, stores = 0, atomics = 0;  ///< in global memory
  double loaded_bytes = 0, stored_bytes = 0;  ///< in global memory; an atomic does both
  double shared_bytes = 0, local_bytes = 0;
  double fmas = 0;
  double float16_operations = 0, float32_operations = 0, float64_operations = 0;
  double tensor_operations = 0;  ///< the thread's share of its warp's
  double integer_operations = 0;
  double barriers = 0;

  [[nodiscard]] double bytes() const { return loaded_bytes + stored_bytes; }
  [[nodiscard]] double flops() const {
    return float16_operations + float32_operations + float64_operations + tensor_operations;
  }
  friend bool operator==(const work&, const work&) = default;
};

struct explained_instruction {
  int line = 0;                     ///< in the PTX
  std::vector<std::string> labels;  ///< to which a branch leads
  std::string text;                 ///< "fma.rn.f32 %f2, %f1, %f1, 0f3FC00000"
  std::string meaning;              ///< "%f2 = %f1 * %f1 + 1.5"; empty for an unknown instruction
  std::string note;                 ///< "fused multiply-add in float32, rounded to nearest"
  std::string_view category;        ///< "arithmetic", "memory", "control", "unknown" and so on
  int depth = 0;                    ///< the loops and ifs around it
  int begins_loop = 0;              ///< the number of the loop whose first instruction it is
  bool is_inline = false;           ///< from an `asm` statement
};

/// Neighbouring instructions from one line of source.
struct instruction_group {
  source_line source;
  std::string note;  ///< such as the library function that was inlined there
  std::vector<explained_instruction> instructions;
};

struct explained_loop {
  int number = 0;  ///< from 1
  int parent = 0;  ///< the loop around it, or 0
  int line = 0;    ///< in the PTX
  source_line source;
  std::optional<std::int64_t> trips;  ///< if that is a constant
  int unrolled = 1;                   ///< the copies of the source's body in an iteration
  std::string summary;                ///< "125 iterations; unrolled 8 times, so 1000 of the source's"
  work per_trip;                      ///< without inner loops whose iterations are not constant
};

struct finding {
  enum class level : std::uint8_t {
    warning,     ///< likely to be slow or wrong
    note,        ///< may cost time
    difference,  ///< may give other bits than a CPU
  };

  std::string_view kind;  ///< "strided-access"; docs/inspector.md lists them
  level severity = level::note;
  std::vector<int> lines;  ///< in the PTX, in order; at least one
  source_line source;      ///< of the first
  std::string message, remedy;
};

enum class bound : std::uint8_t { unknown, memory, arithmetic };

struct roofline {
  std::string gpu;
  bound bound_by = bound::unknown;
  double intensity = 0;         ///< floating-point operations for each byte of global memory; may be infinite
  double bytes_per_second = 0;  ///< the GPU's peak
  double flops_per_second = 0;  ///< its peak for this kernel's mixture of precisions
  std::string summary;
  std::vector<std::string> caveats;  ///< what would change the verdict
  std::vector<std::string> assumptions;
};

/// What ptxas made of a kernel.
struct resources {
  target compiled_for;
  int registers = 0;
  std::int64_t stack_bytes = 0, spill_store_bytes = 0, spill_load_bytes = 0, shared_bytes = 0;
  int block = 0;                ///< the threads in a block that the occupancy assumes; 0 if the GPU is not listed
  int blocks_per_sm = 0;        ///< 0: it cannot be launched so
  double occupancy = 0;         ///< the share of an SM's threads, from 0 to 1
  std::string_view limited_by;  ///< "registers", "shared memory", "blocks", "threads" or "launch bounds"
};

struct explained_parameter {
  std::string name;  ///< from the source, or else "arg0"
  std::string type;  ///< in C++ if the kernel's name is mangled, or else in words
  std::int64_t bytes = 0;
  std::string use;  ///< "points to memory that is read"
};

/// `.reg .f32 %f<3>`
struct declared_registers {
  std::string prefix, type;
  std::int64_t count = 0;
};

/// A kernel, a device function or a fragment. Work, loops and findings take in the functions that a kernel calls.
struct explained_kernel {
  std::string name;       ///< "square"
  std::string signature;  ///< "square(float const*, float*, int)"
  std::string mangled;
  std::string_view kind;  ///< "kernel", "function" or "fragment"
  int line = 0;
  std::vector<explained_parameter> parameters;
  std::vector<declared_registers> registers;
  std::vector<std::string> declarations;  ///< its launch bounds and its variables, in words
  std::vector<instruction_group> groups;
  int instructions = 0, unknown_instructions = 0;
  std::vector<explained_loop> loops;
  work per_thread;             ///< on the longest path, without loops whose iterations are not constant
  bool has_open_loop = false;  ///< that path has such a loop
  std::optional<roofline> limit;
  std::optional<resources> assembled;
  std::vector<finding> findings;
};

struct explained_module {
  std::string name;     ///< which module of a binary it is; empty for a file of one
  version ptx_version;  ///< none for a fragment
  target compiled_for;
  bool debug = false;
  std::string version_words, target_words;
  std::vector<std::string> notes;
  std::vector<explained_kernel> kernels;  ///< and the functions that they call
};

struct explanation {
  std::string file;
  std::vector<explained_module> modules;
  std::vector<std::string> unexplained;  ///< the signatures of all chosen kernels, if they were too many
};

[[nodiscard]] std::string_view to_string(bound limit);
[[nodiscard]] std::string_view to_string(finding::level severity);

/// Source files that the PTX names are read, if they are here. Throws `value_error` for a file without PTX, for bad
/// PTX, with the line, and for an unknown kernel or GPU.
[[nodiscard]] explanation explain(const code_file& file, const explain_options& options = {});

struct text_options {
  painter paint{};
  bool instructions = true;  ///< or only what sums them up
  int width = 120;           ///< at which sentences are wrapped
};

[[nodiscard]] std::string to_text(const explanation& explained, const text_options& options = {});
/// One page that loads nothing and has no script.
[[nodiscard]] std::string to_html(const explanation& explained);

}  // namespace lockstep::inspect
