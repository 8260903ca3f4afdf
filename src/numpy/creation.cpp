#include <lockstep/array/creation.hpp>

#include "numpy/elementwise.hpp"
#include "numpy/lazy_selection.hpp"
#include "numpy/shapes/tools.hpp"
#include "runtime/diagnostics.hpp"
#include "runtime/registry.hpp"
#include "trace/promotion.hpp"
#include "trace/recorder.hpp"

#include <cmath>

namespace lockstep {
namespace {

using namespace arrays;

/// It needs the recorder's lock.
array constant(const char* call, const ir::layout* shape, const operand& value, dtype type, device on,
               const axis_order& order) {
  const lockstep::shape& extents = shape->shape;
  runtime::device& target = runtime::state_of(on);
  const std::size_t bytes = ir::value_type{type, shape}.bytes(),
                    capacity = target.description().properties.memory_bytes;
  if (bytes > capacity)
    fail<out_of_memory>(call, "shape {} of {} takes {}, but {} has {} in all; use a smaller shape or type",
                        to_string(extents), to_string(type), runtime::size_text(bytes), on.id(),
                        runtime::size_text(capacity));
  if (array_in(value) != nullptr && ir::broadcast(state_of(call, *array_in(value)).view.layout, shape) == nullptr)
    fail<value_error>(call, "a value of shape {} does not broadcast to {}", to_string(array_in(value)->shape()),
                      to_string(extents));
  array made = filled(call, target, value, type, shape, order);
  consume(value);
  return made;
}

array constant(const char* call, const shape& extents, const operand& value, dtype type, device on) {
  const recording lock;
  return constant(call, checked_shape(call, extents), value, type, on, {});
}

/// 0, 1, 2, ...
array counting(const char* call, std::int64_t count, dtype type, device on) {
  const ir::layout* const shape = checked_shape(call, count);
  const term numbers = term::offsets(shape);
  return record(call, runtime::state_of(on), {.code = ir::op::cast, .type = type, .shape = shape}, {&numbers, 1});
}

bool is_integral(const scalar& number) {
  return kind_of(number) != ir::kind::floating && kind_of(number) != ir::kind::complex;
}

std::int64_t length_of(const scalar& start, const scalar& stop, const scalar& step) {
  if (kind_of(start) == ir::kind::complex || kind_of(stop) == ir::kind::complex || kind_of(step) == ir::kind::complex)
    fail<type_error>("arange", "its arguments must be real");
  if (real_of(step) == 0) fail<value_error>("arange", "the step cannot be 0");
  double length = std::ceil((real_of(stop) - real_of(start)) / real_of(step));
  if (is_integral(start) && is_integral(stop) && is_integral(step)) {
    const __int128_t exact =
        (integer_of(stop) - integer_of(start) + integer_of(step) - (real_of(step) > 0 ? 1 : -1)) / integer_of(step);
    length = static_cast<double>(exact);
  }
  if (!(length <= std::ldexp(1.0, ir::max_size_bits)))
    fail<value_error>("arange",
                      "from {} to {} in steps of {} there would be {} elements; check the bounds and the step",
                      real_of(start), real_of(stop), real_of(step), length);
  return static_cast<std::int64_t>(std::max(length, 0.0));
}

/// As NumPy computes it: the first two elements are rounded to the type, and their difference is the step.
template <class T>
array progression(array numbers, T first, T second) {
  const auto step = static_cast<T>(second - first);
  array result = numbers * step + first;
  if (static_cast<T>(step + first) != second) result = where(numbers == 1, second, std::move(result));
  return result;
}

}  // namespace

// NOLINTBEGIN(performance-unnecessary-value-param): an operand is made for the call
array full(const shape& extents, operand value, std::optional<dtype> type, device on) {
  const array* const given = array_in(value);
  return constant("full", extents, value,
                  type.value_or(given != nullptr ? given->dtype() : natural_type(scalar_in(value))), on);
}

array full_like(const array& model, operand value, std::optional<dtype> type, const std::optional<shape>& extents,
                std::optional<device> on) {
  const recording lock;
  const ir::layout* const layout = state_of("full_like", model).view.layout;
  const bool has_its_axes = !extents || std::ssize(*extents) == layout->rank();
  return constant("full_like", extents ? checked_shape("full_like", *extents) : layout->dense, value,
                  type.value_or(model.dtype()), on.value_or(model.device()),
                  has_its_axes ? axis_order::of_model(layout) : axis_order{});
}
// NOLINTEND(performance-unnecessary-value-param)

array zeros(const shape& extents, dtype type, device on) { return constant("zeros", extents, 0, type, on); }
array ones(const shape& extents, dtype type, device on) { return constant("ones", extents, 1, type, on); }
array empty(const shape& extents, dtype type, device on) { return constant("empty", extents, 0, type, on); }

array zeros_like(const array& model, std::optional<dtype> type) { return full_like(model, 0, type); }
array ones_like(const array& model, std::optional<dtype> type) { return full_like(model, 1, type); }
array empty_like(const array& model, std::optional<dtype> type) { return full_like(model, 0, type); }

array arange(scalar stop, std::optional<dtype> type, device on) {
  const recording lock;
  return counting("arange", length_of(0, stop, 1), type.value_or(is_integral(stop) ? int64 : float64), on);
}

array arange(scalar start, scalar stop, std::optional<dtype> type, device on) {
  return arange(start, stop, 1, type, on);
}

array arange(scalar start, scalar stop, scalar step, std::optional<dtype> type, device on) {
  const recording lock;
  const std::int64_t length = length_of(start, stop, step);
  if (!type) type = is_integral(start) && is_integral(stop) && is_integral(step) ? int64 : float64;
  if (type == bool_) fail<type_error>("arange", "it is not defined for bool; compare the numbers instead");
  const dtype part = ir::part_type(*type);
  const ir::word first = words_of("arange", start, part)[0];
  ir::word second = first;
  if (length >= 2) {
    const bool is_exact = is_integral(start) && is_integral(step) && ir::is_integer(part);
    second = is_exact ? ir::word_as(part, integer_of(start) + integer_of(step))
                      : words_of("arange", real_of(start) + real_of(step), part)[0];
  }
  array result = ir::with_type(part, [&]<class T>(T) {
    return progression(counting("arange", length, part, on), ir::from_word<T>(first), ir::from_word<T>(second));
  });
  return as_type(std::move(result), *type);
}

array linspace(double start, double stop, detail::whole_number count, dtype type, bool endpoint, device on) {
  const recording lock;
  const array numbers = counting("linspace", count.value, float64, on);
  const auto intervals = static_cast<double>(count.value - (endpoint ? 1 : 0));
  const double extent = stop - start, step = intervals > 0 ? extent / intervals : extent;
  // A step can underflow where its multiples do not.
  array result = (step == 0 && intervals > 0 ? numbers / intervals * extent : numbers * step) + start;
  if (endpoint && intervals > 0) result = where(numbers == intervals, stop, std::move(result));
  if (ir::is_integer(type)) result = floor(std::move(result));
  return as_type(std::move(result), type);
}

array copy(array a) { return copy(std::move(a), storage_order::c); }

array copy(array a, storage_order order) {
  if (auto lazy = order == storage_order::fortran ? std::nullopt : convert_lazily(a, a.dtype()))
    return *std::move(lazy);
  const recording lock;
  const array given = std::move(a);
  array_state& state = state_of("copy", given);
  axis_order wanted;
  if (order == storage_order::keep) wanted = axis_order::of_model(state.view.layout);
  if (order == storage_order::fortran) wanted = axis_order::fortran(state.view.layout->rank());
  return converted("copy", state, state.type, wanted);
}

array astype(array a, dtype type) {
  if (auto lazy = convert_lazily(a, type)) return *std::move(lazy);
  const recording lock;
  const array given = std::move(a);
  array_state& state = state_of("astype", given);
  return converted("astype", state, type, axis_order::of_model(state.view.layout));
}

}  // namespace lockstep
