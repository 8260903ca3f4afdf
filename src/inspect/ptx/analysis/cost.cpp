#include "inspect/ptx/analysis/cost.hpp"

#include <algorithm>
#include <cmath>

#include "inspect/ptx/analysis/warp_sample.hpp"

namespace lockstep::inspect::ptx {
namespace {

/// Keeps the totals of deeply nested loops finite.
constexpr double largest_total = 1e100;

/// About what ptxas makes of a correctly rounded division or root, and of a division of integers.
constexpr double slots_of_refinement = 8, slots_of_integer_division = 20;

void count_access(cost& total, const access& one, const mnemonic& form) {
  work& done = total.done;
  if (one.in == space::shared || form.code == op::copy_async) {
    done.shared_bytes += one.bytes;
    total.shared_cycles += one.lies == pattern::same ? 4 : std::max(one.bytes, 4) * one.bank_conflict;
  }
  if (one.in == space::local) done.local_bytes += one.bytes;
  if (!one.may_be_global()) return;

  if (one.is_atomic()) ++done.atomics;
  if (!one.writes) ++done.loads;
  if (!one.reads) ++done.stores;
  done.loaded_bytes += one.reads ? one.bytes : 0;
  done.stored_bytes += one.writes ? one.bytes : 0;
  if (one.is_repeat || one.is_table) return;
  const double bytes = one.bytes * (one.is_atomic() ? 2.0 : 1.0) / (one.lies == pattern::same ? warp_size : 1);
  total.memory_bytes += bytes;
  total.least_memory_bytes += one.is_shared_with_others ? 0 : bytes;
}

void count_product(cost& total, const mnemonic& form) {
  const matrix_shape shape = shape_of(form);
  const bool is_quad_pair = shape.m == 8 && shape.k == 4 && shape.factors.bits == 16;  // four products at once
  double threads = is_quad_pair ? 8 : warp_size;
  if (form.text.starts_with("wgmma")) threads = 4 * warp_size;
  const double operations = 2.0 * shape.m * shape.n * shape.k / threads;
  if (shape.factors.bits == 64) {
    total.done.float64_operations += operations;
    total.float64_slots += operations / 2;
    return;
  }
  total.done.tensor_operations += operations;
  total.tensor_halves += operations * shape.factors.bits / 16 / (form.has("sp") ? 2 : 1);
}

void count_slots(cost& total, const mnemonic& form) {
  const bool is_wide = form.type.bits == 64;
  double& slots = is_wide ? total.float64_slots : total.float32_slots;
  if (form.code != op::div && form.code != op::other) {
    slots += form.type.bits == 32 ? form.type.packed : 1;
    return;
  }
  ++total.special_slots;  // a division, a root, or the like of `sin` and `ex2`
  if (is_wide ? !form.has("ftz") : form.names_rounding()) slots += slots_of_refinement;
}

void count_operation(cost& total, const mnemonic& form) {
  work& done = total.done;
  const category kind = form.row->kind;
  if (kind == category::arithmetic && form.type.is_float()) {
    if (form.code == op::neg || form.code == op::abs) return;  // they are part of the instruction that reads them
    done.fmas += form.code == op::fma ? 1 : 0;
    const double operations = (form.code == op::fma ? 2.0 : 1.0) * form.type.packed;
    if (form.type.bits == 64) done.float64_operations += operations;
    if (form.type.bits == 32) done.float32_operations += operations;
    if (form.type.bits < 32) done.float16_operations += operations;
    count_slots(total, form);
  } else if ((kind == category::arithmetic || kind == category::logic) && form.type.is_integer()) {
    ++done.integer_operations;
    total.integer_slots += form.code == op::div || form.code == op::rem ? slots_of_integer_division : 1;
  }
}

cost cost_of_block(const analysis& facts, const block& whole) {
  cost total;
  for (int at = whole.begin; at < whole.end; ++at) {
    const mnemonic& form = *facts.code.instructions[at].form;
    ++total.done.instructions;
    if (const auto found = facts.accesses.find(at); found != facts.accesses.end())
      count_access(total, found->second, form);
    if (form.code == op::mma) count_product(total, form);
    if (form.code == op::barrier) ++total.done.barriers;
    count_operation(total, form);
  }
  return total;
}

}  // namespace

void cost::add(const cost& other, double times) {
  const auto raise = [&](double& sum, double term) { sum = std::min(sum + term * times, largest_total); };
  for (const auto part :
       {&work::instructions, &work::loads, &work::stores, &work::atomics, &work::loaded_bytes, &work::stored_bytes,
        &work::shared_bytes, &work::local_bytes, &work::fmas, &work::float16_operations, &work::float32_operations,
        &work::float64_operations, &work::tensor_operations, &work::integer_operations, &work::barriers}) {
    raise(done.*part, other.done.*part);
  }
  for (const auto part : {&cost::memory_bytes, &cost::least_memory_bytes, &cost::shared_cycles, &cost::tensor_halves,
                          &cost::float32_slots, &cost::float64_slots, &cost::integer_slots, &cost::special_slots}) {
    raise(this->*part, other.*part);
  }
}

cost_model::cost_model(const analysis& facts, route by) : facts_(facts) {
  std::vector<cost> blocks;
  for (const block& one : facts.flow.blocks) blocks.push_back(cost_of_block(facts, one));
  for (int loop = static_cast<int>(facts.flow.loops.size()) - 1; loop >= none; --loop)
    paths_[loop] = choose(loop, by, blocks);
}

double cost_model::iterations_of(int loop, double open_iterations) const {
  const loop_facts& known = facts_.loops[loop];
  if (known.iterations) return static_cast<double>(*known.iterations);
  if (known.remainder_of != none) return 0;
  const double iterations = std::ceil(open_iterations / known.unrolled);
  const std::optional<std::int64_t> most = known.most_iterations ? known.most_iterations : known.usual_iterations;
  return most ? std::min(static_cast<double>(*most), iterations) : iterations;
}

/// The heaviest path through the loop's blocks. An inner loop is one node, named by its header.
cost_model::path cost_model::choose(int loop, route by, const std::vector<cost>& blocks) const {
  const flow_graph& flow = facts_.flow;
  const auto inner_of = [&](int b) {
    int inner = flow.blocks[b].loop;
    while (inner != loop && flow.loops[inner].parent != loop) inner = flow.loops[inner].parent;
    return inner;
  };
  const auto node_of = [&](int b) { return inner_of(b) == loop ? b : flow.loops[inner_of(b)].header; };
  const auto weight_of = [&](int node) {
    constexpr double traffic = 1e4, avoided = -1e15, many_iterations = 64;
    if (facts_.is_rare[node] != 0) return avoided;
    if (const int inner = inner_of(node); inner != loop) {
      const double iterations = iterations_of(inner, many_iterations),
                   open = facts_.loops[inner].iterations || iterations == 0 ? 0 : traffic * traffic;
      return std::clamp(paths_.at(inner).weight * iterations + (by == route::lightest ? open : 0), avoided,
                        largest_total);
    }
    const cost& own = blocks[node];
    const double effort = own.done.instructions + own.done.flops();
    return by == route::longest ? effort + 8 * own.done.bytes() : traffic * own.memory_bytes - effort;
  };

  const std::vector<int>& members = loop == none ? flow.order : flow.loops[loop].blocks;
  std::map<int, std::pair<double, int>> best{{members[0], {weight_of(members[0]), none}}};  // weight and previous node
  int last = none;
  for (const int b : members) {
    const int node = node_of(b);
    const auto here = best.find(node);
    if (here == best.end()) continue;
    for (const int next : flow.blocks[b].successors) {
      if (flow.blocks[next].rank <= flow.blocks[b].rank || !flow.in_loop(loop, next) || node_of(next) == node) continue;
      const std::pair reach{here->second.first + weight_of(next), node};
      if (const auto [known, is_new] = best.try_emplace(next, reach); reach.first > known->second.first)
        known->second = reach;
    }
    const bool can_end = loop == none ? b == flow.exit() || flow.blocks[flow.exit()].rank == none
                                      : std::ranges::count(flow.loops[loop].latches, b) > 0;
    if (can_end && (last == none || here->second.first >= best.at(last).first)) last = node;
  }

  path chosen;
  chosen.weight = last == none ? 0 : best.at(last).first;
  const int test = loop != none && facts_.loops[loop].iterations ? facts_.loops[loop].tested_in : none;
  for (int node = last; node != none; node = best.at(node).second) {
    const int part = test != none && node != test && flow.dominates(test, node) ? 1 : 0;
    if (inner_of(node) == loop) {
      chosen.straight[part].add(blocks[node]);
    } else {
      chosen.inner[part].push_back(inner_of(node));
    }
  }
  return chosen;
}

cost cost_model::of(int loop, double open_iterations) const {
  cost total;
  for (std::vector<std::tuple<int, int, double>> open{{loop, 0, 1}, {loop, 1, 1}}; !open.empty();) {
    const auto [region, part, times] = open.back();
    open.pop_back();
    total.add(paths_.at(region).straight[part], times);
    for (const int inner : paths_.at(region).inner[part]) {
      const loop_facts& known = facts_.loops[inner];
      const double tests = iterations_of(inner, open_iterations) + (known.iterations && !known.tests_last ? 1 : 0);
      open.emplace_back(inner, 0, std::min(times * tests, largest_total));
      if (known.iterations) open.emplace_back(inner, 1, std::min(times * (tests - 1), largest_total));
    }
  }
  return total;
}

bool cost_model::has_open_loop() const { return of(none, 0).done.instructions != of(none, 1).done.instructions; }

}  // namespace lockstep::inspect::ptx
