// NVIDIA's rules for which module a GPU can load.
#pragma once

#include <lockstep/inspect/compat.hpp>

namespace lockstep::inspect::compat {

/// What the driver would make of a fatbin, if it were new enough.
struct fit {
  outcome result = outcome::will_not_run;
  const code_module* code = nullptr;  ///< the one that it loads, or that is in doubt
};

/// Machine code is preferred to PTX, and a later target to an earlier one.
[[nodiscard]] fit best_fit(const fatbin& one, int capability);

/// Why the fit is unknown.
[[nodiscard]] obstacle doubt_about(const code_module& code, int capability);

/// "machine code for sm_90a", or "PTX 8.5 for compute_80".
[[nodiscard]] std::string describe(const code_module& code);

}  // namespace lockstep::inspect::compat
