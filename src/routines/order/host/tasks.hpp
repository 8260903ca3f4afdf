// Sharing a routine's work among the pool's threads, and choosing its instance for a type.
#pragma once

#include <lockstep/error.hpp>

#include "routines/order/backends.hpp"

#include <algorithm>

namespace lockstep::order::host {

/// Elements that repay a task of their own.
inline constexpr i64 task_elements = 1 << 15;

/// Into how many parts to cut that many elements: at most one for each thread.
[[nodiscard]] inline i64 parts_for(const routines::call_site& site, i64 elements) {
  return std::clamp<i64>(elements / task_elements, 1, site.device.target().workers);
}

[[nodiscard]] inline i64 start_of(i64 part, i64 parts, i64 count) {
  return part * (count / parts) + std::min(part, count % parts);
}

/// Queues `work(job, first, last)` for ranges that cover `count` items, of `elements` each.
template <class Job>
void run_ranges(runtime::stream& stream, i64 count, i64 elements, const Job& job, void (*work)(const Job&, i64, i64)) {
  const i64 parts = std::clamp<i64>(count * elements / task_elements, 1, std::min<i64>(count, 256));
  stream.run_tasks(parts, [=](i64 part) { work(job, start_of(part, parts, count), start_of(part + 1, parts, count)); });
}

/// Returns `visit(T{})`.
template <class Visitor>
auto with_unsigned(std::size_t bytes, Visitor visit) {
  return bytes == 1 ? visit(u8{}) : bytes == 2 ? visit(u16{}) : bytes == 4 ? visit(u32{}) : visit(u64{});
}

template <class Visitor>
auto with_inexact(dtype type, Visitor visit) {
  if (ir::is_float(type)) return type == float32 ? visit(f32{}) : visit(f64{});
  return type == complex64 ? visit(c64{}) : visit(c128{});
}

template <class Visitor>
auto with_signless(dtype type, Visitor visit) {
  return ir::is_inexact(type) ? with_inexact(type, visit) : with_unsigned(itemsize(type), visit);
}

template <class Visitor>
auto with_element(dtype type, Visitor visit) {
  if (!ir::is_signed(type)) return with_signless(type, visit);
  return type == int8 ? visit(i8{}) : type == int16 ? visit(i16{}) : type == int32 ? visit(i32{}) : visit(i64{});
}

/// Returns `visit(Rule{}, T{})`, for any combiner but `assign`.
template <class Visitor>
auto with_rule(combiner how, dtype type, Visitor visit) {
  const auto by = [&](auto rule) { return [&visit, rule](auto element) { return visit(rule, element); }; };
  switch (how) {
    case combiner::add: return with_signless(type, by(add_rule{}));
    case combiner::multiply: return with_signless(type, by(multiply_rule{}));
    case combiner::minimum: return with_element(type, by(minimum_rule{}));
    case combiner::maximum: return with_element(type, by(maximum_rule{}));
    case combiner::bitwise_and: return with_unsigned(itemsize(type), by(bitwise_and_rule{}));
    case combiner::bitwise_or: return with_unsigned(itemsize(type), by(bitwise_or_rule{}));
    case combiner::bitwise_xor: return with_unsigned(itemsize(type), by(bitwise_xor_rule{}));
    default: throw internal_error("an assignment has no rule");
  }
}

}  // namespace lockstep::order::host
