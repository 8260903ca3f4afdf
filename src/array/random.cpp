#include <lockstep/array/creation.hpp>
#include <lockstep/detail/math/philox.hpp>

#include "array/checks.hpp"
#include "array/generator.hpp"
#include "array/recorder.hpp"
#include "array/trace.hpp"
#include "runtime/registry.hpp"

namespace lockstep::random {
namespace {

using namespace arrays;

/// An inner `while_loop` counts its trips from 0 on every trip of the loops around it, so those go into its keys.
array with_outer_trips(const char* call, term key, trace& loop) {
  constexpr std::uint64_t odd = 0xd1342543de82ef95;
  array mixed =
      record(call, loop.device(), {.code = ir::op::cast, .type = uint64, .shape = loop.elements()}, {&key, 1}, true);
  for (trace* outer = loop.outer(); outer != nullptr; outer = outer->outer())
    if (outer->elements() != nullptr) mixed = (std::move(mixed) + astype(outer->trip_count(), uint64)) * odd;
  return mixed;
}

array draw(const char* call, ir::op code, const std::shared_ptr<detail::generator_state>& generator,
           const shape& extents, dtype type) {
  if (!generator) fail<value_error>(call, "the generator has been moved from");
  if (!ir::is_real(type))
    fail<type_error>(call, "it draws float32 or float64, not {}; convert with ls::astype", to_string(type));
  const recording lock;
  const ir::layout* const shape = checked_shape(call, extents);
  trace* const innermost = this_thread().innermost;
  runtime::device& on = innermost != nullptr && !generator->on
                            ? innermost->device()
                            : runtime::state_of(generator->on ? *generator->on : default_device());
  for (trace* each = innermost; each != nullptr; each = each->outer()) each->before_draw(generator);

  term terms[] = {term::offsets(shape), term::number(uint64, detail::math::draw_key(generator->seed, generator->draws)),
                  term::number(uint32, 0)};
  terms[1].generator = generator.get();
  array trips, key;
  if (trace* const loop = innermost != nullptr ? innermost->conditional() : nullptr) {
    if (shape != loop->elements())
      fail<value_error>(call, "inside ls::while_loop each element draws for itself, so the shape must be {}, not {}",
                        to_string(loop->elements()->shape), to_string(extents));
    trips = loop->trip_count();
    terms[2] = term::of(state_of(call, trips));
    if (loop->outer() != nullptr && loop->outer()->conditional() != nullptr) {
      key = with_outer_trips(call, terms[1], *loop);
      terms[1] = term::of(state_of(call, key));
    }
  }
  array result = record(call, on, {.code = code, .type = type, .shape = shape}, terms, true);
  ++generator->draws;
  return result;
}

}  // namespace

generator default_rng(std::uint64_t seed, std::optional<device> on) {
  const recorder_lock lock;
  return detail::access::make<generator>(
      std::make_shared<detail::generator_state>(detail::generator_state{seed, on, bodies_opened()}));
}

array generator::random(const shape& extents, dtype type) const {
  return draw("random::generator::random", ir::op::uniform, state_, extents, type);
}

array generator::uniform(double low, double high, const shape& extents, dtype type) const {
  return low + (high - low) * draw("random::generator::uniform", ir::op::uniform, state_, extents, type);
}

array generator::standard_normal(const shape& extents, dtype type) const {
  return draw("random::generator::standard_normal", ir::op::normal, state_, extents, type);
}

array generator::normal(double mean, double deviation, const shape& extents, dtype type) const {
  constexpr const char* call = "random::generator::normal";
  if (deviation < 0) fail<value_error>(call, "the deviation is {}, but cannot be negative", deviation);
  return mean + deviation * draw(call, ir::op::normal, state_, extents, type);
}

}  // namespace lockstep::random
