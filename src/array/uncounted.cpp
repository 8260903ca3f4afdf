#include "array/uncounted.hpp"

#include <lockstep/array/creation.hpp>

#include "array/recorder.hpp"
#include "runtime/fork.hpp"

#include <algorithm>
#include <list>

namespace lockstep::arrays {
namespace {

/// Beyond this, a mask that is mostly false would make the work on all elements cost more than counting it.
constexpr int most_operations = 24;

/// Each keeps a whole array alive, so a list of selections must not grow for ever.
constexpr std::size_t most_waiting = 8;

struct entry {
  array_state* state;
  uncounted parts;
  bool was_tried = false;  ///< one that has failed throws again only when it is used
};

/// The oldest comes first.
std::list<entry>& waiting() { return runtime::immortal<std::list<entry>>(); }
std::list<entry>::iterator entry_of(const array_state& state) {
  return std::ranges::find(waiting(), &state, &entry::state);
}

/// Returns whether there was one.
bool count_oldest(const runtime::device& on) {
  const auto oldest =
      std::ranges::find_if(waiting(), [&](const entry& each) { return each.state->device == &on && !each.was_tried; });
  if (oldest == waiting().end()) return false;
  count_selection(*oldest->state);
  return true;
}

/// What `a` holds now, whatever is written to it later. Elements in memory are not copied: a version never changes.
array snapshot(const array& a) {
  array_state& given = state_of("array", a);
  const version& now = given.storage().now;
  if (!now.memory) return copy(a);
  const array same = make_storage(*given.device, given.type, now.whole);
  state_of("array", same).now.memory = now.memory;
  return make_view(state_of("array", same), given.view);
}

/// It has no rows until it is counted, which keeps it out of the recorder's shortcut.
array make_waiting(uncounted selection) {
  const array_state& elements = state_of("array", selection.elements);
  ir::axis_list axes;
  axes.push_back({0, 0});
  for (int axis = selection.mask.ndim(); axis < elements.shape()->rank(); ++axis)
    axes.push_back({elements.shape()->shape[axis], 0});
  array made = make_storage(*elements.device, elements.type, ir::dense_layout(axes));
  array_state* const state = detail::access::state(made);
  waiting().push_back({state, std::move(selection)});
  state->is_uncounted = true;
  return made;
}

/// While it lives, this thread records as if it were outside every loop's body.
class outside_of_loops {
public:
  outside_of_loops() = default;
  outside_of_loops(const outside_of_loops&) = delete;
  outside_of_loops& operator=(const outside_of_loops&) = delete;
  ~outside_of_loops() { this_thread().innermost = body_; }

private:
  trace* body_ = std::exchange(this_thread().innermost, nullptr);
};

}  // namespace

mask_identity identity_of(const array& mask) {
  static constinit std::uint64_t stamps = 0;
  array_state& state = state_of("array", mask);
  std::uint64_t& stamp = state.storage().stamp;
  if (stamp == 0) stamp = ++stamps;
  return {stamp, state.view.walk->shape, state.view.walk->strides, state.view.offset};
}

array select_lazily(const array& a, const array& mask) {
  // Others write shared memory without our knowing.
  const auto is_shared = [](const array& each) { return state_of("array", each).storage().home != nullptr; };
  if (this_thread().innermost != nullptr || is_shared(a) || is_shared(mask) || a.device() != mask.device())
    return select_now(a, mask);
  while (waiting().size() >= most_waiting && count_oldest(*state_of("array", a).device)) {
  }
  return make_waiting({snapshot(a), snapshot(mask), identity_of(mask)});
}

const uncounted* uncounted_in(const operand& each) {
  array_state* const state = array_in(each) != nullptr ? detail::access::state(*array_in(each)) : nullptr;
  return state != nullptr && state->is_uncounted ? &entry_of(*state)->parts : nullptr;
}

const uncounted* common_selection(ir::op code, std::span<const operand* const> operands) {
  const uncounted* model = nullptr;
  for (const operand* const each : operands)
    if (const uncounted* const found = uncounted_in(*each); found != nullptr)
      if (model == nullptr || found->operations > model->operations) model = found;
  if (model == nullptr || code >= ir::op::exp || model->operations >= most_operations ||
      this_thread().innermost != nullptr)
    return nullptr;

  const ir::layout* const all = state_of("array", model->elements).shape();
  for (const operand* const each : operands) {
    if (const uncounted* const other = uncounted_in(*each)) {
      if (other->by != model->by || state_of("array", other->elements).shape() != all) return nullptr;
    } else if (array_in(*each) != nullptr) {
      const ir::layout* const own = state_of("array", *array_in(*each)).shape();
      if (own->rank() > all->rank() - model->mask.ndim() || ir::broadcast(own, all) == nullptr) return nullptr;
    }
  }
  return model;
}

operand with_all_elements(const operand& each) {
  if (const uncounted* const selection = uncounted_in(each)) return selection->elements;
  return array_in(each) != nullptr ? operand{*array_in(each)} : operand{scalar_in(each)};
}

array selected_like(const uncounted& model, array elements) {
  return make_waiting({std::move(elements), model.mask, model.by, model.operations + 1});
}

void replace_elements(array_state& selection, array elements) {
  uncounted& changed = entry_of(selection)->parts;
  changed.elements = std::move(elements);
  ++changed.operations;
}

void count_selection(array_state& selection) {
  const recorder_lock lock;
  if (!selection.is_uncounted) return;  // another thread came first
  const outside_of_loops outside;
  entry& known = *entry_of(selection);
  known.was_tried = true;
  array counted = select_now(known.parts.elements, known.parts.mask);
  array_state& result = state_of("array", counted);
  ++result.shape()->pins;
  --std::exchange(selection.view.walk, result.shape())->pins;
  move_version(selection, result);
  forget_selection(selection);
}

void count_selections(runtime::device& on) {
  while (count_oldest(on)) {
  }
}

void forget_selection(array_state& state) noexcept {
  waiting().erase(entry_of(state));
  state.is_uncounted = false;
}

}  // namespace lockstep::arrays
