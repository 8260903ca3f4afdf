// What the verdicts need to know of a file, found once.
#pragma once

#include <lockstep/inspect/code_file.hpp>

#include <string>
#include <vector>

namespace lockstep::inspect::compat {

using fatbin_list = std::vector<const fatbin*>;

struct survey {
  /// Throws `value_error` for a file that is damaged or holds no CUDA code.
  explicit survey(code_file opened);
  survey(const survey&) = delete;
  survey& operator=(const survey&) = delete;

  code_file file;
  version toolkit;
  bool uses_runtime = false;  ///< the CUDA runtime, which checks the driver's version before all else

  // Fatbins without functions are in none of these: nothing fails for want of them.
  fatbin_list required;     ///< each of which must fit
  fatbin_list relocatable;  ///< which the driver links if a prelinked one does not fit
  fatbin_list embedded;     ///< among which the program chooses
};

/// One of its functions, demangled, and where it comes from. Empty if that cannot be told cheaply.
[[nodiscard]] std::string describe(const code_file& file, const fatbin& one);

}  // namespace lockstep::inspect::compat
