// Sums up how one function became another.
#pragma once

#include "inspect/ptx/diff/alignment.hpp"

namespace lockstep::inspect::ptx {

struct version_of_kernel {
  const outline& form;
  const explained_kernel& explained;
};

/// The changes of its parameters, launch bounds, variables and pragmas.
[[nodiscard]] std::vector<change> interface_changes(const function& before, const function& after);

/// For two that are not the same. It finds at least one change.
[[nodiscard]] kernel_diff compare(const version_of_kernel& before, const version_of_kernel& after);

}  // namespace lockstep::inspect::ptx
