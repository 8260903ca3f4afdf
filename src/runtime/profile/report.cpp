// From the profiler's sums to its report, and its table.
#include <lockstep/profile.hpp>

#include "runtime/diagnostics.hpp"
#include "runtime/profile/profiler.hpp"
#include "runtime/registry.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <set>

namespace lockstep {
namespace runtime {
namespace {

double time_for(double amount, double per_second) { return per_second > 0 ? amount / per_second : 0; }

profile_entry entry_for(const std::string& device_id, work_kind kind, const std::string& name,
                        const device_sums::total& sum, const peak_rates& peak) {
  const double for_bytes = time_for(sum.bytes, peak.bytes_per_second);
  const double for_operations = time_for(sum.operations - sum.wide_operations, peak.operations_per_second) +
                                time_for(sum.wide_operations, peak.wide_operations_per_second);
  // A copy to or from the host is limited by the link, whose speed only `lockstep bench` can tell.
  const bool has_limit = sum.seconds > 0 && (kind != work_kind::copy || name == copy_of(0, direction::none).name);
  const double share = has_limit ? std::max(for_bytes, for_operations) / sum.seconds : 0;
  return {name, device_id, kind, sum.calls, sum.seconds, sum.bytes, sum.operations, share, for_bytes >= for_operations};
}

std::string with_shapes(std::string name, const device_sums::row& sum) {
  const std::string &from = sum.smallest.text, &to = sum.largest.text;
  return name.insert(sum.shape_at, from == to ? from : from + " to " + to);
}

void warn_of_copies(const std::string& device_id, const device_sums& sums, std::vector<std::string>& warnings) {
  constexpr std::int64_t least_between_launches = 16, least_in_a_row = 100;
  for (const direction way : {direction::to_host, direction::to_device}) {
    std::int64_t copies = 0;
    std::size_t bytes = 0;
    for (const auto& [kind, repeated] : sums.repeated_copies) {
      const bool in_loop = repeated.after_launches >= least_between_launches || repeated.copies >= least_in_a_row;
      if (kind.first != way || !in_loop || repeated.copies <= copies) continue;
      copies = repeated.copies;
      bytes = kind.second;
    }
    if (copies == 0) continue;
    warnings.push_back(
        way == direction::to_host
            ? fmt::format("{} copies of {} from {} to the host look like a loop. Each waits for the device and ends "
                          "fusion; keep the values in an array and read it after the loop, or read every so many steps",
                          copies, size_text(bytes), device_id)
            : fmt::format("{} copies of {} from the host to {} look like a loop; copy once before the loop, or compute "
                          "the values on the device",
                          copies, size_text(bytes), device_id));
  }
}

void warn_of_small_launches(const std::string& device_id, const device_sums& sums, std::vector<std::string>& warnings) {
  const device_sums::total &small = sums.small_launches, &all = sums.launches;
  if (2 * small.calls <= all.calls || 2 * small.seconds < all.seconds) return;
  warnings.push_back(fmt::format(
      "{} of the {} launches on {} are too small to repay a GPU, at {} each on average; work on larger arrays, put "
      "small problems together in one, or try LOCKSTEP_DEVICE=cpu",
      small.calls, all.calls, device_id, size_text(static_cast<std::size_t>(small.bytes) / small.calls)));
}

/// "12.3 G" for 12.3e9.
std::string with_prefix(double amount) {
  constexpr std::array prefixes{"", "k", "M", "G", "T", "P", "E"};
  std::size_t step = 0;
  for (; amount >= 999.5 && step + 1 < prefixes.size(); amount /= 1000) ++step;
  return fmt::format("{:.3g} {}", amount, prefixes[step]);
}

std::string cell(double amount, std::string_view unit) { return amount > 0 ? with_prefix(amount).append(unit) : "-"; }

std::string row(const std::array<std::string, 10>& cells) {
  return fmt::format("{:>10} {:>6} {:>7} {:>10} {:>9} {:>10} {:>10} {:>10} {:>15}  {}\n", cells[0], cells[1], cells[2],
                     cells[3], cells[4], cells[5], cells[6], cells[7], cells[8], cells[9]);
}

std::string row(const profile_entry& one, double all_seconds) {
  const auto rate = [&](double amount) { return one.seconds > 0 ? amount / one.seconds : 0; };
  const char* const bound = one.bound_by_memory ? "memory" : "arithmetic";
  const std::string limit = one.share_of_limit > 0 ? fmt::format("{:.0f}% {}", 100 * one.share_of_limit, bound) : "-";
  return row({time_text(one.seconds), all_seconds > 0 ? fmt::format("{:.1f}%", 100 * one.seconds / all_seconds) : "-",
              std::to_string(one.calls), time_text(one.seconds / static_cast<double>(one.calls)), cell(one.bytes, "B"),
              cell(rate(one.bytes), "B/s"), cell(one.operations, "op"), cell(rate(one.operations), "op/s"), limit,
              one.name});
}

std::string table_for(const std::string& device_id, const std::vector<profile_entry>& entries) {
  constexpr int most_shown = 40;
  double seconds = 0;
  for (const profile_entry& one : entries) seconds += one.device == device_id ? one.seconds : 0;
  std::string text = fmt::format("lockstep: profile of {} ({}), busy for {}\n", device_id,
                                 find_device(device_id, "ls::profile").description().name, time_text(seconds));
  text += row({"time", "share", "calls", "each", "bytes", "bytes/s", "operations", "ops/s", "of the limit", "kernel"});

  profile_entry rest{.name = {}, .device = device_id};
  int shown = 0, hidden = 0;
  for (const profile_entry& one : entries) {
    if (one.device != device_id) continue;
    if (++shown <= most_shown || one.kind == work_kind::copy) {
      text += row(one, seconds);
      continue;
    }
    rest.name = fmt::format("{} more", ++hidden);
    rest.calls += one.calls;
    rest.seconds += one.seconds;
  }
  return hidden > 0 ? text + row(rest, seconds) : text;
}

}  // namespace

profile_report report_on(const sums& all) {
  profile_report report{{}, all.compiles, all.disk_cache_hits, all.compile_seconds, {}};
  for (const auto& [id, sums] : all.devices) {
    device& measured = find_device(id, "ls::profile");
    const peak_rates peak = measured.peak();
    for (const auto& [key, sum] : sums.rows)
      report.entries.push_back(entry_for(id, key.first, with_shapes(key.second, sum), sum, peak));
    warn_of_copies(id, sums, report.warnings);
    if (measured.description().is_accelerator) warn_of_small_launches(id, sums, report.warnings);
  }
  std::ranges::stable_sort(report.entries, std::greater{}, &profile_entry::seconds);
  return report;
}

}  // namespace runtime

std::string to_string(const profile_report& report) {
  std::string text;
  std::set<std::string> done;
  for (const profile_entry& one : report.entries) {
    if (done.insert(one.device).second) text += runtime::table_for(one.device, report.entries);
  }
  text += fmt::format("lockstep: compiles: {} in {}; kernels from the cache folder: {}\n", report.compiles,
                      runtime::time_text(report.compile_seconds), report.disk_cache_hits);
  for (const std::string& warning : report.warnings) text += fmt::format("lockstep: warning: {}\n", warning);
  return text;
}

}  // namespace lockstep
