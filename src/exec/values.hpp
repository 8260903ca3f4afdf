// The memory of a graph's inputs, or of its outputs.
#pragma once

#include "runtime/backend.hpp"

namespace lockstep::compiler {

using values = std::vector<std::shared_ptr<runtime::memory>>;

}  // namespace lockstep::compiler
