// The launches that compute a graph. A plan depends on shapes and offsets, but on no scalar and no address.
//
// Its slots stand for memory: one for each place of the graph, and more for temporaries.
#pragma once

#include "codegen/kernel_writer.hpp"
#include "exec/compile_queue.hpp"
#include "ir/graph/graph.hpp"
#include "runtime/profile/timer.hpp"

#include <memory>
#include <optional>
#include <string>
#include <vector>

namespace lockstep::compiler {

struct launch {
  std::shared_ptr<const schedule> how;
  compiled<entry_points>* entry;   ///< shared by all launches of one source
  std::vector<address> addresses;  ///< the accesses, then the results of a reduction
  std::vector<int> scalars;        ///< `~k` is entry k of `constants`
  bool reads_table;
  std::vector<ir::word> constants{};
  std::optional<runtime::work> timed_as{};  ///< in a plan that is being profiled
};

/// A routine, and the layouts of its operands.
struct routine_code : compiled<ir::prepared_routine> {
  ir::graph call;  ///< its one node
};

struct routine_call {
  std::shared_ptr<routine_code> code;
  std::vector<address> addresses;  ///< the operands, then the results
  std::size_t operands;
  std::optional<runtime::work> timed_as{};
};

/// Gives a slot its memory.
struct allocation {
  int slot;
  std::size_t bytes;
  std::vector<int> donatable{};  ///< slots whose memory it may take, if nothing else uses that
  int original = -1;             ///< a slot whose content it must start with
  /// How to copy what the step does not overwrite, where that is less than all of `original`.
  std::optional<std::vector<launch>> borders{};
};

struct fusion;
struct plan;

/// A loop whose iterations the host starts.
struct replay {
  std::shared_ptr<const ir::loop> loop;
  std::shared_ptr<const plan> body;  ///< of one iteration, or of one temporal block
  int iterations;                    ///< a scalar's number
  std::vector<int> arrays, scalars;
  std::vector<int> results;  ///< slots, or -1
};

struct step {
  std::vector<allocation> allocations{};
  std::optional<launch> kernel{};
  std::optional<replay> loop{};
  std::optional<routine_call> routine{};
  std::vector<int> releases{};  ///< slots that no later step reads
  int group = -1;               ///< of the graph's fusion, for the profile
};

struct plan {
  int slots = 0;
  std::vector<int> unused_inputs{};
  std::vector<step> steps{};
  std::vector<int> outputs{};
  /// If not 0, this is a temporal block of a stencil, which takes up to so many iterations. Their number is a scalar
  /// after the body's own, and a tabled scalar is given as its place in the table.
  int depth = 0;
  std::shared_ptr<const fusion> fused{};  ///< null for a temporal block
  std::string remark{};                   ///< how a temporal block is laid out, or why a loop has none

  [[nodiscard]] bool is_temporal_block() const { return depth > 0; }
};

}  // namespace lockstep::compiler
