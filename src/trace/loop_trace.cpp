#include "trace/loop_trace.hpp"

#include <lockstep/detail/math/philox.hpp>

#include "trace/generator.hpp"
#include "trace/recorder.hpp"

#include <algorithm>

namespace lockstep::arrays {

using ir::operand;
using ir::source;

loop_trace::loop_trace(runtime::device& on, const ir::layout* elements)
    : scope(on, this_thread().innermost == nullptr ? 1 : this_thread().innermost->depth() + 1),
      outer_(this_thread().innermost),
      elements_(elements) {
  const recorder_lock lock;
  serial_ = open_body();
  this_thread().innermost = this;
}

loop_trace::~loop_trace() {
  const recorder_lock lock;
  end();
  close_body();
}

void loop_trace::end() {
  if (!std::exchange(open_, false)) return;
  this_thread().innermost = outer_;
  for (array_state* const storage : holders_)
    if (storage != nullptr) storage->now.pending = nullptr;
  for (const array& each : stand_ins_)
    if (version& now = detail::access::state(each)->now; now.pending == this) now.pending = nullptr;
}

loop_trace* loop_trace::conditional() {
  loop_trace* each = this;
  while (each != nullptr && each->elements_ == nullptr) each = each->outer_;
  return each;
}

int loop_trace::add_variable(dtype type, const ir::layout* shape) {
  graph_.add_input({type, shape});
  return variables_++;
}

array loop_trace::variable(int number) {
  const recorder_lock lock;
  const array& made =
      stand_ins_.emplace_back(make_storage(device(), graph_.inputs[number].type, graph_.inputs[number].shape));
  version& now = detail::access::state(made)->now;
  now.pending = this;
  now.from = source::input;
  now.id = number;
  return made;
}

array loop_trace::iteration_count() {
  counts_iterations_ = true;
  return variable(variables_ - 2);
}

void loop_trace::note_check(const array& holds) {
  const array_state& state = *detail::access::state(holds);
  if (elements_ != nullptr && state.device == &device() && ir::broadcast(state.shape(), elements_) != nullptr)
    checked_.push_back(holds);
}

int loop_trace::input_for(array_state& storage) {
  const auto known = std::ranges::find(captures_, &storage, detail::access::state<array>);
  if (known != captures_.end()) return variables_ + static_cast<int>(known - captures_.begin());
  captures_.push_back(another_handle(storage));
  return graph_.add_input({storage.now.type, storage.now.whole});
}

void loop_trace::keep_version(array_state& storage, array& keeper) {
  for (array& each : captures_) {
    if (detail::access::state(each) != &storage) continue;
    if (detail::access::state(keeper) == nullptr) keeper = make_storage(device(), storage.type, storage.now.whole);
    each = keeper;
  }
}

void loop_trace::before_draw(const std::shared_ptr<detail::generator_state>& generator) {
  if (std::ranges::find(draws_, generator, &drawn::generator) == draws_.end())
    draws_.push_back({generator, generator->draws, 0});
}

void loop_trace::finish_draws(std::int64_t iterations) const {
  for (const drawn& each : draws_) each.generator->draws += (iterations - 1) * each.per_iteration;
}

operand loop_trace::output_for(const array& value) {
  array_state& state = *detail::access::state(value);
  const version& now = state.storage().now;
  if (now.pending == this && state.is_its_version()) return graph_.whole(now.from, now.id);
  const term source = term::of(state);
  const array copy = append({.code = ir::op::cast, .type = state.type, .shape = state.shape()}, {&source, 1});
  return graph_.whole(source::node, graph_.size() - 1);
}

int loop_trace::add_scalar(traced_loop& to, const operand& scalar) const {
  traced_loop::number& made = to.scalars.emplace_back(traced_loop::number{scalar.type, scalars_[scalar.id], nullptr});
  ir::loop_scalar& how = to.loop.scalars.emplace_back();
  if (const auto check = checks_.find(scalar.id); check != checks_.end()) made.check = check->second;
  if (const auto key = keys_.find(scalar.id); key != keys_.end()) made.generator = key->second;
  // In a `while_loop`, a call is one draw for all iterations.
  for (const drawn& each : draws_)
    if (each.generator.get() == made.generator && elements_ == nullptr)
      how.step = each.per_iteration * detail::math::draw_key_step;
  return static_cast<int>(to.scalars.size()) - 1;
}

traced_loop loop_trace::close(std::span<const array> outputs) {
  const recorder_lock lock;
  std::vector<operand> roots;
  for (const array& each : outputs) roots.push_back(output_for(each));
  end();
  // A generator that the body makes for itself starts anew on every iteration.
  for (drawn& each : draws_)
    each.per_iteration = saw_birth(each.generator->birth) ? 0 : each.generator->draws - each.before;

  traced_loop made;
  ir::graph& body = made.loop.body;
  made.loop.conditional = elements_ != nullptr;
  made.loop.state = static_cast<int>(outputs.size()) - (made.loop.conditional ? 1 : 0);
  std::vector<int> inputs(graph_.inputs.size(), -1), nodes(graph_.size());
  const int unused = made.loop.conditional && !counts_iterations_ ? variables_ - 2 : -1;
  for (int k = 0; std::ssize(body.inputs) < made.loop.state; ++k)
    if (k != unused) inputs[k] = body.add_input(graph_.inputs[k]);
  const auto renamed = [&](operand each) {
    if (each.from == source::scalar) {
      each.id = add_scalar(made, each);
    } else if (each.from == source::node) {
      each.id = nodes[each.id];
    } else if (each.from == source::input) {
      if (inputs[each.id] < 0) {
        inputs[each.id] = body.add_input(graph_.inputs[each.id]);
        made.captures.push_back(captures_[each.id - variables_]);
      }
      each.id = inputs[each.id];
    }
    return each;
  };
  const std::vector<bool> needed = graph_.needed_for(roots, graph_.size());
  for (int id = 0; id < graph_.size(); ++id) {
    if (!needed[id]) continue;
    std::vector<operand> operands;
    for (const operand& each : graph_.operands_of(id)) operands.push_back(renamed(each));
    nodes[id] = body.append(graph_, id, operands);
  }
  for (const operand& each : roots) body.outputs.push_back(renamed(each));
  return made;
}

}  // namespace lockstep::arrays
