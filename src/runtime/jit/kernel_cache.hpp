// Source to loaded code, by way of memory, the cache folder and last of all a compiler.
#pragma once

#include "os/fork.hpp"
#include "runtime/backend.hpp"

#include <unordered_map>

namespace lockstep::runtime {

struct compile_request {
  std::string_view source;
  math_mode mode = math_mode::reproducible;
  bool uses_vocabulary = false;  ///< a user's kernel: C++20, with `kernel_vocabulary()` included first
};

/// A back end's compiler and loader.
class toolchain {
public:
  virtual ~toolchain() = default;
  /// All but the source that decides what `build` makes: compiler, flags and target. Starts no process.
  [[nodiscard]] virtual std::string identity(const compile_request& request) = 0;
  [[nodiscard]] virtual std::string build(const compile_request& request) = 0;
  [[nodiscard]] virtual std::shared_ptr<const module> load(const std::string& binary) = 0;
  /// For `LOCKSTEP_DUMP=ptx`; empty where there is no such thing.
  [[nodiscard]] virtual std::string ptx(const compile_request& /*request*/) { return {}; }
};

/// Lives until the process ends. Threads that want the same source share one compile; others run side by side.
class kernel_cache {
public:
  explicit kernel_cache(toolchain& tools) : tools_(&tools) {}

  [[nodiscard]] std::shared_ptr<const module> get(const compile_request& request);
  /// Whether `get` would find the code in memory or in the cache folder.
  [[nodiscard]] bool contains(const compile_request& request);

private:
  struct entry {
    std::mutex building;
    std::shared_ptr<const module> loaded;  // written under both mutexes
    int made_at_depth = os::fork_depth();
  };

  [[nodiscard]] std::string disk_key(const compile_request& request);
  [[nodiscard]] std::shared_ptr<const module> fetch(const compile_request& request);

  toolchain* tools_;
  os::process_mutex mutex_;
  std::unordered_map<std::string, std::shared_ptr<entry>> entries_;
};

/// The text of the headers that kernels use, as one file that includes nothing.
[[nodiscard]] std::string_view kernel_vocabulary();

}  // namespace lockstep::runtime
