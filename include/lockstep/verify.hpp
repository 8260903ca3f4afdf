// Doing all work on a second device too, to find the first bit that differs.
#pragma once

#include <lockstep/error.hpp>

#include <string>
#include <string_view>

namespace lockstep {

/// `LOCKSTEP_VERIFY`: the device that repeats each launch, such as "cpu"; empty for none. Work on that device itself is
/// repeated by `reference`, and the work of `reference` by the CPU. Throws `device_error` if it is unknown or absent.
[[nodiscard]] std::string get_verify();
void set_verify(std::string_view device);

/// The two devices gave different results. The launch, or the call that had arrays computed, throws it.
class mismatch_error : public error {
public:
  using error::error;
};

}  // namespace lockstep
