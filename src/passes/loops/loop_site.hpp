// What the passes share that put faster loops in place of one that the host would replay.
#pragma once

#include "passes/loops/variables.hpp"
#include "passes/pass.hpp"

#include <optional>

namespace lockstep::compiler {

/// Loops that do the work of one, each for some of its variables. None of them is replayed step by step.
struct loop_division {
  struct piece {
    std::vector<int> variables;
    std::shared_ptr<const ir::loop> loop;
  };
  std::vector<piece> pieces;
  std::vector<state_part> starts;
};

/// One replayed loop, and the place in the new graph where others may go instead.
class loop_site {
public:
  loop_site(const computation& work, int id, const pass_context& context, ir::graph& into,
            std::span<const ir::operand> operands);

  [[nodiscard]] const ir::loop& loop() const { return loop_; }
  [[nodiscard]] bool is_stencil() const { return context_.is_stencil(loop_); }
  void decline(std::string_view reason) const { context_.decline(id_, reason); }

  /// Nothing unless each independent set of variables fits one kernel, once its probes have been duplicated.
  [[nodiscard]] std::optional<loop_division> into_kernels(const ir::loop& whole);
  /// The same without probes, but a stencil will do too.
  [[nodiscard]] std::optional<loop_division> into_stencils(const ir::loop& whole);
  /// Why the last of those gave nothing.
  [[nodiscard]] std::string_view obstacle() const { return obstacle_; }

  /// Replaces the arrays that the next `append` starts from by dense copies of these parts of them.
  void take_state(std::span<const state_part> parts);
  /// The same for the arrays that the loop does not change. A part counts from the first of those.
  void take_invariants(std::span<const state_part> parts);
  /// Appends the loops, and returns each variable's final value.
  [[nodiscard]] std::vector<ir::operand> append(const loop_division& division);

  /// Appends a dense copy of an operand, unless it is all of its value.
  [[nodiscard]] ir::operand densely(const ir::operand& part);
  /// Appends the writes that put the original state together from the final values of its parts.
  [[nodiscard]] std::vector<ir::operand> joined(std::span<const state_part> parts, std::span<const ir::operand> values);

private:
  [[nodiscard]] std::optional<loop_division> divide(const rewritten_loop& whole, bool stencils_will_do);
  [[nodiscard]] std::vector<ir::operand> copies_of(std::span<const state_part> parts,
                                                   std::span<const ir::operand> arrays);

  const ir::loop& loop_;
  int id_;
  const pass_context& context_;
  ir::graph& into_;
  ir::operand iterations_;
  std::vector<ir::operand> state_, invariants_, scalars_;
  std::vector<std::span<const ir::word>> rows_;
  std::string obstacle_;
};

/// Offers each replayed loop to `replace`. That returns the final state, or else nothing and appends nothing.
bool replace_loops(computation& work, const pass_context& context, std::vector<ir::operand> (*replace)(loop_site&));

}  // namespace lockstep::compiler
