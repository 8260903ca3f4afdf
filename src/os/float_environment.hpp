// The floating-point state of a thread.
#pragma once

#include <cfenv>

#ifdef __x86_64__
#include <xmmintrin.h>
#endif

namespace lockstep::os {

/// Rounding to nearest and no flush to zero, whatever the thread had set, for as long as this lives.
class default_float_environment {
public:
  default_float_environment() {
    if (was_default_) return;
    std::fegetenv(&before_);
    std::fesetenv(FE_DFL_ENV);
  }
  default_float_environment(const default_float_environment&) = delete;
  default_float_environment& operator=(const default_float_environment&) = delete;
  ~default_float_environment() {
    if (!was_default_) std::fesetenv(&before_);
  }

private:
  /// Saving and restoring the whole state takes longer than a small operation does.
  static bool is_known_to_be_default() {
#ifdef __x86_64__
    return (_mm_getcsr() & ~_MM_EXCEPT_MASK) == _MM_MASK_MASK && std::fegetround() == FE_TONEAREST;
#else
    return false;
#endif
  }

  bool was_default_ = is_known_to_be_default();
  std::fenv_t before_{};
};

}  // namespace lockstep::os
