#include "check/findings.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <atomic>
#include <iostream>

#include "check/symbols.hpp"

namespace lockstep::check {
namespace {

constexpr int failure_status = 66;
constinit std::atomic<int> reports{0};

constexpr std::string_view our_barrier = "ls::barrier()";
constinit std::string_view users_barrier = our_barrier;

constexpr const char* index_remedy =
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

std::string_view name_of(stop::kind wait) { return wait == stop::kind::barrier ? "barrier" : "warp operation"; }
std::string_view space_of(const region& in) { return in.is_shared() ? "shared" : "global"; }

std::string_view verb_of(const access& by) {
  if (by.atomic()) return by.writes() ? "atomically changes" : "atomically reads";
  return by.writes() ? "writes" : "reads";
}

[[noreturn]] void exit_with_count(std::string_view ending = ", and stopped the program") {
  std::cout.flush();
  std::fflush(nullptr);
  fmt::print(stderr, "lockstep: the checker found {} mistake{}{}\n", reports.load(), reports == 1 ? "" : "s", ending);
  std::_Exit(failure_status);
}

}  // namespace

/// For a language that loads the checker, and calls the barrier something else. The text must last.
extern "C" [[gnu::visibility("default")]] void lockstep_check_spell_barrier(const char* call) { users_barrier = call; }

void exit_if_reported() {
  if (reports > 0) exit_with_count("");
}

void findings::race(const touched& latest, const access& earlier) {
  if (!is_new(latest.by.where(), earlier.where())) return;
  const bool same_block = latest.by.block() == earlier.block();
  const std::string other = describe_access(earlier, fmt::format("{} the same place", verb_of(earlier)));
  publish(latest.by.where(),
          fmt::format("data race on {} memory{}", space_of(latest.in), same_block ? "" : " between blocks"),
          {describe_access(latest), other, describe_address(latest)},
          same_block ? "put ls::barrier() between the two, give each thread a place of its own, or make both atomic"
                     : "no barrier joins blocks: give each a place of its own, make both atomic, or use two launches");
}

void findings::unwritten(const touched& read) {
  if (!is_new(read.by.where(), call_tree::root)) return;
  publish(read.by.where(), fmt::format("read of unwritten {} memory", space_of(read.in)),
          {describe_access(read), describe_address(read)},
          read.in.is_shared()
              ? "shared memory starts unset in each block: write it, and call ls::barrier(), before it is read"
              : "a new buffer is unset: fill it, or copy to it, before it is read");
}

void findings::out_of_bounds(const touched& stray) const {
  publish(stray.by.where(), "out-of-bounds access", {describe_access(stray), describe_address(stray)}, index_remedy);
  exit_with_count();
}

void findings::bad_index(const access& by, std::int64_t index, std::string_view into) const {
  publish(by.where(), "out-of-bounds access", {describe_access(by, fmt::format("uses index {} of {}", index, into))},
          index_remedy);
  exit_with_count();
}

void findings::division_by_zero(const access& by) const {
  publish(by.where(), "integer division by zero", {describe_access(by, "divides")},
          "test the divisor first; a GPU gives an arbitrary result, and a CPU ends the program");
  exit_with_count();
}

void findings::divergence(std::uint32_t block, const convergence::outcome& outcome, std::span<const stop> stops) const {
  std::vector<stop> places;
  for (int thread = outcome.first; thread < outcome.last; ++thread) {
    if (outcome.needs(thread) && std::ranges::find(places, stops[thread]) == places.end())
      places.push_back(stops[thread]);
  }
  const auto waiting = std::ranges::find(places, outcome.of, &stop::at);
  std::rotate(places.begin(), waiting, waiting + 1);

  std::vector<std::string> details;
  for (const stop& place : places) {
    const std::string state = place.at == stop::kind::returned
                                  ? "returned"
                                  : fmt::format("at the {} at {}", name_of(place.at), calls_to(place.where));
    details.push_back(fmt::format("{} of block {}: {}", threads_at(place, outcome, stops), block_name(block), state));
  }
  std::string remedy = fmt::format("every {} must reach it: move it out of the branch, and return only after it",
                                   outcome.of == stop::kind::barrier ? "thread of the block" : "lane of the warp");
  if (outcome.lanes != ~lane_mask{0}) remedy = "every lane that the mask names must reach it, with the same mask";
  publish(places.front().where, fmt::format("{} that only some threads reach", name_of(outcome.of)), details, remedy);
  exit_with_count();
}

bool findings::is_new(site first, site second) {
  if (!known_.by_site.emplace(launch_.code, first, second).second) return false;
  const auto [low, high] = std::minmax<std::string>({line_of(first), second == call_tree::root ? "" : line_of(second)});
  return known_.by_line.insert(fmt::format("{}\n{}\n{}", launch_.code->name, low, high)).second;
}

void findings::publish(site where, std::string_view mistake, const std::vector<std::string>& details,
                       std::string remedy) const {
  if (const auto at = remedy.find(our_barrier); at != std::string::npos)
    remedy.replace(at, our_barrier.size(), users_barrier);
  ++reports;
  std::fflush(stdout);
  fmt::print(stderr, "{}: error: {} in kernel {}\n  {}\n  remedy: {}\n", line_of(where), mistake, launch_.code->name,
             fmt::join(details, "\n  "), remedy);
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

std::string findings::describe_access(const touched& what) const {
  return describe_access(what.by, fmt::format("{} {}", verb_of(what.by), bytes_text(what.bytes)));
}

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
