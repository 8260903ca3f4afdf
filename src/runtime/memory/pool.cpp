#include "runtime/memory/pool.hpp"

#include <lockstep/error.hpp>

#include "runtime/counters.hpp"
#include "runtime/diagnostics.hpp"
#include "runtime/observer.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <utility>

namespace lockstep::runtime {
namespace {

constexpr std::size_t alignment = 256;
constexpr std::size_t largest_request = std::size_t{1} << 56;

/// Rounds up by at most 1/32 or 2 MiB, so that nearly equal sizes share blocks.
std::size_t capacity_for(std::size_t bytes) {
  const std::size_t step = std::clamp(std::bit_floor(bytes) / 32, alignment, std::size_t{2} << 20);
  return std::max(alignment, (bytes + step - 1) / step * step);
}

}  // namespace

class memory_pool::lease final : public memory {
public:
  lease(memory_pool& pool, block held, std::size_t bytes) : pool_(&pool), block_(std::move(held)), bytes_(bytes) {}
  lease(const lease&) = delete;
  lease& operator=(const lease&) = delete;
  ~lease() override { pool_->drop(std::move(block_), bytes_); }

  [[nodiscard]] std::byte* data() const override { return block_.data; }
  [[nodiscard]] std::size_t bytes() const override { return bytes_; }

  void keep_until(std::shared_ptr<event> point) override {
    const std::scoped_lock lock{pool_->mutex_};
    block_.fences.push_back(std::move(point));
  }

private:
  memory_pool* pool_;
  block block_;
  std::size_t bytes_;
};

std::shared_ptr<memory> device::allocate(std::size_t bytes) { return pool().allocate(bytes); }

std::shared_ptr<memory> memory_pool::allocate(std::size_t bytes) {
  if (bytes > largest_request) throw_out_of_memory(bytes);
  if (current_observer() == nullptr || !source_->on_host()) return take_lease(bytes);
  return current_observer()->allocate(bytes, [this](std::size_t padded) {
    release();
    return take_lease(padded);
  });
}

std::shared_ptr<memory> memory_pool::take_lease(std::size_t bytes) {
  const std::size_t capacity = capacity_for(bytes);
  if (capacity / alignment < small_idle_.size()) {
    const std::scoped_lock lock{mutex_};
    if (std::vector<std::byte*>& idle = small_idle_[capacity / alignment]; !idle.empty()) {
      std::byte* const data = idle.back();
      idle.pop_back();
      return lease_out({.data = data, .capacity = capacity, .dropped_at = 0, .fences = {}}, bytes);
    }
  }
  block found = reuse(capacity);
  if (found.data == nullptr) found = grow(capacity);
  if (found.data == nullptr) {
    release();
    found = grow(capacity);
  }
  if (found.data == nullptr) throw_out_of_memory(bytes);
  const std::scoped_lock lock{mutex_};
  return lease_out(std::move(found), bytes);
}

std::shared_ptr<memory> memory_pool::lease_out(block found, std::size_t bytes) {
  if (counted_) count_bytes_in_use(static_cast<std::int64_t>(bytes));
  in_use_ += bytes;
  leased_ += found.capacity;
  peak_leased_ = std::max(peak_leased_, leased_);
  return std::make_shared<lease>(*this, std::move(found), bytes);
}

/// What the pool may hold, with one more block, before it gives idle ones back. A loop whose sizes keep changing stays
/// under this.
std::size_t memory_pool::budget(std::size_t capacity) const {
  const std::size_t peak = std::max(peak_leased_, leased_ + capacity);
  return peak + peak / 3 + (std::size_t{32} << 20);
}

memory_pool::block memory_pool::reuse(std::size_t capacity) {
  std::unique_lock lock{mutex_};
  const auto fits = [&](auto at) { return at != idle_.end() && at->first <= capacity + capacity / 8; };
  const auto best = idle_.lower_bound(capacity);
  for (auto at = best; fits(at); at = idle_.upper_bound(at->first)) {
    std::erase_if(at->second.fences, [](const auto& fence) { return fence->done(); });
    if (at->second.fences.empty()) return std::move(idle_.extract(at).mapped());
  }
  if (!fits(best) || held_ + capacity <= budget(capacity)) return {};

  // The host is far ahead of a queue that drops a buffer each step. Waiting beats freeing and allocating.
  block found = std::move(idle_.extract(best).mapped());
  lock.unlock();
  for (const auto& fence : std::exchange(found.fences, {})) fence->wait_quietly();
  return found;
}

memory_pool::block memory_pool::grow(std::size_t capacity) {
  std::unique_lock lock{mutex_};
  if (const std::size_t most = budget(capacity); held_ + capacity > most) {
    lock.unlock();
    shrink_to(most - capacity - (std::size_t{16} << 20));  // with room to spare, since shrinking waits
    lock.lock();
  }
  if (limit_ != 0 && held_ + capacity > limit_) return {};
  std::byte* const data = source_->take(capacity);
  if (data == nullptr) return {};
  held_ += capacity;
  capacities_[data] = capacity;
  if (counted_) count(counter::allocations);
  return {.data = data, .capacity = capacity, .dropped_at = 0, .fences = {}};
}

void memory_pool::shrink_to(std::size_t bytes) {
  std::vector<block> leaving;
  {
    const std::scoped_lock lock{mutex_};
    for (std::size_t k = 0; k < small_idle_.size(); ++k)
      for (std::byte* const data : std::exchange(small_idle_[k], {}))
        idle_.emplace(k * alignment, block{data, k * alignment, drops_, {}});
    std::vector<decltype(idle_)::iterator> oldest_first;
    for (auto at = idle_.begin(); at != idle_.end(); ++at) oldest_first.push_back(at);
    std::ranges::sort(oldest_first, {}, [](auto at) { return at->second.dropped_at; });
    for (const auto at : oldest_first) {
      if (held_ <= bytes) break;
      held_ -= at->first;
      capacities_.erase(at->second.data);
      leaving.push_back(std::move(idle_.extract(at).mapped()));
    }
  }
  if (!leaving.empty()) source_->synchronize();
  for (const block& old : leaving) {
    for (const auto& fence : old.fences) fence->wait_quietly();
    source_->give_back(old.data, old.capacity);
  }
}

void memory_pool::drop(block returned, std::size_t bytes) {
  if (counted_) count_bytes_in_use(-static_cast<std::int64_t>(bytes));
  const std::scoped_lock lock{mutex_};
  in_use_ -= bytes;
  returned.dropped_at = ++drops_;
  const std::size_t capacity = returned.capacity;
  leased_ -= capacity;
  if (capacity / alignment < small_idle_.size() && returned.fences.empty())
    return small_idle_[capacity / alignment].push_back(returned.data);
  // Among blocks of its size, one without fences goes first, since it is the likeliest to be in a cache. One with
  // fences goes last, so that if the first is not ready, none is likely to be.
  const auto place = returned.fences.empty() ? idle_.lower_bound(capacity) : idle_.upper_bound(capacity);
  idle_.emplace_hint(place, capacity, std::move(returned));
}

void memory_pool::throw_out_of_memory(std::size_t bytes) {
  const std::size_t cap = limit();
  const bool capped = cap != 0 && (bytes > largest_request || held() + capacity_for(bytes) > cap);
  throw out_of_memory(
      fmt::format("{}: out of memory: cannot allocate {} with {} in use and {}; drop arrays or buffers, {}", name_,
                  size_text(bytes), size_text(in_use()),
                  capped ? "a limit of " + size_text(cap) : size_text(source_->free_bytes()) + " free",
                  capped ? "or raise the limit with device.set_memory_limit" : "or work in smaller pieces"));
}

void memory_pool::keep_spare(std::shared_ptr<void> spare) {
  const std::scoped_lock lock{mutex_};
  spares_.push_back(std::move(spare));
}

void memory_pool::drop_spare(const std::shared_ptr<void>& spare) {
  const std::scoped_lock lock{mutex_};
  std::erase(spares_, spare);
}

void memory_pool::release() {
  std::vector<std::shared_ptr<void>> spares;
  {
    const std::scoped_lock lock{mutex_};
    spares.swap(spares_);
  }
  spares.clear();  // outside the lock, which their memory takes to come back
  shrink_to(0);
  const std::scoped_lock lock{mutex_};
  peak_leased_ = leased_;
}

void memory_pool::set_limit(std::size_t bytes) {
  {
    const std::scoped_lock lock{mutex_};
    limit_ = bytes;
  }
  if (bytes != 0) shrink_to(bytes);
}

std::size_t memory_pool::in_use() {
  const std::scoped_lock lock{mutex_};
  return in_use_;
}

std::size_t memory_pool::held() {
  const std::scoped_lock lock{mutex_};
  return held_;
}

std::span<std::byte> memory_pool::block_at(std::byte* address) {
  const std::scoped_lock lock{mutex_};
  const auto next = capacities_.upper_bound(address);
  if (next == capacities_.begin()) return {};
  const auto [data, capacity] = *std::prev(next);
  return std::less{}(address, data + capacity) ? std::span{data, capacity} : std::span<std::byte>{};
}

}  // namespace lockstep::runtime

namespace lockstep {

std::size_t device::memory_free() const { return state_->memory_free(); }
std::size_t device::memory_in_use() const { return state_->pool().in_use(); }
std::size_t device::memory_held() const { return state_->pool().held(); }
void device::set_memory_limit(std::size_t bytes) const { state_->pool().set_limit(bytes); }
std::size_t device::memory_limit() const { return state_->pool().limit(); }

void device::release_memory() const {
  state_->pool().release();
  state_->host_pool().release();
}

}  // namespace lockstep
