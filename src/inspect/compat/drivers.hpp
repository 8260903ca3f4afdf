// What a GPU and the code that it loads ask of the driver.
#pragma once

#include <lockstep/inspect/compat.hpp>

#include <vector>

#include "inspect/compat/survey.hpp"

namespace lockstep::inspect::compat {

/// Something that only some drivers can do.
struct requirement {
  int oldest = 0;  ///< 0: it is newer than the tables
  int newest = 0;  ///< 0: every later one
  obstacle otherwise;
};

/// In the order in which they would fail. `loaded` are the modules that fit.
[[nodiscard]] std::vector<requirement> requirements(const survey& facts, int capability,
                                                    const std::vector<const code_module*>& loaded);

}  // namespace lockstep::inspect::compat
