// The kernels of a file that the options ask for, and the means to explain them.
#pragma once

#include <lockstep/inspect/explain.hpp>

#include <memory>

#include "inspect/ptx/syntax/module.hpp"

namespace lockstep::inspect::ptx {

struct chosen_module {
  std::shared_ptr<const std::string> text;  ///< to which `unit` refers
  module unit;
  std::string name;
  std::vector<target> other_targets;       ///< for which its fatbin has PTX too
  std::vector<const function*> functions;  ///< the kernels, and then all that they may call
};

struct selection {
  std::deque<chosen_module> modules;
  std::vector<std::string> too_many;  ///< instead of `modules`
};

/// Of a fatbin with PTX for several targets, it takes the one that the GPU would, or else the newest.
[[nodiscard]] selection select(const code_file& file, const explain_options& options);

/// `functions` are some of `chosen`'s. The result has them in that order.
[[nodiscard]] explained_module explain_module(chosen_module& chosen, std::span<const function* const> functions,
                                              const std::string& file, const explain_options& options);

}  // namespace lockstep::inspect::ptx
