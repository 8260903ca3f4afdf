// Lets a compiled graph run with other scalars, without the passes.
#pragma once

#include "ir/graph/graph.hpp"

namespace lockstep::compiler {

/// Equal for graphs that differ at most in scalars whose values no pass may rely on: see `pass_function`.
[[nodiscard]] std::string key_with_scalars(const ir::graph& graph, std::span<const ir::word> scalars);

/// The scalars that went into the passes, and the words that came out: the new scalars, and then the table.
struct scalar_sample {
  std::vector<ir::word> given, words;
};

/// Which words are copies of which given scalars. The passes do not say, so it is inferred from two samples.
class scalar_map {
public:
  /// Fits these scalars alone.
  explicit scalar_map(scalar_sample model);

  [[nodiscard]] const scalar_sample& model() const { return model_; }

  /// `earlier` led to the same plan. The scalars that have changed since then may now have any value.
  void generalise(const scalar_sample& earlier);

  /// Whether the other scalars are the model's, and those that were equal in the model are equal here too.
  [[nodiscard]] bool fits(std::span<const ir::word> given) const;
  /// Turns the words for any scalars that fit into those for these.
  void update(std::span<const ir::word> given, std::span<ir::word> words) const;

private:
  static constexpr int fixed = -1;

  scalar_sample model_;
  std::vector<int> first_equal_;             ///< for each given scalar: the first with its value, or `fixed`
  std::vector<std::pair<int, int>> copies_;  ///< a word, and its scalar
};

}  // namespace lockstep::compiler
