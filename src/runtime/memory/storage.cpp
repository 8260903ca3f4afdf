#include "runtime/memory/storage.hpp"

#include <lockstep/error.hpp>

#include "runtime/registry.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace lockstep::runtime {
namespace {

/// Past this, uses are merged, which can only make queues wait more.
constexpr std::size_t most_uses = 128;

}  // namespace

storage::storage(queue home, std::shared_ptr<memory> block, kind of)
    : home_(std::move(home)), block_(std::move(block)), kind_(of) {
  if (kind_ != kind::device) return;
  // The default stream may still be working on what this memory held before.
  const queue arrays = home_.device().default_queue();
  use before{{block_->data(), block_->data() + block_->bytes(), true}, stream_of(arrays), nullptr, {}};
  if (home_ != arrays) {
    if (before.end_point()->done()) return;
    before.waiter = stream_of(home_);
    before.waiter->wait_for(before.end);
  }
  uses_.push_back(std::move(before));
}

storage::~storage() {
  try {
    // The home queue counts even if no use was noted, since a span inside a struct hides one.
    if (kind_ != kind::host) uses_.push_back({{}, stream_of(home_), nullptr, {}});
    // A kernel that was given the array is noted nowhere, but the default stream follows it.
    if (shared_) uses_.push_back({{}, stream_of(home_.device().default_queue()), nullptr, {}});
    const stream* const ordering = kind_ == kind::device ? &state_of(home_.device()).default_stream() : nullptr;
    for (use& each : uses_) {
      if (kind_ != kind::borrowed) {
        if (each.user.get() != ordering) block_->keep_until(each.end_point());
      } else if (!home_.device().is_accelerator()) {
        each.end_point()->wait_quietly();  // `cudaFree` waits for a GPU, but nothing makes `free` wait for the CPU
      }
    }
  } catch (const error&) {
    // The GPU is lost, or this is a forked child: no work of ours is running.
  }
}

void storage::refuse_if_mapped(const byte_range& wanted, std::string_view call) const {
  if (std::ranges::none_of(mappings_, [&](const byte_range& mapping) { return mapping.conflicts_with(wanted); }))
    return;
  throw value_error(
      fmt::format("{}: the buffer is still mapped to the host; end the scope of the result of map_to_host() first, or "
                  "read the elements with to_vector()",
                  call));
}

void storage::begin_use(const std::shared_ptr<stream>& user, const detail::region& part, bool writes,
                        std::string_view call) {
  const byte_range wanted = range_of(part, writes);
  const std::scoped_lock lock{mutex_};
  refuse_if_mapped(wanted, call);
  if (uses_.size() >= most_uses) merge_uses();

  use* same = nullptr;
  for (use& earlier : uses_) {
    if (earlier.user == user) {
      if (earlier.bytes == wanted) same = &earlier;
    } else if (earlier.bytes.conflicts_with(wanted) && earlier.waiter != user) {
      user->wait_for(earlier.end_point());
      earlier.waiter = user;
    }
  }
  if (same == nullptr) {
    uses_.push_back({wanted, user, nullptr, {}});
  } else if (same->end) {
    *same = {wanted, user, nullptr, {}};
  }
  if (kind_ == kind::host) busy_ = true;
}

void storage::end_use(stream& user, const detail::region& part) {
  if (kind_ != kind::host) return;
  // The host will want exactly this copy, and not whatever the queue is given after it.
  const std::scoped_lock lock{mutex_};
  for (use& each : uses_) {
    if (each.user.get() == &user && each.bytes.first == part.data && !each.end) each.end = user.record();
  }
}

void storage::merge_uses() {
  std::erase_if(uses_, [](use& each) { return each.end_point()->done(); });
  if (uses_.size() < most_uses / 2) return;
  std::vector<use> merged;
  for (const use& each : uses_) {
    const auto same = std::ranges::find(merged, each.user, &use::user);
    if (same == merged.end()) {
      merged.push_back({each.bytes, each.user, nullptr, {}});
    } else {
      same->bytes = {std::min(same->bytes.first, each.bytes.first), std::max(same->bytes.last, each.bytes.last),
                     same->bytes.writes || each.bytes.writes};
    }
  }
  uses_ = std::move(merged);
}

void storage::wait_for_users(const detail::region& part) {
  const byte_range wanted = range_of(part, true);
  std::vector<std::shared_ptr<event>> ends;
  std::unique_lock lock{mutex_};
  for (use& each : uses_) {
    if (each.bytes.conflicts_with(wanted)) ends.push_back(each.end_point());
  }
  if (ends.empty() && !uses_.empty()) return;
  lock.unlock();
  for (const auto& end : ends) end->wait();
  lock.lock();
  std::erase_if(uses_, [&](const use& each) { return std::ranges::count(ends, each.end) != 0 && each.end->done(); });
  busy_ = !uses_.empty();
}

void storage::map(const detail::region& part, bool writes) {
  const std::scoped_lock lock{mutex_};
  refuse_if_mapped(range_of(part, writes), "buffer.map_to_host");
  mappings_.push_back(range_of(part, writes));
}

void storage::unmap(const detail::region& part, bool writes) {
  const std::scoped_lock lock{mutex_};
  mappings_.erase(std::ranges::find(mappings_, range_of(part, writes)));
}

void storage::refuse_if_mapped(const detail::region& part, bool writes, std::string_view call) {
  const std::scoped_lock lock{mutex_};
  refuse_if_mapped(range_of(part, writes), call);
}

std::shared_ptr<memory> storage::share_with_arrays() {
  device& owner = state_of(home_.device());
  const std::scoped_lock lock{mutex_};
  refuse_if_mapped({block_->data(), block_->data() + block_->bytes(), true}, "ls::asarray");
  for (use& each : uses_) {
    if (each.user.get() != &owner.default_stream()) owner.default_stream().wait_for(each.end_point());
  }
  precede_default_stream(owner, *stream_of(home_));
  shared_ = true;
  return block_;
}

void follow_default_stream(device& owner, stream& user) {
  flush(owner);
  if (&user != &owner.default_stream()) user.wait_for(owner.default_stream().record());
}

void precede_default_stream(device& owner, stream& user) {
  if (&user != &owner.default_stream()) owner.default_stream().wait_for(user.record());
}

}  // namespace lockstep::runtime
