#include "numpy/random/draw.hpp"

#include <lockstep/array/loops.hpp>
#include <lockstep/detail/math/philox.hpp>

#include "numpy/loops/slices.hpp"
#include "numpy/shapes/tools.hpp"
#include "runtime/registry.hpp"
#include "trace/loop_trace.hpp"
#include "trace/primitives.hpp"
#include "trace/promotion.hpp"
#include "trace/recorder.hpp"

namespace lockstep::random {
namespace {

using namespace arrays;

// No sampler accepts less than a fifth of its attempts, so only parameters that a check refuses reach the bound.
constexpr std::uint32_t most_attempts = 512, words_per_attempt = 4;

loop_trace* enclosing_while_loop() {
  return this_thread().innermost != nullptr ? this_thread().innermost->conditional() : nullptr;
}

/// An inner `while_loop` counts its iterations from 0 on every iteration of the loops around it, so those go into its
/// keys.
array with_outer_iterations(const char* call, term key, loop_trace& loop) {
  constexpr std::uint64_t odd = 0xd1342543de82ef95;  // so that multiplying by it maps no two keys to one
  array mixed =
      record(call, loop.device(), {.code = ir::op::cast, .type = uint64, .shape = loop.elements()}, {&key, 1}, true);
  for (loop_trace* outer = loop.outer(); outer != nullptr; outer = outer->outer())
    if (outer->elements() != nullptr) mixed = (std::move(mixed) + astype(outer->iteration_count(), uint64)) * odd;
  return mixed;
}

term key_term(std::uint64_t key, detail::generator_state& stream) {
  term made = term::number(uint64, key);
  made.generator = &stream;
  return made;
}

void announce(const std::shared_ptr<detail::generator_state>& stream) {
  for (loop_trace* each = this_thread().innermost; each != nullptr; each = each->outer()) each->before_draw(stream);
}

}  // namespace

shape shape_of(const parameter& each) { return is_array(each) ? parts_of(each).values.shape() : shape{}; }

shape joint_shape(const char* call, const shape& a, const shape& b) {
  const recording lock;
  return common_shape(call, checked_shape(call, a), checked_shape(call, b))->shape;
}

draw::draw(const char* call, const generator& from, const shape& extents, parameters elementwise, parameters others)
    : call_(call), stream_(stream_of(call, from)), rows_(detail::access::state(from)->rows) {
  const recording lock;
  if (stream_->on) device_ = &runtime::state_of(*stream_->on);
  for (const parameters list : {elementwise, others}) {
    for (const parameter* const each : list) {
      if (!is_array(*each) || parts_of(*each).on_host) continue;
      runtime::device* const own = state_of(call, parts_of(*each).values).device;
      if (device_ != nullptr) require_same_device(call, *device_, *own);
      device_ = own;
      all_on_host_ = false;
    }
  }
  if (device_ == nullptr)
    device_ =
        this_thread().innermost != nullptr ? &this_thread().innermost->device() : &runtime::state_of(default_device());

  loop_trace* const loop = enclosing_while_loop();
  shape wanted = extents.empty() && loop != nullptr ? loop->elements()->shape : extents;
  for (const parameter* const each : elementwise) {
    if (!is_array(*each)) continue;
    const shape joint = joint_shape(call, wanted, shape_of(*each));
    if (!extents.empty() && joint != extents)
      fail<value_error>(call, "a parameter of shape {} does not broadcast to the size {}; leave the size out",
                        to_string(shape_of(*each)), to_string(extents));
    wanted = joint;
  }
  set_extents(std::move(wanted));

  announce(stream_);
  key_ = detail::math::draw_key(stream_->seed, stream_->draws);
  if (loop != nullptr) iterations_ = loop->iteration_count();
  if (loop != nullptr && loop->outer() != nullptr && loop->outer()->conditional() != nullptr)
    keys_ = with_outer_iterations(call, key_term(key_, *stream_), *loop);
  number_ = stream_->draws++;
}

draw::~draw() {
  if (std::uncaught_exceptions() == exceptions_) return;
  const recorder_lock lock;
  if (stream_->draws == number_ + 1) stream_->draws = number_;
}

device draw::on() const { return runtime::handle_of(*device_); }

void draw::set_extents(shape extents) {
  const recording lock;
  const ir::layout* const layout = checked_shape(call_, extents);
  if (const loop_trace* const loop = enclosing_while_loop(); loop != nullptr && layout != loop->elements())
    fail<value_error>(call_,
                      "inside ls::while_loop each element draws one number for itself, so the shape must be {}, not {}",
                      to_string(loop->elements()->shape), to_string(extents));
  extents_ = std::move(extents);
}

void draw::require_own_rows() const {
  if (rows_ && (extents_.empty() || extents_[0] != rows_->count))
    fail<value_error>(call_,
                      "this generator draws a process's {} rows, so the size must begin with that number, unlike {}; "
                      "draw what all processes share from the generator that it was made from",
                      rows_->count, to_string(extents_));
}

void draw::require_all_rows() const {
  if (rows_)
    fail<value_error>(call_,
                      "this generator draws a process's rows, but a random order needs them all; use the generator "
                      "that it was made from");
}

quantity draw::converted(const parameter& given, dtype type) const {
  const auto& [number, values, on_host] = parts_of(given);
  const ir::kind given_kind = number ? kind_of(*number) : ir::kind_of(state_of(call_, values).type);
  if (given_kind == ir::kind::complex) fail<type_error>(call_, "a parameter cannot be complex; take its ls::real");
  if (number) return type == float32 ? static_cast<float>(real_of(*number)) : real_of(*number);
  return as_type(values, type);
}

quantity draw::take(const parameter& given, dtype type) const {
  const quantity value = converted(given, type);
  return parts_of(given).on_host ? placed(value.values()) : value;
}

quantity draw::take(const parameter& given, const char* name, const domain& allowed, dtype type) {
  const quantity value = converted(given, float64);
  const quantity holds = allowed.allows_nan ? (!(value < allowed.low)) & (!(value > allowed.high))
                                            : (value >= allowed.low) & (value <= allowed.high);
  if (!holds.is(true)) require(holds, parts_of(given).on_host, fmt::format("{} must {}", name, allowed.rule), {value});
  return take(given, type);
}

quantity draw::inspect(const parameter& given, dtype type) const {
  return all_on_host_ ? converted(given, type) : take(given, type);
}

array draw::placed(const array& inspected) const { return to_device(inspected, on()); }

void draw::require(const quantity& holds, std::string_view rule, std::initializer_list<quantity> culprits) {
  require(holds, all_on_host_, rule, culprits);
}

void draw::require(const quantity& holds, bool on_host, std::string_view rule,
                   std::initializer_list<quantity> culprits) {
  if (holds.is(true)) return;
  const shape tested = holds.is_known() ? shape{} : holds.values().shape();
  if (!holds.is_known() && !on_host) {
    const array positions = reshape(arange(holds.values().size(), int64, on()), tested);
    const auto fault = [call = call_, rule = std::string{rule}, single = tested.empty()](std::int64_t position) {
      const std::string place = single ? "" : fmt::format("; see element {}", position);
      return std::make_exception_ptr(value_error(fmt::format("ls::{}: {}{}", call, rule, place)));
    };
    checks_.push_back(check(call_, holds.values(), positions, fault));
    return;
  }
  std::size_t position = 0;
  if (!holds.is_known()) {
    const std::vector<bool> verdicts = to_vector<bool>(holds.values());
    while (position < verdicts.size() && verdicts[position]) ++position;
    if (position == verdicts.size()) return;
  }
  std::string shown;
  for (const quantity& each : culprits) {
    if (!each.is_known() && holds.is_known()) continue;
    const double value =
        each.is_known() ? each.number() : to_vector<double>(broadcast_to(each.values(), tested))[position];
    shown += fmt::format("{} {}", shown.empty() ? ", but got" : " and", value);
  }
  fail<value_error>(call_, "{}{}{}", rule, shown, tested.empty() ? "" : fmt::format(" at element {}", position));
}

/// Nothing if they are the positions in the layout itself.
std::optional<array> draw::positions_in_whole(const ir::layout* layout) const {
  if (!rows_ || layout->size == 0) return {};
  const std::int64_t row = layout->size / rows_->count, past = rows_->first + rows_->count;
  const bool wraps = rows_->first < 0 || past > rows_->total;
  if (rows_->first == 0 && !wraps) return {};
  const term own = term::offsets(layout);
  const dtype type = std::max(past, rows_->total) + rows_->count < INT32_MAX / row ? int32 : int64;
  const array positions =
      record(call_, *device_, {.code = ir::op::cast, .type = type, .shape = layout}, {&own, 1}) + rows_->first * row;
  return wraps ? positions % (rows_->total * row) : positions;
}

array draw::next(ir::op code, dtype type) {
  require_own_rows();
  const recording lock;
  announce(stream_);
  const std::uint32_t word = next_word_++;
  const array words = attempt_word_ ? *attempt_word_ + word : array{};
  const ir::layout* const layout = checked_shape(call_, extents_);
  const std::optional<array> positions = positions_in_whole(layout);
  const term terms[] = {positions ? term::of(state_of(call_, *positions)) : term::offsets(layout),
                        keys_ ? term::of(state_of(call_, *keys_)) : key_term(key_, *stream_),
                        iterations_ ? term::of(state_of(call_, *iterations_)) : term::number(uint32, 0),
                        attempt_word_ ? term::of(state_of(call_, words)) : term::number(uint32, word)};
  return record(call_, *device_, {.code = code, .type = type, .shape = layout}, terms, true);
}

array draw::uniform(dtype type) { return next(ir::op::uniform, type); }
quantity draw::normal(dtype type) { return next(ir::op::normal, type); }

quantity draw::open_uniform(dtype type) {
  if (type == float64) return maximum(uniform(), 0x1p-54);
  // With 24 bits, a logarithm's tail would end within one large array.
  return minimum(fma(astype(uniform(uint32), float32), 0x1p-32F, 0x1p-33F), 1 - 0x1p-24F);
}

quantity draw::first_accepted(const quantity& wanted, const std::function<candidate()>& attempt, dtype type) {
  const std::uint32_t first = next_word_, past = first + most_attempts * words_per_attempt;
  quantity result = 0;
  if (!wanted.is(false)) {
    const array none = broadcast_to(zeros({}, type, on()), extents_);
    const array start =
        wanted.is_known() ? full({}, first, uint32, on()) : astype(where(wanted.values(), first, past), uint32);
    const auto is_pending = [&](const array&, const array& word) { return word < past; };
    const auto try_once = [&](const array&, const array& word) {
      attempt_word_ = word;
      next_word_ = 0;
      const auto [value, accepted] = attempt();
      attempt_word_.reset();
      return std::tuple{value.values(), where(accepted.values(), past, word + words_per_attempt)};
    };
    const brief_loops brief;
    result = std::get<0>(while_loop(is_pending, try_once, std::tuple{none, start}));
  }
  next_word_ = past;
  return result;
}

array draw::spread(const quantity& value, dtype type) const {
  if (value.is_known()) return astype(full(extents_, value.number(), float64, on()), type);
  return as_type(value.values(), type);
}

array draw::finish(const quantity& value, dtype type) const {
  array result = spread(value, type);
  // What checks a whole vector need not fit the shape of the result.
  const auto fits = [&](const array& holds) {
    const recording lock;
    return ir::broadcast(state_of(call_, holds).shape(), state_of(call_, result).shape()) != nullptr;
  };
  for (const array& holds : checks_) result = where(fits(holds) ? holds : all(holds), result, false);
  return result;
}

array draw::counts(const quantity& value, dtype type) const {
  if (!ir::is_integer(type))
    fail<type_error>(call_, "it draws integers, not {}; convert with ls::astype", to_string(type));
  return finish(value, type);
}

dtype draw::float_type(dtype type) const {
  if (!ir::is_float(type))
    fail<type_error>(call_, "it draws float32 or float64, not {}; convert with ls::astype", to_string(type));
  return type;
}

}  // namespace lockstep::random
