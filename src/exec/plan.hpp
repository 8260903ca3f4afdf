// The launches that compute a graph. A plan depends on shapes and offsets, but on no scalar and no address.
#pragma once

#include "codegen/kernel_writer.hpp"
#include "ir/graph/graph.hpp"
#include "routines/routines.hpp"

#include <memory>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

namespace lockstep::compiler {

struct launch {
  std::shared_ptr<const schedule> how;
  entry_points* entry;             ///< shared by all launches of one source; empty until that is compiled
  std::vector<address> addresses;  ///< the accesses, then the results of a reduction
  std::vector<int> scalars;
  bool reads_table;
};

/// Gives a slot its memory.
struct allocation {
  int slot;
  std::size_t bytes;
  std::vector<int> donors{};  ///< slots whose memory it may take, if nothing else uses that
  int original = -1;          ///< a slot whose content it must start with
  /// How to copy what the step does not overwrite, where that is less than all of `original`.
  std::optional<std::vector<launch>> borders{};
};

struct plan;

/// A loop whose iterations the host starts.
struct replay {
  std::shared_ptr<const ir::loop> loop;
  std::shared_ptr<const plan> body;  ///< of one iteration, or of one pass
  int iterations;                    ///< a scalar's number
  std::vector<int> arrays, scalars;
  std::vector<int> results;  ///< slots, or -1
};

struct routine_call {
  ir::prepared_routine prepared;
  std::vector<address> addresses;  ///< the operands, the results, and the scratch memory
  std::size_t operands;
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
  std::vector<int> unused_inputs;
  std::vector<step> steps;
  std::vector<int> outputs;
  /// If not 0, this is a pass that takes up to so many iterations of a loop. Their number is a scalar after the body's
  /// own, and a changing scalar is given as its place in the table.
  int depth = 0;
  std::string remark{};  ///< how a pass is laid out, or why a loop has none
};

/// The plans and kernels of one device in one math mode.
class planner {
public:
  planner(runtime::device& device, math_mode mode) : device_(device), mode_(mode), target_(device.target()) {}

  [[nodiscard]] std::shared_ptr<const plan> plan_for(const ir::graph& graph);
  /// The plan of a pass if the loop is a stencil, and otherwise one with only a remark.
  [[nodiscard]] std::shared_ptr<const plan> pass_for(const ir::loop& loop);
  /// Plans refer to layouts; kernels do not, and stay.
  void forget_plans() { plans_.clear(); }

  [[nodiscard]] std::shared_ptr<const schedule> fit(task work) const;
  [[nodiscard]] ir::prepared_routine fit(const ir::graph& graph, int routine) const {
    return routines::prepare(graph, routine, device_, mode_);
  }
  [[nodiscard]] entry_points* entry_for(const schedule& how) { return &kernels_[how.key()]; }

private:
  std::shared_ptr<const plan> remember(std::string key, plan made);

  runtime::device& device_;
  math_mode mode_;
  runtime::code_target target_;
  std::unordered_map<std::string, std::shared_ptr<const plan>> plans_;
  std::size_t cached_steps_ = 0;
  std::unordered_map<std::string, entry_points> kernels_;
};

}  // namespace lockstep::compiler
