#include "trace/promotion.hpp"

#include "trace/checks.hpp"

#include <algorithm>
#include <cmath>

namespace lockstep::arrays {
namespace {

using ir::kind;

/// Signed and unsigned are one kind to a number.
kind weak_kind(kind of) { return of == kind::unsigned_integer ? kind::signed_integer : of; }

bool is_negative(const scalar& integer) {
  const auto& parts = detail::access::state(integer);
  return ir::is_signed(parts.type) && static_cast<std::int64_t>(parts.integer) < 0;
}

}  // namespace

dtype natural_type(const scalar& number) {
  const dtype type = detail::access::state(number).type;
  return !ir::is_integer(type) ? type : beyond(number, int64) == 0 ? int64 : uint64;
}

dtype result_type(const char* call, std::span<const operand* const> operands) {
  std::optional<dtype> strong;
  kind weak = kind::boolean;
  for (const operand* const each : operands) {
    if (const array* const held = array_in(*each)) {
      const dtype type = sizeless_state_of(call, *held).type;
      strong = strong && *strong != type ? promote_types(*strong, type) : type;
    } else {
      weak = std::ranges::max(weak, weak_kind(kind_of(scalar_in(*each))), {}, ir::promotion_order);
    }
  }
  if (!strong) {
    dtype common = bool_;
    for (const operand* const each : operands)
      if (weak_kind(kind_of(scalar_in(*each))) == weak) common = promote_types(common, natural_type(scalar_in(*each)));
    return common;
  }
  if (ir::promotion_order(weak) <= ir::promotion_order(weak_kind(ir::kind_of(*strong)))) return *strong;
  if (weak == kind::complex) return *strong == float32 ? complex64 : complex128;
  return weak == kind::floating ? float64 : int64;
}

dtype computing_type(const char* call, ir::op code, dtype common) {
  const ir::op_info& row = ir::info(code);
  dtype type = common;
  if (row.promotion == ir::computes_in::number && type == bool_) type = int8;
  if (row.promotion == ir::computes_in::inexact) type = promote_types(type, float32);
  if (row.promotion == ir::computes_in::quotient && !ir::is_inexact(type)) type = float64;
  if ((row.accepts & ir::kind_bit(ir::kind_of(type))) != 0) return type;
  fail<type_error>(call, "it is not defined for {}; {}", to_string(common),
                   type == bool_          ? "use ^ or ! for booleans, or convert with ls::astype"
                   : ir::is_complex(type) ? "apply it to ls::real, ls::imag or ls::abs of the array"
                                          : "convert to an integer type with ls::astype");
}

int beyond(const scalar& integer, dtype type) {
  const std::uint64_t bits = detail::access::state(integer).integer;
  if (is_negative(integer)) return static_cast<std::int64_t>(bits) < ir::lowest(type) ? -1 : 0;
  return bits > ir::highest(type) ? 1 : 0;
}

std::array<ir::word, 2> words_of(const char* call, const scalar& number, dtype type) {
  const auto& parts = detail::access::state(number);
  const dtype part = ir::part_type(type);
  if (type == bool_) return {parts.real != 0 || parts.imag != 0};
  if (ir::is_complex(parts.type) && !ir::is_complex(type))
    fail<type_error>(call, "a complex number cannot become {}; take its real part", to_string(type));
  if (ir::is_inexact(type)) return {ir::word_as(part, parts.real), ir::word_as(part, parts.imag)};

  const bool is_real = ir::is_float(parts.type);
  const double whole = std::trunc(parts.real);
  const bool fits = is_real ? whole >= static_cast<double>(ir::lowest(type)) &&
                                  whole < std::ldexp(1.0, ir::bits_of(type) - (ir::is_signed(type) ? 1 : 0))
                            : beyond(number, type) == 0;
  if (!fits) {
    const std::string text = is_real               ? fmt::format("{}", parts.real)
                             : is_negative(number) ? std::to_string(static_cast<std::int64_t>(parts.integer))
                                                   : std::to_string(parts.integer);
    fail<overflow_error>(call, "{} does not fit {}; use a wider type", text, to_string(type));
  }
  return {is_real ? ir::word_as(type, whole) : ir::word_as(type, parts.integer)};
}

}  // namespace lockstep::arrays
