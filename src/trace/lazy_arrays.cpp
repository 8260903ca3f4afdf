#include "trace/lazy_arrays.hpp"

#include "os/fork.hpp"
#include "trace/recorder.hpp"

#include <algorithm>
#include <utility>

namespace lockstep::arrays {
namespace {

/// While it lives, this thread records as if it were outside every loop's body.
class outside_of_loops {
public:
  outside_of_loops() = default;
  outside_of_loops(const outside_of_loops&) = delete;
  outside_of_loops& operator=(const outside_of_loops&) = delete;
  ~outside_of_loops() { this_thread().innermost = body_; }

private:
  loop_trace* body_ = std::exchange(this_thread().innermost, nullptr);
};

void evaluate(lazy_array& entry) {
  const outside_of_loops outside;
  entry.was_tried = true;
  const std::shared_ptr<const recipe> how = entry.recipe;
  const array value = how->evaluate();
  // During a compile, another thread may have resolved the array or dropped it.
  const auto still_lazy = std::ranges::find(lazy_arrays(), how, &lazy_array::recipe);
  if (still_lazy == lazy_arrays().end()) return;
  array_state &lazy = *still_lazy->state, &result = state_of("array", value);
  set_layout(lazy, result.view.layout);
  if (&lazy.storage() == &lazy)
    move_version(lazy, result);
  else
    lazy.view.offset = result.view.offset;
  forget_recipe(lazy);
}

array with_recipe(array made, std::shared_ptr<const recipe> how) {
  array_state* const state = detail::access::state(made);
  lazy_arrays().push_back({state, std::move(how)});
  state->is_lazy = true;
  return made;
}

}  // namespace

std::list<lazy_array>& lazy_arrays() { return os::immortal<std::list<lazy_array>>(); }

lazy_array& entry_of(const array_state& lazy) { return *std::ranges::find(lazy_arrays(), &lazy, &lazy_array::state); }

array make_lazy(runtime::device& on, dtype type, const ir::layout* shape, std::shared_ptr<const recipe> how) {
  return with_recipe(make_storage(on, type, shape), std::move(how));
}

array make_lazy_view(array_state& lazy, const ir::layout* shape, std::shared_ptr<const recipe> how) {
  return with_recipe(make_view(lazy, {shape}), std::move(how));
}

void resolve(array_state& lazy) {
  const recorder_lock lock;
  while (lazy.is_lazy) evaluate(entry_of(lazy));
}

bool resolve_oldest(const runtime::device& on) {
  const auto is_due = [&](const lazy_array& each) { return each.state->device == &on && !each.was_tried; };
  const auto oldest = std::ranges::find_if(lazy_arrays(), is_due);
  if (oldest == lazy_arrays().end()) return false;
  evaluate(*oldest);
  return true;
}

void forget_recipe(array_state& lazy) noexcept {
  const auto entry = std::ranges::find(lazy_arrays(), &lazy, &lazy_array::state);
  const std::shared_ptr<const recipe> dropped = std::move(entry->recipe);  // it may hold other lazy arrays
  lazy_arrays().erase(entry);
  lazy.is_lazy = false;
}

}  // namespace lockstep::arrays
