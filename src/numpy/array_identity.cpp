#include "numpy/array_identity.hpp"

#include "numpy/known_indices.hpp"
#include "os/fork.hpp"
#include "trace/recorder.hpp"

#include <algorithm>

namespace lockstep::arrays {
namespace {

constexpr std::size_t most_counts = 8;

struct counted_mask {
  array_identity mask;
  std::int64_t count;
};

/// The oldest comes first. The recorder's lock covers them.
std::vector<counted_mask>& counted_masks() { return os::immortal<std::vector<counted_mask>>(); }

array_identity identity_with(std::uint64_t stamp, const array_state& mask) {
  return {stamp, mask.view.layout->shape, mask.view.layout->strides, mask.view.offset};
}

}  // namespace

array_identity identity_of(const array& a) {
  const recorder_lock lock;
  array_state& state = state_of("array", a);
  return identity_with(stamp_of(state), state);
}

void share_identity(const array& copy, const array_identity& original) {
  const recorder_lock lock;
  array_state& state = state_of("array", copy);
  if (identity_with(original.stamp, state) == original) state.storage().stamp = original.stamp;
}

remembered_count::remembered_count(const array& mask) {
  const recorder_lock lock;
  array_state& state = state_of("array", mask);
  if (state.type == bool_ && !state.is_stored_as_another_type() && state.storage().home == nullptr)
    mask_ = identity_of(mask);
}

void remembered_count::ignore_if_written(const array& mask) {
  if (mask_ && *mask_ != identity_of(mask)) mask_.reset();
}

std::optional<std::int64_t> remembered_count::find() const {
  const recorder_lock lock;
  const auto found =
      std::ranges::find_if(counted_masks(), [&](const counted_mask& each) { return each.mask == mask_; });
  return found == counted_masks().end() ? std::nullopt : std::optional{found->count};
}

void remembered_count::keep(std::int64_t count) const {
  if (!mask_) return;
  const recorder_lock lock;
  std::vector<counted_mask>& known = counted_masks();
  if (known.size() == most_counts) known.erase(known.begin());
  known.push_back({*mask_, count});
}

}  // namespace lockstep::arrays
