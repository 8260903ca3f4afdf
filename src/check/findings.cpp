#include "check/findings.hpp"

#include <fmt/ranges.h>

#include <algorithm>

#include "check/symbols.hpp"

namespace lockstep::check {
namespace {

constexpr std::string_view index_remedy =
    "compare the index with the size; the last block often has more threads than elements";

/// "5" in one dimension, "(5, 1)" in two.
template <class Extent>
std::string position(std::int64_t index, const std::array<Extent, 3>& shape) {
  const std::int64_t x = index % shape[0], y = index / shape[0] % shape[1], z = index / shape[0] / shape[1];
  if (shape[2] > 1) return fmt::format("({}, {}, {})", x, y, z);
  return shape[1] > 1 ? fmt::format("({}, {})", x, y) : fmt::to_string(x);
}

std::string bytes_text(std::size_t bytes) { return fmt::format("{} byte{}", bytes, bytes == 1 ? "" : "s"); }

std::string name_of(const region& in) {
  switch (in.is) {
    case region::kind::buffer: {
      const auto lines = source_lines(in.buffer->made_at());
      return fmt::format("a buffer of {}{}", bytes_text(in.bytes),
                         lines.empty() ? "" : ", allocated at " + lines.front());
    }
    case region::kind::shared_variable:
      return fmt::format("the shared variable '{}' of {}", in.variable.substr(in.variable.rfind(':') + 1),
                         bytes_text(in.bytes));
    case region::kind::launch_shared: return fmt::format("the launch's {} of shared memory", bytes_text(in.bytes));
    case region::kind::unknown: break;
  }
  return "";
}

std::string describe_address(const touched& what) {
  if (what.in.is == region::kind::unknown)
    return fmt::format("address {:#x} is in no buffer or shared variable", what.address);
  return fmt::format("this is at byte {} of {}", static_cast<std::int64_t>(what.address - what.in.address),
                     name_of(what.in));
}

std::string_view space_of(const region& in) { return in.is_shared() ? "shared" : "global"; }

std::string_view verb_of(const access& by) {
  if (by.atomic()) return by.writes() ? "atomically changes" : "atomically reads";
  return by.writes() ? "writes" : "reads";
}

}  // namespace

void findings::race(const touched& latest, const access& earlier) {
  if (!is_new(latest.by.where(), earlier.where())) return;
  const bool same_block = latest.by.block() == earlier.block();
  report found = begin(latest.by.where(), fmt::format("data race on {} memory{}", space_of(latest.in),
                                                      same_block ? "" : " between blocks"));
  found.details = {describe_access(latest.by, fmt::format("{} {}", verb_of(latest.by), bytes_text(latest.bytes))),
                   describe_access(earlier, fmt::format("{} the same place", verb_of(earlier))),
                   describe_address(latest)};
  found.remedy = same_block
                     ? "put ls::barrier() between the two, give each thread a place of its own, or make both atomic"
                     : "no barrier joins blocks: give each a place of its own, make both atomic, or use two launches";
  publish(found);
}

void findings::unwritten(const touched& read) {
  if (!is_new(read.by.where(), call_tree::root)) return;
  report found = begin(read.by.where(), fmt::format("read of unwritten {} memory", space_of(read.in)));
  found.details = {describe_access(read.by, fmt::format("{} {}", verb_of(read.by), bytes_text(read.bytes))),
                   describe_address(read)};
  found.remedy = read.in.is_shared()
                     ? "shared memory starts unset in each block: write it, and call ls::barrier(), before it is read"
                     : "a new buffer is unset: fill it, or copy to it, before it is read";
  publish(found);
}

void findings::out_of_bounds(const touched& stray) const {
  report found = begin(stray.by.where(), "out-of-bounds access");
  found.details = {describe_access(stray.by, fmt::format("{} {}", verb_of(stray.by), bytes_text(stray.bytes))),
                   describe_address(stray)};
  found.remedy = index_remedy;
  publish_and_exit(found);
}

void findings::bad_index(const access& by, std::int64_t index, std::string_view into) const {
  report found = begin(by.where(), "out-of-bounds access");
  found.details = {describe_access(by, fmt::format("uses index {} of {}", index, into))};
  found.remedy = index_remedy;
  publish_and_exit(found);
}

void findings::division_by_zero(const access& by) const {
  report found = begin(by.where(), "integer division by zero");
  found.details = {describe_access(by, "divides")};
  found.remedy = "test the divisor first; a GPU gives an arbitrary result, and a CPU ends the program";
  publish_and_exit(found);
}

void findings::divergence(std::uint32_t block, const convergence::outcome& outcome, std::span<const stop> stops) const {
  std::vector<stop> places;
  for (int thread = outcome.first; thread < outcome.last; ++thread) {
    if (outcome.needs(thread) && std::ranges::find(places, stops[thread]) == places.end())
      places.push_back(stops[thread]);
  }
  const auto waiting = std::ranges::find(places, outcome.of, &stop::at);
  std::rotate(places.begin(), waiting, waiting + 1);

  const bool barrier = outcome.of == stop::kind::barrier;
  report found = begin(places.front().where, barrier ? "barrier that only some threads reach"
                                                     : "warp operation that only some threads reach");
  for (const stop& place : places) {
    const std::string state =
        place.at == stop::kind::returned
            ? "returned"
            : fmt::format("at the {} at {}", place.at == stop::kind::barrier ? "barrier" : "warp operation",
                          calls_to(place.where));
    found.details.push_back(
        fmt::format("{} of block {}: {}", threads_at(place, outcome, stops), block_name(block), state));
  }
  found.remedy = barrier
                     ? "every thread of the block must reach it: move it out of the branch, and return only after it"
                     : "every lane of the warp must reach it: move it out of the branch, and return only after it";
  if (outcome.lanes != ~lane_mask{0}) found.remedy = "every lane that the mask names must reach it, with the same mask";
  publish_and_exit(found);
}

bool findings::is_new(site first, site second) {
  if (!known_.by_site.emplace(launch_.code, first, second).second) return false;
  const auto [low, high] = std::minmax<std::string>({line_of(first), second == call_tree::root ? "" : line_of(second)});
  return known_.by_line.insert(fmt::format("{}\n{}\n{}", launch_.code->name, low, high)).second;
}

report findings::begin(site where, std::string mistake) const {
  return {.place = line_of(where),
          .mistake = std::move(mistake),
          .kernel = launch_.code->name,
          .details = {},
          .remedy = {}};
}

std::string findings::line_of(site where) const {
  const auto lines = source_lines(calls_.addresses_of(where));
  return lines.empty() ? "an unknown line" : lines.front();
}

std::string findings::calls_to(site where) const {
  const auto lines = source_lines(calls_.addresses_of(where));
  return lines.empty() ? line_of(where) : fmt::to_string(fmt::join(lines, ", called from "));
}

std::string findings::thread_name(int thread) const { return position(thread, launch_.block); }

std::string findings::block_name(std::uint32_t block) const { return position(block, launch_.grid); }

std::string findings::describe_access(const access& by, std::string_view what) const {
  return fmt::format("thread {} of block {} {} at {}", thread_name(by.thread()), block_name(by.block()), what,
                     calls_to(by.where()));
}

/// "threads 0 to 15, 32 to 47"
std::string findings::threads_at(const stop& place, const convergence::outcome& outcome,
                                 std::span<const stop> stops) const {
  constexpr std::size_t most_runs = 4;
  std::vector<std::string> runs;
  int count = 0;
  const auto is_there = [&](int thread) { return outcome.needs(thread) && stops[thread] == place; };
  for (int thread = outcome.first; thread < outcome.last; ++thread) {
    if (!is_there(thread)) continue;
    const int first = thread;
    while (thread + 1 < outcome.last && is_there(thread + 1)) ++thread;
    count += thread - first + 1;
    runs.push_back(thread == first ? thread_name(first)
                                   : fmt::format("{} to {}", thread_name(first), thread_name(thread)));
  }
  if (runs.size() > most_runs) {
    runs.resize(most_runs);
    runs.push_back(fmt::format("... ({} in all)", count));
  }
  return fmt::format("thread{} {}", count == 1 ? "" : "s", fmt::join(runs, ", "));
}

}  // namespace lockstep::check
