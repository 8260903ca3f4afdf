#include "runtime/registry.hpp"
#include "trace/axis_order.hpp"
#include "trace/checks.hpp"
#include "trace/lazy_arrays.hpp"
#include "trace/recorder.hpp"
#include "trace/scope.hpp"

#include <array>

namespace lockstep {
namespace arrays {
namespace {

// A time loop drops as many arrays as it makes, so the memory of the last few is kept for the next.
constinit std::array<void*, 64> spare_states{};
constinit std::size_t spare_count = 0;

/// For a version that no storage has any more.
void let_go(const version& old) {
  --old.whole->pins;
  if (old.pending != nullptr && old.from == ir::source::node) old.pending->release_node(old.id);
}

[[gnu::noinline]] int rank_of_lazy(const array_state& lazy) {
  const recorder_lock lock;  // another thread may be resolving it
  return lazy.view.layout->rank();
}

}  // namespace

void refuse_unset(const char* call) {
  fail<value_error>(call, "the array has no value; it was declared without one, or moved from");
}

array make_storage(runtime::device& on, dtype type, const ir::layout* shape) {
  auto* const state = new array_state;  // braces would clear it with a slow string instruction
  state->type = state->now.type = type;
  state->view.layout = state->now.whole = shape;
  state->device = &on;
  state->birth = bodies_opened();
  shape->pins += 2;
  ++this_thread().storages;
  return detail::access::make<array>(state);
}

array make_view(array_state& of, ir::view view, bool writable) {
  if (view.layout->size == 0) view.offset = 0;
  auto* const state = new array_state;
  state->type = of.type;
  state->writable = of.writable && writable;
  state->view = view;
  state->device = of.device;
  state->base = another_handle(of.storage());
  ++view.layout->pins;
  return detail::access::make<array>(state);
}

array another_handle(array_state& state) {
  detail::retain(state);
  return detail::access::make<array>(&state);
}

void set_layout(array_state& state, const ir::layout* layout) {
  ++layout->pins;
  --std::exchange(state.view.layout, layout)->pins;
}

void move_version(array_state& to, array_state& from) {
  ++from.now.whole->pins;
  let_go(std::exchange(to.now, {from.now.whole, to.type}));
  std::swap(to.now, from.now);
  if (to.now.pending != nullptr && to.now.from == ir::source::node) to.now.pending->hand_over(to.now.id, to);
}

}  // namespace arrays

void* detail::array_state::operator new(std::size_t bytes) {
  return arrays::spare_count > 0 ? arrays::spare_states[--arrays::spare_count] : ::operator new(bytes);
}

void detail::array_state::operator delete(void* state) noexcept {
  if (arrays::spare_count == arrays::spare_states.size()) return ::operator delete(state);
  arrays::spare_states[arrays::spare_count++] = state;
}

void detail::retain(array_state& state) noexcept { state.handles.fetch_add(1, std::memory_order_relaxed); }

[[gnu::hot]] void detail::release(array_state& state) noexcept {
  // Nobody can copy the only handle, so the usual case needs no atomic change.
  if (state.handles.load(std::memory_order_acquire) != 1 && state.handles.fetch_sub(1, std::memory_order_acq_rel) != 1)
    return;
  const arrays::recorder_lock lock;
  if (state.is_lazy) arrays::forget_recipe(state);
  --state.view.layout->pins;
  if (&state.storage() == &state) {
    arrays::let_go(state.now);
    --lock.thread().storages;
  }
  delete &state;
}

using arrays::sizeless_state_of;
using arrays::state_of;

detail::array_state* array::copy_of_element() const {
  const arrays::recording lock;
  return arrays::converted("array", *state_, state_->type).released();
}

dtype array::dtype() const { return sizeless_state_of("array::dtype", *this).type; }
device array::device() const { return runtime::handle_of(*sizeless_state_of("array::device", *this).device); }
shape array::shape() const { return state_of("array::shape", *this).view.layout->shape; }
std::int64_t array::size() const { return state_of("array::size", *this).size(); }

int array::ndim() const {
  const detail::array_state& state = sizeless_state_of("array::ndim", *this);
  return state.is_lazy ? arrays::rank_of_lazy(state) : state.view.layout->rank();
}

std::int64_t array::shape(int axis) const {
  const ir::layout* const layout = state_of("array::shape", *this).view.layout;
  return layout->shape[arrays::checked_axis("array::shape", axis, layout)];
}

}  // namespace lockstep
