// Whether memory or arithmetic takes longer, at a GPU's peak rates.
#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "inspect/ptx/analysis/cost.hpp"
#include "inspect/ptx/explain/parts.hpp"
#include "inspect/ptx/words.hpp"

namespace lockstep::inspect::ptx {
namespace {

constexpr double many_iterations = 1000;

/// The cycles of all multiprocessors together in a second, from the float32 results that each gives in one.
double cycles_per_second(const gpu_model& gpu) {
  const bool is_narrow = gpu.capability == 60 || (gpu.capability >= 70 && gpu.capability <= 80);
  int results_per_cycle = is_narrow ? 64 : 128;
  if (gpu.capability < 50) results_per_cycle = 192;
  return gpu.float32_per_second / 2 / results_per_cycle;
}

/// For roots, reciprocals, sines and the like.
double special_per_second(const gpu_model& gpu) {
  return (gpu.capability == 60 || gpu.capability >= 70 ? 16 : 32) * cycles_per_second(gpu);
}

/// In seconds of the whole GPU, for one thread. Integer operations get the full rate at which an SM issues
/// instructions, since ptxas folds many of them into others.
struct times {
  times(const cost& total, const gpu_model& gpu)
      : memory(total.memory_bytes / gpu.bytes_per_second),
        cached(total.least_memory_bytes / gpu.bytes_per_second),
        floats(std::max(2 * total.float32_slots / gpu.float32_per_second +
                            2 * total.float64_slots / gpu.float64_per_second +
                            total.tensor_halves / std::max(gpu.tensor_per_second, gpu.float32_per_second),
                        total.special_slots / special_per_second(gpu))),
        integers(total.integer_slots / (128 * cycles_per_second(gpu))),
        shared(total.shared_cycles / (128 * cycles_per_second(gpu))) {}

  [[nodiscard]] double arithmetic() const { return std::max(floats, integers); }
  [[nodiscard]] bound limit() const {
    if (arithmetic() > memory) return bound::arithmetic;
    return memory > 0 ? bound::memory : bound::unknown;
  }

  double memory, cached, floats, integers, shared;
};

/// Instructions whose size is not in the code, and calls that were not followed.
struct omissions {
  std::set<std::string> traffic, calls;
};

omissions omissions_of(const analysis& facts) {
  omissions found;
  for (int at = 0; at < std::ssize(facts.code.instructions); ++at) {
    const instruction& one = facts.code.instructions[at];
    const std::string_view name = one.form->row->name;
    if (!facts.is_usual(at)) continue;
    if (one.form->code == op::copy_bulk) found.traffic.emplace("bulk copies");
    if (name == "tex" || name == "tld4" || name == "suld" || name == "sust")
      found.traffic.emplace("textures and surfaces");
    if (name == "tcgen05.mma") found.traffic.emplace("products in tensor memory");
    if (name.starts_with("multimem")) found.traffic.emplace("accesses to several GPUs");
    if (const symbol* callee = callee_of(facts.code, one); callee != nullptr && !is_slow_path(callee->name))
      found.calls.insert(callee->in == space::reg ? "a pointer" : short_name(callee->name));
  }
  return found;
}

std::string summary_of(const roofline& found, const times& spent) {
  if (found.bound_by == bound::unknown) return "neither moves data nor computes";
  if (spent.memory == 0) return fmt::format("bound by arithmetic on {}: it uses no global memory", found.gpu);
  if (found.bound_by == bound::arithmetic && spent.floats <= spent.memory) {
    return fmt::format("bound by integer arithmetic on {}, which takes {} times as long as its memory traffic",
                       found.gpu, figure(spent.integers / spent.memory));
  }
  if (found.intensity == 0) return fmt::format("memory-bound on {}: it has no floating-point arithmetic", found.gpu);
  return fmt::format("{}-bound on {}: {} per byte, and arithmetic takes over at {}", to_string(found.bound_by),
                     found.gpu, counted(found.intensity, "floating-point operation"),
                     figure(found.flops_per_second / found.bytes_per_second));
}

std::vector<std::string> caveats_of(const analysis& facts, const cost_model& longest, const gpu_model& gpu) {
  const times spent{longest.of(none, many_iterations), gpu};
  std::vector<std::string> caveats;
  if (spent.limit() == bound::memory && spent.cached < spent.arithmetic()) {
    caveats.emplace_back(
        "several threads or iterations load the same data; if the caches serve those loads, they or arithmetic are the "
        "limit");
  }
  if (const bound brief = times{longest.of(none, 1), gpu}.limit(); brief != spent.limit() && brief != bound::unknown) {
    caveats.push_back(fmt::format("if its loops make few iterations, it is {}-bound", to_string(brief)));
  }
  if (spent.limit() == bound::arithmetic &&
      times{cost_model{facts, route::lightest}.of(none, many_iterations), gpu}.limit() == bound::memory) {
    caveats.emplace_back("on its cheapest path it is memory-bound");
  }
  if (spent.shared > std::max(spent.memory, spent.arithmetic())) {
    caveats.emplace_back("its accesses to shared memory may take longer than either");
  }
  const auto wastes = [&](const std::pair<const int, access>& entry) {
    const access& one = entry.second;
    if (!facts.is_usual(one.at)) return false;
    if (one.in == space::local) return one.reads;
    const bool is_coalesced = one.lies == pattern::unknown || one.lies == pattern::same || one.lies == pattern::dense;
    return one.in == space::global && !is_coalesced && !one.fills_gaps && !one.is_table;
  };
  if (std::ranges::any_of(facts.accesses, wastes)) {
    caveats.emplace_back("local memory, or accesses that are not coalesced, move more bytes than are counted");
  }
  return caveats;
}

}  // namespace

roofline roofline_of(const analysis& facts, const gpu_model& gpu) {
  const cost_model longest{facts, route::longest};
  const cost total = longest.of(none, many_iterations);
  const times spent{total, gpu};
  const double flops = total.done.flops();

  roofline found;
  found.gpu = gpu.name;
  found.bound_by = spent.limit();
  if (flops != 0) found.intensity = flops / total.memory_bytes;  // infinite without traffic
  found.bytes_per_second = gpu.bytes_per_second;
  found.flops_per_second = spent.floats > 0 ? flops / spent.floats : gpu.float32_per_second;
  found.summary = summary_of(found, spent);
  found.caveats = caveats_of(facts, longest, gpu);

  const omissions missing = omissions_of(facts);
  if (!missing.traffic.empty()) {
    found.bound_by = bound::unknown;
    found.summary = fmt::format("no bound can be given: the size of {} is not counted", listed(missing.traffic));
    found.caveats.clear();
  }
  if (!missing.calls.empty())
    found.caveats.push_back(fmt::format("the work behind calls of {} is not counted", listed(missing.calls)));
  if (facts.flow.is_irreducible) found.caveats.emplace_back("a loop with several entries is counted as one iteration");

  found.assumptions = {fmt::format("peaks of {} GB/s and, for these instructions, {} TFLOP/s",
                                   figure(gpu.bytes_per_second / 1e9), figure(found.flops_per_second / 1e12)),
                       "enough threads to fill the GPU, each on the longest path", "data that is not in a cache"};
  if (longest.has_open_loop())
    found.assumptions.push_back(
        fmt::format("up to {} iterations where their number is not constant", figure(many_iterations)));
  if (std::ranges::any_of(facts.loops, [](const loop_facts& one) { return one.usual_iterations.has_value(); }))
    found.assumptions.push_back(fmt::format("blocks of {} threads", usual_block));
  if (total.memory_bytes < total.done.bytes())
    found.assumptions.emplace_back("one fetch for an address that a warp shares or a thread repeats");
  return found;
}

}  // namespace lockstep::inspect::ptx
