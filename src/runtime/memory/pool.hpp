// Keeps dropped memory for reuse, and gives it back when something else needs the room.
#pragma once

#include "os/fork.hpp"
#include "runtime/backend.hpp"

#include <array>
#include <atomic>
#include <map>

namespace lockstep::runtime {

/// Where a pool gets its blocks.
class memory_source {
public:
  virtual ~memory_source() = default;
  /// Aligned to 256 bytes; null if there is no room.
  [[nodiscard]] virtual std::byte* take(std::size_t bytes) = 0;
  virtual void give_back(std::byte* block, std::size_t bytes) = 0;
  /// Waits for the stream whose order the pool relies on.
  virtual void synchronize() = 0;
  [[nodiscard]] virtual std::size_t free_bytes() = 0;
  /// Whether its blocks are the memory of a host device.
  [[nodiscard]] virtual bool on_host() const { return false; }
};

/// Lives until the process ends.
class memory_pool {
public:
  /// `name` is for messages. Only a `counted` pool shows in `stats()`.
  memory_pool(std::string name, memory_source& source, bool counted)
      : name_(std::move(name)), source_(&source), counted_(counted) {}

  /// Throws `out_of_memory`.
  [[nodiscard]] std::shared_ptr<memory> allocate(std::size_t bytes);
  /// Waits for queued work, and gives back all that is not in use, the spares included.
  void release();

  /// Keeps alive an object with memory that the program can do without, until that memory is needed. Whoever uses it
  /// should hold it weakly. Any thread may destroy it.
  void keep_spare(std::shared_ptr<void> spare);
  void drop_spare(const std::shared_ptr<void>& spare);

  void set_limit(std::size_t bytes);
  [[nodiscard]] std::size_t limit() const { return limit_; }
  [[nodiscard]] std::size_t in_use();
  [[nodiscard]] std::size_t held();
  /// The block, in use or not, that holds the address. Empty if there is none.
  [[nodiscard]] std::span<std::byte> block_at(std::byte* address);

private:
  class lease;
  struct block {
    std::byte* data = nullptr;
    std::size_t capacity = 0;
    std::uint64_t dropped_at = 0;
    std::vector<std::shared_ptr<event>> fences;  ///< work on other streams that may still use it
  };

  [[nodiscard]] std::shared_ptr<memory> take_lease(std::size_t bytes);
  /// It needs the mutex.
  [[nodiscard]] std::shared_ptr<memory> lease_out(block found, std::size_t bytes);
  [[nodiscard]] block reuse(std::size_t capacity);
  [[nodiscard]] std::size_t budget(std::size_t capacity) const;
  [[nodiscard]] block grow(std::size_t capacity);
  void shrink_to(std::size_t bytes);
  void drop(block returned, std::size_t bytes);
  [[noreturn]] void throw_out_of_memory(std::size_t bytes);

  std::string name_;
  memory_source* source_;
  bool counted_;

  os::process_mutex mutex_;
  std::multimap<std::size_t, block> idle_;        // by capacity
  std::map<std::byte*, std::size_t> capacities_;  // of all blocks
  /// The smallest idle blocks without fences are kept here instead, in a stack for each capacity, which is quicker.
  std::array<std::vector<std::byte*>, 65> small_idle_;
  std::vector<std::shared_ptr<void>> spares_;
  std::uint64_t drops_ = 0;
  std::atomic<std::size_t> limit_ = 0;
  std::size_t held_ = 0;
  std::size_t in_use_ = 0;
  std::size_t leased_ = 0;  // `in_use_` with its rounding
  std::size_t peak_leased_ = 0;
};

}  // namespace lockstep::runtime
