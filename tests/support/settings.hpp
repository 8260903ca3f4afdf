// Settings for the length of a test.
#pragma once

#include <lockstep/device.hpp>
#include <lockstep/settings.hpp>

namespace lockstep::testing {

/// Gives a setting another value for as long as it lives.
template <auto get, void (*set)(decltype(get()))>
class changed {
public:
  explicit changed(decltype(get()) value) { set(value); }
  changed(const changed&) = delete;
  changed& operator=(const changed&) = delete;
  ~changed() { set(before_); }

private:
  decltype(get()) before_ = get();
};

using always_compile = changed<get_always_compile, set_always_compile>;
using flush_bound = changed<get_flush_bound, set_flush_bound>;
using thread_count = changed<get_thread_count, set_thread_count>;
using in_mode = changed<get_math_mode, set_math_mode>;
using on_device = changed<default_device, set_default_device>;

}  // namespace lockstep::testing
