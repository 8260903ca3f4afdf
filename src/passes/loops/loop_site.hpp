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

/// A loop that is not sealed, and the operand of the new graph for each of its scalars.
struct loop_draft {
  ir::loop loop;
  std::vector<ir::operand> scalars;
};

/// One replayed loop, and the place in the new graph where others may go instead.
class loop_site {
public:
  loop_site(computation& work, int id, const pass_context& context, ir::graph& into,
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

  // For a pass that writes its own loops, and other work around them.

  [[nodiscard]] ir::graph& graph() { return into_; }
  [[nodiscard]] const pass_context& context() const { return context_; }
  /// The operand for each input of the body.
  [[nodiscard]] std::vector<ir::operand> arrays() const;
  [[nodiscard]] loop_draft draft(ir::loop loop) const { return {std::move(loop), scalars_}; }
  /// Whether no loop around it changes any of its scalars. All that follows needs that.
  [[nodiscard]] bool is_fixed() const;
  [[nodiscard]] int iterations() const { return ir::from_word<std::int32_t>(value_of(iterations_)); }
  [[nodiscard]] ir::word value_of(const ir::operand& scalar) const { return work_.scalars[scalar.id]; }
  /// A new scalar of the new graph, or of a draft's body.
  [[nodiscard]] ir::operand constant(dtype type, std::int64_t number);
  [[nodiscard]] ir::operand constant_in(loop_draft& draft, dtype type, std::int64_t number);
  /// Gives a draft's body a scalar with these values, one for each iteration, and returns its number.
  int add_row(loop_draft& draft, std::span<const ir::word> values);
  /// Finds a draft's space, or else adds the logs that it has not been given, and seals it.
  [[nodiscard]] std::shared_ptr<const ir::loop> seal(loop_draft draft) const;
  /// Appends `count` iterations from number `first` on, and returns the final state. Unless `first` is 0, no scalar may
  /// have a step.
  [[nodiscard]] std::vector<ir::operand> append(const std::shared_ptr<const ir::loop>& loop,
                                                std::span<const ir::operand> arrays,
                                                std::span<const ir::operand> scalars, int first, int count);

private:
  /// Valid until the table grows.
  [[nodiscard]] std::vector<std::span<const ir::word>> rows_of(const ir::loop& loop,
                                                               std::span<const ir::operand> scalars) const;
  [[nodiscard]] std::optional<loop_division> divide(const rewritten_loop& whole, bool stencils_will_do);
  [[nodiscard]] std::vector<ir::operand> copies_of(std::span<const state_part> parts,
                                                   std::span<const ir::operand> arrays);

  computation& work_;
  const ir::loop& loop_;
  int id_;
  const pass_context& context_;
  ir::graph& into_;
  ir::operand iterations_;
  std::vector<ir::operand> state_, invariants_, scalars_;
  std::string obstacle_;
};

/// What a view of an elementwise node reads of one of its operands, unless strides cannot say that.
[[nodiscard]] std::optional<ir::operand> through(const ir::view& view, ir::operand each);

/// For each input of the body, then each node: whether it depends on the state.
[[nodiscard]] std::vector<bool> find_changes(const ir::loop& loop);

/// Offers each replayed loop to `replace`. That returns the final state, or else nothing and appends nothing.
bool replace_loops(computation& work, const pass_context& context, std::vector<ir::operand> (*replace)(loop_site&));

}  // namespace lockstep::compiler
