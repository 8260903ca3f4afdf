// Counts the steps of a range `for`, and reports each one that has ended.
#pragma once

#include <cstdint>

namespace lockstep::detail {

/// Its end is the number of steps.
template <class Owner>
struct step_iterator {
  Owner* owner;
  std::int64_t step;

  std::int64_t operator*() const { return step; }
  void operator++() { owner->update(++step); }
  /// Finishes the owner after the last step. A destructor could not report what goes wrong in that.
  bool operator!=(std::int64_t count) const {
    if (step < count) return true;
    owner->finish();
    return false;
  }
};

}  // namespace lockstep::detail
