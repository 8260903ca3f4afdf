#include "exec/buffer_assignment.hpp"

#include <algorithm>
#include <set>
#include <utility>

namespace lockstep::compiler {
namespace {

using words = std::span<const ir::word>;

/// How much larger than a result its buffer may be.
std::size_t with_slack(std::size_t bytes) { return bytes + bytes / 4 + 512; }

/// Whether a loop inside the body takes its number of iterations from one of the marked scalars.
bool has_uneven_loop(const plan& body, const std::vector<bool>& changes) {
  return std::ranges::any_of(body.steps, [&](const step& each) {
    if (!each.loop) return false;
    std::vector<bool> inside;
    for (const int id : each.loop->scalars) inside.push_back(changes[id]);
    return changes[each.loop->iterations] || has_uneven_loop(*each.loop->body, inside);
  });
}

/// Goes through a plan as if it ran, and counts the users of each buffer.
class assigner {
public:
  assigner(std::vector<buffer> inputs, words table)
      : made_{std::move(inputs)}, input_count_(std::ssize(made_.buffers)), table_(table) {}

  assignment assign(const plan& steps, words scalars) && {
    std::vector<int> slots;
    std::vector<bool> is_kept;
    for (const buffer& each : made_.buffers) {
      slots.push_back(static_cast<int>(slots.size()));
      is_kept.push_back(each.users > 1);
    }
    filled_after_.resize(steps.slots);
    made_.outputs = run(steps, std::move(slots), scalars, made_.commands);
    // A loop may hand a variable on as it is, but a result must not share its faults, or a buffer's memory, with that.
    for (int& output : made_.outputs) {
      if (output >= std::ssize(is_kept) || !is_kept[output]) continue;
      const std::size_t bytes = made_.buffers[output].bytes;
      const int original = std::exchange(output, acquire(bytes));
      made_.commands.push_back({copy_bytes{bytes}, {output, original}});
    }
    for (const int slot : steps.outputs) made_.commands_needed.push_back(commands_needed_for(slot));
    return std::move(made_);
  }

private:
  [[nodiscard]] std::size_t commands_needed_for(int slot) const {
    return filled_after_[slot] > 0 ? filled_after_[slot] : made_.commands.size();
  }

  /// Takes over one use of each input, and gives one of each output.
  std::vector<int> run(const plan& steps, std::vector<int> slots, words scalars, command_sequence& into) {
    slots.resize(steps.slots, -1);
    for (const int slot : steps.unused_inputs) release(slots[slot]);
    for (const step& each : steps.steps) {
      if (each.loop) {
        into.push_back({run_loop(each, slots, scalars)});
        continue;
      }
      for (const allocation& wanted : each.allocations) satisfy(wanted, slots, into);
      into.push_back(each.routine ? command_for(*each.routine, slots) : command_for(each.kernel.value(), slots));
      for (const int slot : each.releases) release(slots[slot]);
      if (&into != &made_.commands) continue;
      for (const allocation& wanted : each.allocations) filled_after_[wanted.slot] = into.size();
    }
    std::vector<int> outputs;
    for (const int slot : steps.outputs) outputs.push_back(share(slots[slot]));
    for (int& each : slots) release(each);
    return outputs;
  }

  loop_commands run_loop(const step& each, std::vector<int>& slots, words scalars) {
    const replay& loop = each.loop.value();
    std::vector<int> arrays;
    for (const int slot : loop.arrays) arrays.push_back(share(slots[slot]));
    for (const int slot : each.releases) release(slots[slot]);  // now, so that the body may work in place

    const auto invariants = std::span{arrays}.subspan(loop.loop->state);
    std::vector<int> results;
    std::vector<ir::word> own;
    const auto run_body = [&](std::int64_t i, command_sequence& into) {
      find_scalars(loop, i, scalars, table_, own);
      for (const int kept : invariants) share(kept);
      results = run(*loop.body, arrays, own, into);
      std::copy_n(results.begin(), loop.loop->state, arrays.begin());
    };

    loop_commands made{&loop,
                       divide_up(ir::from_word<std::int32_t>(scalars[loop.iterations]), std::max(loop.body->depth, 1))};
    std::vector<bool> changes;
    for (const ir::loop_scalar& scalar : loop.loop->scalars) changes.push_back(scalar.changes());
    const bool can_repeat = !has_uneven_loop(*loop.body, changes);
    // While no buffer is made or grows, those of the state decide all that an iteration does.
    std::vector<std::vector<int>> states;
    for (std::int64_t i = 0; i < made.count && made.period == 0; ++i) {
      if (can_repeat) states.push_back(arrays);
      const std::int64_t changes_before = buffer_changes_;
      run_body(i, made.bodies.emplace_back());
      if (buffer_changes_ != changes_before) states.clear();
      if (const auto earlier = std::ranges::find(states, arrays); earlier != states.end()) {
        made.period = states.end() - earlier;
        made.cycle_start = i + 1 - made.period;
      }
    }
    // On to the place in the cycle where the loop ends.
    command_sequence known;
    for (std::int64_t left = made.period > 0 ? (made.count - made.cycle_start) % made.period : 0; left > 0; --left)
      run_body(made.count - left, known);

    for (int& kept : invariants) release(kept);
    for (std::size_t k = 0; k < results.size(); ++k) {
      if (loop.results[k] >= 0)
        slots[loop.results[k]] = results[k];
      else
        release(results[k]);
    }
    return made;
  }

  static std::vector<int> buffers_at(std::span<const address> addresses, const std::vector<int>& slots) {
    std::vector<int> found;
    found.reserve(addresses.size() + 1);
    for (const address& each : addresses) found.push_back(each.slot >= 0 ? slots[each.slot] : -1);
    return found;
  }

  command command_for(const launch& kernel, const std::vector<int>& slots) {
    std::vector<const launch*>& missing = made_.missing_kernels;
    if (!kernel.entry->is_ready() && std::ranges::count(missing, kernel.entry, &launch::entry) == 0)
      missing.push_back(&kernel);
    made_.reads_table = made_.reads_table || kernel.reads_table;
    return {&kernel, buffers_at(kernel.addresses, slots)};
  }

  command command_for(const routine_call& routine, const std::vector<int>& slots) {
    const bool is_ready = routine.code->is_ready();
    if (!is_ready && std::ranges::count(made_.missing_routines, routine.code, &routine_call::code) == 0)
      made_.missing_routines.push_back(&routine);
    command made{&routine, buffers_at(routine.addresses, slots)};
    int scratch = is_ready && routine.code->value.scratch_bytes > 0 ? acquire(routine.code->value.scratch_bytes) : -1;
    made.buffers.push_back(scratch);
    release(scratch);
    return made;
  }

  void satisfy(const allocation& wanted, std::vector<int>& slots, command_sequence& into) {
    const auto donated = std::ranges::find_if(wanted.donatable, [&](int slot) {
      const buffer& offered = made_.buffers[slots[slot]];
      return offered.users == 1 && (wanted.original >= 0 || offered.bytes <= 2 * with_slack(wanted.bytes));
    });
    if (donated != wanted.donatable.end()) {
      slots[wanted.slot] = share(slots[*donated]);
      return;
    }
    slots[wanted.slot] = acquire(wanted.bytes);
    if (wanted.borders) {
      for (const launch& each : *wanted.borders) into.push_back(command_for(each, slots));
    } else if (wanted.original >= 0) {
      into.push_back({copy_bytes{wanted.bytes}, {slots[wanted.slot], slots[wanted.original]}});
    }
  }

  int share(int id) {
    ++made_.buffers[id].users;
    return id;
  }

  void release(int& id) {
    if (id >= 0 && --made_.buffers[id].users == 0) free_.emplace(made_.buffers[id].bytes, id);
    id = -1;
  }

  int acquire(std::size_t bytes) {
    const auto larger = free_.lower_bound({bytes, 0});
    if (larger != free_.end() && larger->first <= with_slack(bytes)) return share(free_.extract(larger).value().second);
    ++buffer_changes_;
    // A buffer that is not allocated yet can still grow a little, so temporaries of changing size share a few.
    if (larger != free_.begin()) {
      const auto smaller = std::prev(larger);
      if (buffer& grown = made_.buffers[smaller->second];
          smaller->second >= input_count_ && with_slack(grown.bytes) >= bytes) {
        grown.bytes = bytes;
        return share(free_.extract(smaller).value().second);
      }
    }
    made_.buffers.push_back({bytes, 1});
    return static_cast<int>(made_.buffers.size()) - 1;
  }

  assignment made_;
  std::ptrdiff_t input_count_;
  words table_;
  std::set<std::pair<std::size_t, int>> free_;  ///< by their bytes
  std::int64_t buffer_changes_ = 0;
  std::vector<std::size_t> filled_after_;  ///< for each slot: the commands up to its kernel or routine, or 0
};

template <class Use>
void for_each_slot(const step& each, Use use) {
  for (const allocation& made : each.allocations) {
    use(made.slot);
    use(made.original);
  }
  if (each.kernel) std::ranges::for_each(each.kernel->addresses, use, &address::slot);
  if (each.routine) std::ranges::for_each(each.routine->addresses, use, &address::slot);
  if (!each.loop) return;
  std::ranges::for_each(each.loop->arrays, use);
  std::ranges::for_each(each.loop->results, use);
}

}  // namespace

void find_lifetimes(plan& steps, int inputs) {
  const auto never = static_cast<int>(steps.steps.size());
  std::vector<int> last_use(steps.slots, -1);
  for (int k = 0; k < never; ++k) {
    for_each_slot(steps.steps[k], [&](int slot) {
      if (slot >= 0) last_use[slot] = k;
    });
  }
  for (const int output : steps.outputs) last_use[output] = never;
  for (int slot = 0; slot < steps.slots; ++slot) {
    if (last_use[slot] >= 0 && last_use[slot] != never) steps.steps[last_use[slot]].releases.push_back(slot);
    if (last_use[slot] < 0 && slot < inputs) steps.unused_inputs.push_back(slot);
  }
  for (int k = 0; k < never; ++k)
    for (allocation& made : steps.steps[k].allocations)
      std::erase_if(made.donatable, [&](int offered) { return last_use[offered] != k; });
}

assignment assign_buffers(const plan& steps, std::vector<buffer> inputs, words scalars, words table) {
  return assigner{std::move(inputs), table}.assign(steps, scalars);
}

void find_scalars(const replay& loop, std::int64_t i, words outer, words table, std::vector<ir::word>& own) {
  const int depth = loop.body->depth;
  const std::int64_t first = i * std::max(depth, 1);
  own.resize(loop.scalars.size() + 1);
  for (std::size_t k = 0; k < loop.scalars.size(); ++k) {
    const ir::loop_scalar& how = loop.loop->scalars[k];
    const ir::word given = outer[loop.scalars[k]];
    own[k] = how.is_tabled && depth > 0 ? given + first : how.value_at(first, given, table);
  }
  own.back() = std::min<std::int64_t>(depth, ir::from_word<std::int32_t>(outer[loop.iterations]) - first);
}

}  // namespace lockstep::compiler
