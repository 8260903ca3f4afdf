// The floating-point state of a thread.
#pragma once

#include <cfenv>

namespace lockstep::os {

/// Rounding to nearest and no flush to zero, whatever the thread had set, for as long as this lives.
class default_float_environment {
public:
  default_float_environment() {
    std::fegetenv(&before_);
    std::fesetenv(FE_DFL_ENV);
  }
  default_float_environment(const default_float_environment&) = delete;
  default_float_environment& operator=(const default_float_environment&) = delete;
  ~default_float_environment() { std::fesetenv(&before_); }

private:
  std::fenv_t before_{};
};

}  // namespace lockstep::os
