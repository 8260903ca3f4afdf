#include "runtime/jit/kernel_cache.hpp"

#include <lockstep/error.hpp>

#include "runtime/counters.hpp"
#include "runtime/diagnostics.hpp"
#include "runtime/jit/disk_cache.hpp"
#include "runtime/profile/profiler.hpp"

#include <fmt/core.h>

#include <chrono>
#include <cstdio>

namespace lockstep::runtime {
namespace {

void dump(std::string_view topic, std::string_view key, std::string_view text) {
  if (!text.empty()) std::fputs(fmt::format("// lockstep: {} of {}\n{}\n", topic, key, text).c_str(), stderr);
}

std::string memory_key(const compile_request& request) {
  return hash_of(
      {request.source, request.mode == math_mode::fast ? "fast" : "exact", request.uses_vocabulary ? "kernel" : ""});
}

}  // namespace

std::string kernel_cache::disk_key(const compile_request& request) {
  return hash_of({tools_->identity(request), request.uses_vocabulary ? kernel_vocabulary() : "", request.source});
}

bool kernel_cache::contains(const compile_request& request) {
  {
    const std::string name = memory_key(request);
    const std::scoped_lock lock{mutex_};
    if (const auto known = entries_.find(name); known != entries_.end() && known->second->loaded) return true;
  }
  try {
    return cache_load(disk_key(request)).has_value();
  } catch (const missing_compiler&) {
    return false;
  }
}

std::shared_ptr<const module> kernel_cache::get(const compile_request& request) {
  const std::string name = memory_key(request);
  std::shared_ptr<entry> found;
  {
    const std::scoped_lock lock{mutex_};
    std::shared_ptr<entry>& slot = entries_[name];
    if (slot && slot->loaded) {
      count(counter::memory_cache_hits);
      return slot->loaded;
    }
    // The thread that was compiling when this process was forked does not exist here.
    if (!slot || slot->made_at_depth != os::fork_depth()) slot = std::make_shared<entry>();
    found = slot;
  }

  const std::scoped_lock building{found->building};
  if (found->loaded) {
    count(counter::memory_cache_hits);
    return found->loaded;
  }
  std::shared_ptr<const module> loaded = fetch(request);
  count(counter::kernels_loaded);
  const std::scoped_lock lock{mutex_};
  found->loaded = loaded;
  return loaded;
}

std::shared_ptr<const module> kernel_cache::fetch(const compile_request& request) {
  const std::string key = disk_key(request);
  if (dumping("source")) dump("source", key, request.source);
  if (dumping("ptx")) dump("ptx", key, tools_->ptx(request));

  if (const auto stored = cache_load(key)) {
    count(counter::disk_cache_hits);
    record_compile(0, true);
    return tools_->load(*stored);
  }
  const auto start = std::chrono::steady_clock::now();
  const std::string binary = tools_->build(request);
  count(counter::compiles);
  const std::chrono::nanoseconds taken = std::chrono::steady_clock::now() - start;
  count(counter::compile_nanoseconds, taken.count());
  record_compile(std::chrono::duration<double>{taken}.count(), false);
  std::shared_ptr<const module> loaded = tools_->load(binary);
  cache_store(key, binary);
  return loaded;
}

}  // namespace lockstep::runtime
