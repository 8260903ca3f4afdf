#include <lockstep/error.hpp>
#include <lockstep/settings.hpp>

#include "os/fork.hpp"
#include "os/resources.hpp"
#include "runtime/diagnostics.hpp"
#include "runtime/registry.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <charconv>
#include <limits>
#include <optional>

namespace lockstep {
namespace {

constexpr std::array<std::string_view, 4> dump_topics{"ir", "plan", "source", "ptx"};

// Settings that each operation reads are atomics. They hold `unread` until their environment variable has been read.
constexpr int unread = -1;
constinit std::atomic<int> mode_setting{unread};
constinit std::atomic<int> thread_setting{unread};  // 0 follows `cores`
constinit std::atomic<int> cores{unread};
constinit std::atomic<int> warp_setting{unread};
constinit std::atomic<int> flush_setting{unread};
constinit std::atomic<int> compile_setting{unread};

struct other_settings {
  os::process_mutex mutex;
  std::string cache_dir;
  std::string host_compiler;
  std::string cuda_driver;
  std::string nvrtc;
  std::string hip_runtime;
  std::string hiprtc;
  std::optional<std::size_t> cache_limit;
};

/// Takes the text, and who gave it for the sake of the error.
using parser = int (*)(std::string_view text, std::string_view source);

int read(std::atomic<int>& setting, const char* variable, std::string_view otherwise, parser parse) {
  int value = setting.load(std::memory_order_relaxed);
  if (value != unread) [[likely]] {
    return value;
  }
  const std::string text = os::environment(variable);
  setting.compare_exchange_strong(value, parse(text.empty() ? otherwise : text, variable));
  return setting.load();
}

template <class T>
T read(T other_settings::* setting) {
  auto& all = os::immortal<other_settings>();
  const std::scoped_lock lock{all.mutex};
  return all.*setting;
}

std::string read(std::string other_settings::* setting, const char* variable) {
  const std::string chosen = read(setting);
  return chosen.empty() ? os::environment(variable) : chosen;
}

template <class T, class Value>
void write(T other_settings::* setting, const Value& value) {
  auto& all = os::immortal<other_settings>();
  const std::scoped_lock lock{all.mutex};
  all.*setting = value;
}

int parse_mode(std::string_view text, std::string_view source) {
  for (const math_mode mode : {math_mode::reproducible, math_mode::strict, math_mode::fast})
    if (text == to_string(mode)) return static_cast<int>(mode);
  throw value_error(fmt::format("{}: \"{}\" is no math mode; use one of reproducible, strict, fast", source, text));
}

std::optional<int> number_between(std::string_view text, int least, int most) {
  int number = 0;
  const auto [rest, problem] = std::from_chars(text.begin(), text.end(), number);
  if (problem != std::errc{} || rest != text.end() || number < least || number > most) return {};
  return number;
}

int parse_threads(std::string_view text, std::string_view source) {
  constexpr int most = 4096;
  if (const std::optional<int> threads = number_between(text, 0, most)) return *threads;
  throw value_error(fmt::format("{}: \"{}\" is no thread count; give a number from 1 to {}, or 0 for one thread a core",
                                source, text, most));
}

int parse_warp(std::string_view text, std::string_view source) {
  if (text != "32" && text != "64")
    throw value_error(fmt::format("{}: \"{}\" is no warp size; use 32 or 64", source, text));
  return text == "32" ? 32 : 64;
}

int parse_flush_bound(std::string_view text, std::string_view source) {
  constexpr int least = 256, most = 1 << 24;
  if (const std::optional<int> bound = number_between(text, least, most)) return *bound;
  throw value_error(fmt::format("{}: \"{}\" is no bound; give a number from {} to {}", source, text, least, most));
}

int parse_switch(std::string_view text, std::string_view source) {
  if (text != "0" && text != "1") throw value_error(fmt::format("{}: \"{}\" is neither 0 nor 1", source, text));
  return text == "1" ? 1 : 0;
}

int topic_bit(std::string_view topic) {
  const auto* found = std::ranges::find(dump_topics, topic);
  return found == dump_topics.end() ? 0 : 1 << (found - dump_topics.begin());
}

int parse_dump(std::string_view text, std::string_view source) {
  int bits = 0;
  while (!text.empty()) {
    const std::string_view topic = text.substr(0, text.find_first_of(", "));
    text.remove_prefix(std::min(text.size(), topic.size() + 1));
    if (!topic.empty() && topic_bit(topic) == 0) {
      throw value_error(
          fmt::format("{}: \"{}\" cannot be dumped; list any of {}", source, topic, fmt::join(dump_topics, ",")));
    }
    bits |= topic_bit(topic);
  }
  return bits;
}

std::size_t parse_cache_limit(std::string_view text) {
  constexpr std::array<std::string_view, 4> units{"", "K", "M", "G"};
  std::size_t amount = 0;
  const auto [rest, problem] = std::from_chars(text.begin(), text.end(), amount);
  const auto* unit = std::ranges::find(units, std::string_view{rest, text.end()});
  const auto shift = 10 * (unit - units.begin());
  if (problem != std::errc{} || unit == units.end() || amount > std::numeric_limits<std::size_t>::max() >> shift) {
    throw value_error(fmt::format("LOCKSTEP_CACHE_LIMIT: \"{}\" is no size; write it like 800K, 500M or 2G", text));
  }
  return amount << shift;
}

}  // namespace

std::string_view to_string(math_mode mode) {
  if (mode == math_mode::fast) return "fast";
  return mode == math_mode::strict ? "strict" : "reproducible";
}

math_mode get_math_mode() {
  return static_cast<math_mode>(read(mode_setting, "LOCKSTEP_MATH", "reproducible", parse_mode));
}
void set_math_mode(math_mode mode) {
  // Operations on a lazy selection are recorded later, but belong to the old mode.
  if (mode_setting != static_cast<int>(mode)) runtime::flush_all();
  mode_setting = static_cast<int>(mode);
}

void set_math_mode(std::string_view name) {
  set_math_mode(static_cast<math_mode>(parse_mode(name, "ls::set_math_mode")));
}

int get_thread_count() {
  if (const int chosen = read(thread_setting, "LOCKSTEP_THREADS", "0", parse_threads); chosen > 0) return chosen;
  if (const int known = cores.load(std::memory_order_relaxed); known != unread) return known;
  // A forked worker often narrows its affinity before it computes.
  static std::once_flag registered;
  std::call_once(registered, [] { os::in_forked_child([] { cores = unread; }); });
  const int usable = os::usable_cores();
  cores = usable;
  return usable;
}

void set_thread_count(int threads) {
  thread_setting = parse_threads(std::to_string(threads), "ls::set_thread_count");
  cores = unread;
}

int get_cpu_warp_size() { return read(warp_setting, "LOCKSTEP_CPU_WARP_SIZE", "32", parse_warp); }
void set_cpu_warp_size(int threads) { warp_setting = parse_warp(std::to_string(threads), "ls::set_cpu_warp_size"); }

int get_flush_bound() { return read(flush_setting, "LOCKSTEP_FLUSH_BOUND", "16384", parse_flush_bound); }
void set_flush_bound(int operations) {
  flush_setting = parse_flush_bound(std::to_string(operations), "ls::set_flush_bound");
}

bool get_always_compile() { return read(compile_setting, "LOCKSTEP_ALWAYS_COMPILE", "0", parse_switch) != 0; }
void set_always_compile(bool always) { compile_setting = always ? 1 : 0; }

std::string get_cache_dir() {
  if (std::string chosen = read(&other_settings::cache_dir, "LOCKSTEP_CACHE_DIR"); !chosen.empty()) return chosen;
  if (const std::string base = os::environment("XDG_CACHE_HOME"); base.starts_with('/')) return base + "/lockstep";
  if (const std::string home = os::environment("HOME"); home.starts_with('/')) return home + "/.cache/lockstep";
  return fmt::format("/tmp/lockstep-{}", geteuid());
}

void set_cache_dir(std::string_view folder) { write(&other_settings::cache_dir, folder); }

std::size_t get_cache_limit() {
  if (const auto chosen = read(&other_settings::cache_limit)) return *chosen;
  const std::string text = os::environment("LOCKSTEP_CACHE_LIMIT");
  return parse_cache_limit(text.empty() ? "1G" : text);
}

void set_cache_limit(std::size_t bytes) { write(&other_settings::cache_limit, bytes); }

constinit std::atomic<int> runtime::dump_setting{unread};

bool runtime::dumping(std::string_view topic) {
  const int bits = read(dump_setting, "LOCKSTEP_DUMP", "", parse_dump);
  return bits != 0 && (bits & topic_bit(topic)) != 0;
}

std::string get_dump() {
  std::string list;
  for (const std::string_view topic : dump_topics) {
    if (runtime::dumping(topic)) list.append(list.empty() ? "" : ",").append(topic);
  }
  return list;
}

void set_dump(std::string_view topics) { runtime::dump_setting = parse_dump(topics, "ls::set_dump"); }

std::string get_host_compiler() {
  std::string chosen = read(&other_settings::host_compiler, "LOCKSTEP_CXX");
  if (chosen.empty()) chosen = os::environment("CXX");
  return chosen.empty() ? "c++" : chosen;
}

void set_host_compiler(std::string_view program) { write(&other_settings::host_compiler, program); }

std::string get_cuda_driver() { return read(&other_settings::cuda_driver, "LOCKSTEP_CUDA_DRIVER"); }
void set_cuda_driver(std::string_view path) { write(&other_settings::cuda_driver, path); }

std::string get_nvrtc() { return read(&other_settings::nvrtc, "LOCKSTEP_NVRTC"); }
void set_nvrtc(std::string_view path) { write(&other_settings::nvrtc, path); }

std::string get_hip_runtime() { return read(&other_settings::hip_runtime, "LOCKSTEP_HIP_RUNTIME"); }
void set_hip_runtime(std::string_view path) { write(&other_settings::hip_runtime, path); }

std::string get_hiprtc() { return read(&other_settings::hiprtc, "LOCKSTEP_HIPRTC"); }
void set_hiprtc(std::string_view path) { write(&other_settings::hiprtc, path); }

}  // namespace lockstep
