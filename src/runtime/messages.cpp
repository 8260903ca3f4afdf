#include "runtime/messages.hpp"

#include <lockstep/detail/cpu_thread.hpp>
#include <lockstep/detail/generated_kernel.hpp>
#include <lockstep/error.hpp>

#include "os/fork.hpp"

#include <fmt/args.h>
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cstdio>
#include <cstdlib>
#include <tuple>
#include <utility>
#include <vector>

namespace lockstep::runtime {
namespace {

using detail::message;
using detail::value_tag;

class reader {
public:
  explicit reader(const message& source)
      : rest_(source.bytes, static_cast<std::size_t>(std::clamp(source.size, 0, message::capacity))),
        whole_(source.size <= message::capacity) {}

  std::string_view text() {
    const std::string_view found = rest_.substr(0, rest_.find('\0'));
    rest_.remove_prefix(std::min(rest_.size(), found.size() + 1));
    return found;
  }

  /// The format that comes next, filled with the values after it.
  std::string formatted() {
    const std::string_view format = text();
    if (!whole_) return fmt::format("{} [lockstep: a message holds {} bytes at most]\n", format, message::capacity);
    fmt::dynamic_format_arg_store<fmt::format_context> values;
    while (!rest_.empty()) {
      switch (take<value_tag>()) {
        case value_tag::signed_integer: values.push_back(take<long long>()); break;
        case value_tag::unsigned_integer: values.push_back(take<unsigned long long>()); break;
        case value_tag::float32: values.push_back(take<float>()); break;
        case value_tag::float64: values.push_back(take<double>()); break;
        case value_tag::boolean: values.push_back(take<char>() != 0); break;
        case value_tag::character: values.push_back(take<char>()); break;
        case value_tag::text: values.push_back(std::string{text()}); break;
        case value_tag::triple:
          values.push_back(fmt::format("({})", fmt::join(take<std::array<index_t, 3>>(), ", ")));
          break;
      }
    }
    try {
      return fmt::vformat(format, values);
    } catch (const fmt::format_error& problem) {
      return fmt::format("[lockstep: {} in this format] {}", problem.what(), format);
    }
  }

private:
  template <class T>
  T take() {
    T value{};
    const std::size_t bytes = std::min(sizeof value, rest_.size());
    rest_.copy(reinterpret_cast<char*>(&value), bytes);
    rest_.remove_prefix(bytes);
    return value;
  }

  std::string_view rest_;
  bool whole_;
};

struct captured_text {
  os::process_mutex mutex;
  int captures = 0;
  std::string text;
};

void write_out(std::string_view text) {
  std::fwrite(text.data(), 1, text.size(), stdout);
  std::fflush(stdout);
}

[[noreturn]] void refuse_to_wait(detail::call_site site) {
  throw kernel_error(fmt::format(
      "{}:{}: a barrier or warp operation was called outside a kernel; start the function with queue.launch", site.file,
      std::abs(site.line)));
}

}  // namespace

void print_messages(std::span<const message> messages) {
  if (messages.empty()) return;
  std::vector<const message*> ordered;
  for (const message& each : messages) ordered.push_back(&each);
  std::ranges::stable_sort(ordered, {}, [](const message* m) {
    return std::tuple{m->launch,    m->block[2],  m->block[1],  m->block[0],
                      m->thread[2], m->thread[1], m->thread[0], m->sequence};
  });
  std::string text;
  for (const message* each : ordered) text += reader{*each}.formatted();
  auto& captured = os::immortal<captured_text>();
  const std::scoped_lock lock{captured.mutex};
  if (captured.captures > 0) {
    captured.text += text;
  } else {
    write_out(text);
  }
}

std::string describe_failure(const message& failure) {
  reader contents{failure};
  const std::string_view file = contents.text();
  const std::string why = contents.formatted();
  return fmt::format("{}:{}: ls::check failed in thread ({}) of block ({}){}{}", file, failure.line,
                     fmt::join(failure.thread, ", "), fmt::join(failure.block, ", "), why.empty() ? "" : ": ", why);
}

}  // namespace lockstep::runtime

namespace lockstep::detail {

print_capture::print_capture() {
  auto& captured = os::immortal<runtime::captured_text>();
  const std::scoped_lock lock{captured.mutex};
  ++captured.captures;
}

print_capture::~print_capture() {
  auto& captured = os::immortal<runtime::captured_text>();
  const std::scoped_lock lock{captured.mutex};
  if (--captured.captures == 0) runtime::write_out(std::exchange(captured.text, {}));
}

std::string print_capture::take() {
  auto& captured = os::immortal<runtime::captured_text>();
  const std::scoped_lock lock{captured.mutex};
  return std::exchange(captured.text, {});
}

constinit cpu_block outside_kernel{
    .block_idx = {},
    .block_dim = {coordinate{1}, coordinate{1}, coordinate{1}},
    .grid_dim = {coordinate{1}, coordinate{1}, coordinate{1}},
    .warp_size = coordinate{32},
    .shared = nullptr,
    .shared_bytes = 0,
    .arguments = nullptr,
    .barrier = [](cpu_block&, int, call_site site) { runtime::refuse_to_wait(site); },
    .exchange = [](cpu_block&, int, unsigned long long, call_site site) -> const warp_exchange& {
      runtime::refuse_to_wait(site);
    },
    .print = [](cpu_block&, const message& text) { runtime::print_messages({&text, 1}); },
    .fail = [](cpu_block&, const message& why) { throw kernel_error(runtime::describe_failure(why)); },
};

}  // namespace lockstep::detail
