#include "runtime/profile/instrumented_launch.hpp"

#include <lockstep/verify.hpp>

#include "os/pages.hpp"
#include "runtime/diagnostics.hpp"
#include "runtime/memory/pool.hpp"
#include "runtime/observer.hpp"
#include "runtime/profile/difference.hpp"
#include "runtime/profile/timer.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cstring>

namespace lockstep::runtime {
namespace {

constexpr std::size_t word = sizeof(void*);

std::byte* address_at(const void* bytes, std::size_t place) {
  std::byte* address = nullptr;
  std::memcpy(static_cast<void*>(&address), static_cast<const std::byte*>(bytes) + place, word);
  return address;
}

/// What one address among the arguments can reach.
struct argument_range {
  std::size_t parameter;
  std::size_t place;  ///< of the address, in the parameter's bytes
  std::byte* address;
  std::byte *first, *last;
  double used_bytes;  ///< less than from first to last if there are strides
  bool writes;
  detail::value_form element;
};

/// Of each parameter that is a span or an mdspan, and is not empty.
std::vector<argument_range> views_of(const kernel_launch& launch) {
  std::vector<argument_range> views;
  for (std::size_t k = 0; k < launch.code->parameters.size(); ++k) {
    const detail::parameter_form& form = launch.code->parameters[k];
    if (form.rank < 0) continue;
    // An address, and then a span's size, or an mdspan's extents and strides.
    std::byte* const address = address_at(launch.arguments[k], 0);
    std::vector<index_t> words(form.bytes / sizeof(index_t) - 1);
    std::memcpy(words.data(), static_cast<const std::byte*>(launch.arguments[k]) + word, form.bytes - word);
    if (form.rank == 0) words.push_back(1);

    const std::size_t rank = words.size() / 2;
    const auto each = static_cast<index_t>(form.element.bytes);
    index_t low = 0, high = 0;
    double used = address != nullptr ? static_cast<double>(each) : 0;
    for (std::size_t axis = 0; axis < rank; ++axis) {
      const index_t extent = words[axis], stride = words[rank + axis];
      if (extent <= 0) used = 0;
      if (stride != 0) used *= static_cast<double>(extent);
      (stride < 0 ? low : high) += (extent - 1) * stride;
    }
    if (used > 0)
      views.push_back(
          {k, 0, address, address + low * each, address + (high + 1) * each, used, form.writes, form.element});
  }
  return views;
}

/// Whether a kernel on the device could use the word as an address.
bool is_address(device& owner, std::byte* maybe) {
  const auto number = reinterpret_cast<std::uintptr_t>(maybe);
  constexpr std::uintptr_t lowest_address = 1 << 16, address_bits = 57;
  if (number < lowest_address || number >> address_bits != 0) return false;
  if (!owner.description().is_accelerator) return os::is_mapped(maybe);
  try {
    owner.check_pointer(maybe);
    return true;
  } catch (const value_error&) {
    return false;
  }
}

void launch_timed(device& target, stream& on, const kernel_launch& launch) {
  if (profiling()) target.prepare(*launch.code);  // or the first launch would be charged with the compile
  const timer timed{on, target.id(), [&] {
                      work what{.name = launch.code->name};
                      for (const argument_range& view : views_of(launch)) what.bytes += view.used_bytes;
                      return what;
                    }};
  on.launch_kernel(launch);
}

/// The same launch on a second device, with copies of all the memory that it can reach.
class verified_launch {
public:
  verified_launch(device& first, stream& on, device& second, const kernel_launch& launch)
      : first_(first), on_(on), second_(second), launch_(launch), ranges_(views_of(launch)) {}

  /// Before the first launch. Returns why the kernel cannot be repeated, or nothing.
  [[nodiscard]] std::string_view prepare() {
    const kernel& code = *launch_.code;
    if ((code.source.empty() ? get_math_mode() : code.mode) == math_mode::fast) return "fast mode promises no bits";
    if (!add_spans_in_structs())
      return "a struct among its arguments points to memory that is not a buffer's or an array's";
    second_.prepare(code);
    const untimed quiet;
    merge_overlapping_ranges();
    for (mirror& each : mirrors_) {
      const std::vector<std::byte> before = fetch(on_, each.first, each.bytes());
      if (holds_addresses(each, before)) return "the elements of one of its arguments point to further memory";
      // The same alignment, for kernels that load several elements at once.
      const std::size_t shift = reinterpret_cast<std::uintptr_t>(each.first) % 256;
      each.kept = second_.allocate(shift + each.bytes());
      each.copy = each.kept->data() + shift;
      second_.default_stream().upload(each.copy, before.data(), before.size());
    }
    return {};
  }

  /// After the first launch.
  void run_and_compare() {
    on_.synchronize();
    second_.default_stream().synchronize();
    const untimed quiet;
    run();
    for (const argument_range& each : ranges_) {
      if (!each.writes) continue;
      const auto bytes = static_cast<std::size_t>(each.last - each.first);
      const auto found = compare(fetch(on_, each.first, bytes),
                                 fetch(second_.default_stream(), mirrored(each, each.first), bytes), each.element);
      if (found) fail(each, *found);
    }
  }

private:
  struct mirror {
    std::byte *first, *last;
    std::shared_ptr<memory> kept{};
    std::byte* copy = nullptr;

    [[nodiscard]] std::size_t bytes() const { return static_cast<std::size_t>(last - first); }
  };

  /// The layout of a struct is not known, so each word that points into a block of the pool stands for all of it.
  bool add_spans_in_structs() {
    for (std::size_t k = 0; k < launch_.code->parameters.size(); ++k) {
      const detail::parameter_form& form = launch_.code->parameters[k];
      if (form.rank >= 0 || !form.element.may_hold_address) continue;
      for (std::size_t place = 0; place < form.bytes; place += word) {
        std::byte* const address = address_at(launch_.arguments[k], place);
        const std::span<std::byte> block = first_.pool().block_at(address);
        if (block.empty() && is_address(first_, address)) return false;
        if (block.empty()) continue;
        const detail::value_form words{detail::value_class::other, word, false};
        ranges_.push_back({k, place, address, block.data(), block.data() + block.size(), 0, true, words});
      }
    }
    return true;
  }

  /// Arguments that overlap must overlap in the copy too.
  void merge_overlapping_ranges() {
    std::vector<argument_range> in_order = ranges_;
    std::ranges::sort(in_order, {}, &argument_range::first);
    for (const argument_range& each : in_order) {
      if (mirrors_.empty() || each.first > mirrors_.back().last) mirrors_.push_back({each.first, each.last});
      mirrors_.back().last = std::max(mirrors_.back().last, each.last);
    }
  }

  [[nodiscard]] bool holds_addresses(const mirror& part, const std::vector<std::byte>& content) const {
    return std::ranges::any_of(ranges_, [&](const argument_range& each) {
      if (!each.element.may_hold_address || each.first < part.first || each.first >= part.last) return false;
      for (std::byte* at = each.first; at < each.last; at += word) {
        if (!first_.pool().block_at(address_at(content.data(), static_cast<std::size_t>(at - part.first))).empty())
          return true;
      }
      return false;
    });
  }

  [[nodiscard]] std::byte* mirrored(const argument_range& within, const std::byte* address) const {
    const mirror& part = *std::prev(std::ranges::upper_bound(mirrors_, within.first, {}, &mirror::first));
    return part.copy + (address - part.first);
  }

  void run() const {
    std::vector<std::vector<std::byte>> values;
    std::vector<void*> arguments;
    for (std::size_t k = 0; k < launch_.code->parameters.size(); ++k) {
      const auto* given = static_cast<const std::byte*>(launch_.arguments[k]);
      arguments.push_back(values.emplace_back(given, given + launch_.code->parameters[k].bytes).data());
    }
    for (const argument_range& each : ranges_) {
      std::byte* const moved = mirrored(each, each.address);
      std::memcpy(values[each.parameter].data() + each.place, static_cast<const void*>(&moved), word);
    }
    const repetition silent;
    kernel_launch again = launch_;
    again.arguments = arguments.data();
    second_.default_stream().launch_kernel(again);
    try {
      second_.default_stream().synchronize();
    } catch (const kernel_error& failure) {
      throw mismatch_error(fmt::format("LOCKSTEP_VERIFY: kernel {} ran on {}, but failed on {}: {}", launch_.code->name,
                                       first_.id(), second_.id(), failure.what()));
    }
  }

  [[noreturn]] void fail(const argument_range& where, const difference& found) const {
    const auto each = static_cast<std::ptrdiff_t>(where.element.bytes);
    const std::ptrdiff_t offset = where.first - where.address + static_cast<std::ptrdiff_t>(found.index) * each;
    const std::string place = launch_.code->parameters[where.parameter].rank >= 0
                                  ? fmt::format("element {} of argument {}", offset / each, where.parameter + 1)
                                  : fmt::format("byte {} of a span in argument {}", offset, where.parameter + 1);
    throw mismatch_error(fmt::format(
        "LOCKSTEP_VERIFY: kernel {} differs at {}: {}. Look for a race (`lockstep run --check` finds it), a sum of "
        "floats by atomics, a dependence on the warp's size, or a math function from std",
        launch_.code->name, place,
        describe(found, static_cast<std::size_t>((where.last - where.first) / each), first_, second_)));
  }

  device& first_;
  stream& on_;
  device& second_;
  const kernel_launch& launch_;
  std::vector<argument_range> ranges_;
  std::vector<mirror> mirrors_;
};

}  // namespace

void launch_instrumented(device& target, stream& on, const kernel_launch& launch) {
  // The checker would report each mistake twice.
  device* const second = current_observer() == nullptr ? second_device(target) : nullptr;
  if (second == nullptr) return launch_timed(target, on, launch);

  on.synchronize();
  verified_launch verified{target, on, *second, launch};
  const std::string_view obstacle = verified.prepare();
  launch_timed(target, on, launch);
  if (obstacle.empty()) return verified.run_and_compare();
  warn_once(fmt::format("LOCKSTEP_VERIFY: kernel {} is not verified, since {}", launch.code->name, obstacle));
}

}  // namespace lockstep::runtime
