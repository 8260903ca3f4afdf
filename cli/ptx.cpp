// lockstep ptx
#include "options.hpp"

namespace lockstep::cli {

void add_ptx(CLI::App& /*app*/) {}

}  // namespace lockstep::cli
