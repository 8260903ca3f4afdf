#include <lockstep/array/creation.hpp>
#include <lockstep/array/loops.hpp>
#include <lockstep/array/views.hpp>

#include "numpy/elementwise.hpp"
#include "numpy/loops/repeat.hpp"
#include "numpy/loops/slices.hpp"
#include "passes/loops/loop_space.hpp"
#include "runtime/registry.hpp"
#include "trace/checks.hpp"
#include "trace/loop_trace.hpp"
#include "trace/promotion.hpp"
#include "trace/recorder.hpp"

#include <algorithm>

namespace lockstep {
namespace {

using namespace arrays;
using array_list = std::vector<array>;

/// The passes recurse into bodies, so the stack must hold a nest.
constexpr int deepest_nest = 32;

array_state& state(const array& valid) { return state_of("repeat", valid); }

/// Numbers become arrays, on the device of the others.
array_list starting_arrays(const char* call, const detail::operands& start) {
  if (start.empty()) fail<value_error>(call, "the state has no arrays");
  if (this_thread().innermost != nullptr && this_thread().innermost->depth() >= deepest_nest)
    fail<value_error>(call, "loops may be nested {} deep; write the outer ones as plain loops", deepest_nest);
  runtime::device* on = this_thread().innermost != nullptr ? &this_thread().innermost->device() : nullptr;
  for (const operand& each : start) {
    if (array_in(each) == nullptr) continue;
    if (on != nullptr) require_same_device(call, *on, *state_of(call, *array_in(each)).device);
    on = state_of(call, *array_in(each)).device;
  }
  array_list arrays;
  for (const operand& each : start) {
    arrays.push_back(array_in(each) != nullptr
                         ? *array_in(each)
                         : full({}, scalar_in(each), {}, on != nullptr ? runtime::handle_of(*on) : default_device()));
    consume(each);
  }
  return arrays;
}

/// A result of the body, with the type and the shape of the variable that it is for.
array fitted(const char* call, std::string_view what, const operand& value, dtype type, const ir::layout* shape) {
  const recording lock;
  runtime::device& on = this_thread().innermost->device();
  if (array_in(value) == nullptr) return filled(call, on, value, type, shape);
  array_state& given = state_of(call, *array_in(value));
  if (given.type != type)
    fail<type_error>(call, "{} comes back as {}, but starts as {}; start it with that type, or convert with ls::astype",
                     what, to_string(given.type), to_string(type));
  if (ir::broadcast(given.view.layout, shape) == nullptr)
    fail<value_error>(call,
                      "{} comes back with shape {}, but the state starts with shape {}; start it with the larger shape",
                      what, to_string(given.shape()->shape), to_string(shape->shape));
  const term used = term::of(given, shape);
  if (given.size() > 0) static_cast<void>(scope_for(call, on, {&used, 1}, true));  // checks where it is from
  return make_view(given, used.view);
}

array_list run_body(const char* call, detail::loop_function body, array_list variables) {
  const array_list models = variables;
  const detail::operands results = body.call(body.context, variables);
  if (results.size() != models.size())
    fail<value_error>(call, "the state has {} arrays, but the body returns {}; return a next value for each",
                      models.size(), results.size());
  array_list next;
  for (std::size_t k = 0; k < results.size(); ++k)
    next.push_back(
        fitted(call, fmt::format("variable {}", k), results[k], state(models[k]).type, state(models[k]).shape()));
  return next;
}

}  // namespace

array_list detail::while_loop(loop_function condition, loop_function body, operands start) {
  constexpr const char* call = "while_loop";
  array_list values = starting_arrays(call, start);
  const std::size_t count = values.size();
  runtime::device& on = *state(values[0]).device;
  std::optional<loop_trace> open;
  {
    const recording lock;
    const ir::layout* elements = state(values[0]).shape();
    for (const array& each : values) elements = common_shape(call, elements, state(each).shape());
    // An inner loop runs inside each element of the outer one.
    if (const loop_trace* const outer =
            this_thread().innermost != nullptr ? this_thread().innermost->conditional() : nullptr) {
      if (ir::broadcast(elements, outer->elements()) == nullptr)
        fail<value_error>(call,
                          "its state has shape {}, which does not broadcast to the shape {} of the loop around it",
                          to_string(elements->shape), to_string(outer->elements()->shape));
      elements = outer->elements();
    }
    for (array& each : values)
      each = elements->size == 0 ? make_storage(on, state(each).type, elements) : broadcast_to(each, elements->shape);
    open.emplace(on, elements);
    for (const array& each : values) open->add_variable(state(each).type, elements);
    open->add_variable(uint32, elements);
    open->add_variable(bool_, elements);
  }
  const auto variables = [&] {
    array_list list;
    for (std::size_t k = 0; k < count; ++k) list.push_back(open->variable(static_cast<int>(k)));
    return list;
  };

  array_list tested = variables();
  const operands goes_on = condition.call(condition.context, tested);
  if (goes_on.size() != 1 || array_in(goes_on[0]) == nullptr || state_of(call, *array_in(goes_on[0])).type != bool_)
    fail<type_error>(call, "the condition must return one array of booleans, such as (n < limit) & (x > 0)");
  // An element leaves once an index is out of range, or a search that has run off its table might never end.
  array mask = fitted(call, "the condition", goes_on[0], bool_, open->elements());
  std::vector<array> checks = open->take_checks();
  // A loop around this one must hear of it too, and it takes one more iteration to get it into a variable.
  const bool is_inner = open->outer() != nullptr && open->outer()->elements() != nullptr;
  for (const array& each : checks) mask = is_inner ? std::move(mask) | ~each : std::move(mask) & each;
  if (!is_inner) checks.clear();
  array_list next = run_body(call, body, variables());
  if (open->elements()->size == 0) return values;  // only now, so that generators go on as for any other size
  const bool counts_iterations = open->counts_iterations();
  if (counts_iterations) next.push_back(open->iteration_count() + 1);
  std::ranges::move(open->take_checks(), std::back_inserter(checks));
  if (!checks.empty()) {
    array sound = open->variable(static_cast<int>(count) + 1);
    mask = std::move(mask) & sound;
    for (const array& each : checks) sound = std::move(sound) & each;
    next.push_back(sound);
  }
  next.push_back(mask);
  traced_loop traced = open->close(next);

  {
    const recording lock;
    const compiler::loop_verdict verdict = compiler::loop_space(traced.loop);
    if (verdict.space == nullptr)
      fail<value_error>(
          call, "its elements must be independent, but {}; write a plain C++ loop, and test ls::any of the condition",
          verdict.obstacle);
  }
  traced.loop.space = open->elements();
  if (counts_iterations) values.push_back(zeros(open->elements()->shape, uint32, runtime::handle_of(on)));
  if (!checks.empty()) values.push_back(ones(open->elements()->shape, bool_, runtime::handle_of(on)));
  values = record_slices(call, std::move(traced), brief_loops::mark(), std::move(values));
  const recording lock;
  if (!checks.empty() && is_inner) open->outer()->note_check(values.back());
  values.resize(count);
  return values;
}

array_list detail::repeat(std::int64_t iterations, loop_function body, operands start) {
  constexpr const char* call = "repeat";
  if (iterations < 0) fail<value_error>(call, "the number of iterations is {}, but cannot be negative", iterations);
  array_list all = starting_arrays(call, start);
  // The loop's own variables are in C order, so it takes each array with its axes as they lie in memory.
  std::vector<axis_order> orders;
  for (array& each : all) each = orders.emplace_back(axis_order::of_operand(each)).permuted(each);
  const auto restored = [&](array_list arrays) {
    for (std::size_t k = 0; k < arrays.size(); ++k) arrays[k] = orders[k].restored(std::move(arrays[k]));
    return arrays;
  };
  const auto has_elements = [](const array& each) { return each.size() > 0; };
  if (iterations == 0) {
    for (array& each : all) each = copy(std::move(each));
    return restored(std::move(all));
  }

  // A loop takes its state as whole storages, and has none for an array without elements.
  array_list values, variables;
  {
    const recording lock;
    for (array& each : all)
      if (has_elements(each)) values.push_back(state(each).is_its_version() ? each : copy(each));
  }
  loop_trace open{*state(all[0]).device, nullptr};
  for (array& each : all) {
    variables.push_back(has_elements(each) ? open.variable(open.add_variable(state(each).type, state(each).shape()))
                                           : copy(each));
    each = has_elements(each) ? array{} : copy(each);
  }
  array_list next = run_body(call, body, restored(std::move(variables)));
  for (std::size_t k = 0; k < next.size(); ++k) next[k] = orders[k].permuted(next[k]);
  std::erase_if(next, std::not_fn(has_elements));
  traced_loop traced = open.close(next);

  {
    const recording lock;
    open.finish_draws(iterations);
  }
  if (!values.empty()) values = record_repeat(std::move(traced), iterations, std::move(values));
  auto result = values.begin();
  for (array& each : all)
    if (access::state(each) == nullptr) each = std::move(*result++);
  return restored(std::move(all));
}

}  // namespace lockstep
