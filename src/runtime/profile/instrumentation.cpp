#include "runtime/profile/instrumentation.hpp"

#include <lockstep/profile.hpp>
#include <lockstep/verify.hpp>

#include "os/resources.hpp"
#include "runtime/registry.hpp"

#include <fmt/core.h>

namespace lockstep {
namespace {

using runtime::instrumentation_bits;

constexpr unsigned profile_on = 1, profile_unread = 2, verify_on = 4, verify_unread = 8;

constinit std::atomic<runtime::device*> verifier{nullptr};
constinit thread_local int untimed_depth = 0, repetition_depth = 0;

void set_bits(unsigned on_bit, unsigned unread_bit, bool on) {
  if (on) {
    instrumentation_bits |= on_bit;
  } else {
    instrumentation_bits &= ~on_bit;
  }
  instrumentation_bits &= ~unread_bit;
}

void choose_verifier(std::string_view spec, std::string_view asker) {
  verifier = spec.empty() || spec == "0" ? nullptr : &runtime::find_device(spec, asker);
  set_bits(verify_on, verify_unread, verifier != nullptr);
}

runtime::device* chosen_verifier() {
  if ((instrumentation_bits & verify_unread) != 0)
    choose_verifier(os::environment("LOCKSTEP_VERIFY"), "LOCKSTEP_VERIFY");
  return verifier;
}

}  // namespace

constinit std::atomic<unsigned> runtime::instrumentation_bits{profile_unread | verify_unread};

bool get_profile() {
  if ((instrumentation_bits & profile_unread) != 0) {
    const std::string text = os::environment("LOCKSTEP_PROFILE");
    if (!text.empty() && text != "0" && text != "1")
      throw value_error(fmt::format("LOCKSTEP_PROFILE: \"{}\" is neither 0 nor 1", text));
    set_profile(text == "1");
  }
  return (instrumentation_bits & profile_on) != 0;
}

void set_profile(bool on) { set_bits(profile_on, profile_unread, on); }

std::string get_verify() {
  const runtime::device* chosen = chosen_verifier();
  return chosen != nullptr ? chosen->id() : "";
}

void set_verify(std::string_view device) { choose_verifier(device, "ls::set_verify"); }

namespace runtime {

bool profiling() { return get_profile() && untimed_depth == 0; }

device* second_device(device& first) {
  device* const chosen = chosen_verifier();
  if (chosen != &first) return chosen;
  return &find_device(first.id() == "reference" ? "cpu" : "reference", "LOCKSTEP_VERIFY");
}

untimed::untimed() { ++untimed_depth; }
untimed::~untimed() { --untimed_depth; }

repetition::repetition() { ++repetition_depth; }
repetition::~repetition() { --repetition_depth; }
bool repetition::is_active() { return repetition_depth > 0; }

}  // namespace runtime
}  // namespace lockstep
