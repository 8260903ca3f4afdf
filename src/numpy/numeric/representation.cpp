// Functions of the bits that stand for a number.
#include <lockstep/array/joining.hpp>

#include "numpy/numeric/common.hpp"
#include "trace/axis_order.hpp"
#include "trace/recorder.hpp"

#include <cmath>

namespace lockstep {
namespace {

using namespace arrays;

/// Between float or integer types of one size.
array same_bits(const array& a, dtype type) {
  if (!ir::is_float(type) && !ir::is_float(a.dtype())) return astype(a, type);
  const recording lock;
  array_state& state = state_of("reinterpret", a);
  term source = term::of(state);
  return record_in_order("reinterpret", *state.device,
                         {.code = ir::op::reinterpret, .type = type, .shape = state.shape()}, {&source, 1},
                         axis_order::of_operand(state.view.layout));
}

struct float_format {
  explicit float_format(const array& of)
      : type(of.dtype()),
        word(ir::signed_type(ir::bytes_of(type))),
        fraction_bits(type == float32 ? 23 : 52),
        bias(type == float32 ? 127 : 1023) {}

  [[nodiscard]] array power_of_two(array exponent) const {
    return same_bits((std::move(exponent) + bias) << fraction_bits, type);
  }

  dtype type, word;
  int fraction_bits, bias;
};

/// The last two axes as one.
array join_last_axes(array a) {
  std::vector<std::int64_t> extents = extents_of(a);
  extents[extents.size() - 2] *= extents.back();
  extents.pop_back();
  return reshape(std::move(a), extents);
}

/// Each element as `count` fields of `width` bits, the lowest first, along the last axis.
array split_fields(const array& a, int count, int width) {
  const array places = arange(count, a.dtype(), a.device());
  return join_last_axes(a(ellipsis, newaxis) >> places * width);
}

array join_fields(const array& a, int count, int width, dtype type) {
  array joined = zeros({}, type, a.device());
  for (int k = 0; k < count; ++k)
    joined = std::move(joined) | astype(a(ellipsis, slice{k, end, count}), type) << k * width;
  return joined;
}

}  // namespace

array nextafter(operand from, operand towards) {
  const auto [x, y] = promoted("nextafter", of_floats, from, towards);
  const float_format format{x};
  const array size = same_bits(abs(x), format.word);
  array next = same_bits(where((x == 0) | ((y > x) == (x > 0)), size + 1, size - 1), format.type);
  return where(isnan(x), x, where(isnan(y) | (x == y), y, copysign(std::move(next), where(x == 0, y, x))));
}

array spacing(array a) {
  const array x = promoted("spacing", of_floats, std::move(a));
  const array step = same_bits(same_bits(abs(x), float_format{x}.word) + 1, x.dtype()) - abs(x);
  return where(x < 0, -step, step);
}

array ldexp(operand a, operand exponent) {
  const device on = device_of(a, exponent);
  const dtype exponent_type = computing_type("ldexp", of_integers, common_type("ldexp", exponent, exponent));
  array result = as_array(a, computing_type("ldexp", of_floats, common_type("ldexp", a, a)), on);
  const float_format format{result};
  const int highest = format.bias, lowest = 1 - format.bias;
  array left = as_array(exponent, exponent_type, on);
  constexpr int widest = 4096;  // beyond the distance between any two exponents
  if (ir::bytes_of(exponent_type) > 1) left = clip(std::move(left), ir::is_signed(exponent_type) ? -widest : 0, widest);
  left = astype(std::move(left), format.word);
  // A step down stops short of the subnormals unless the result is 0 anyway, so only the last product rounds.
  for (int round = 0; round < 2; ++round) {
    const array step =
        where(left > highest, highest, where(left < lowest, lowest + format.fraction_bits + 1, 0 * left));
    result = std::move(result) * format.power_of_two(step);
    left = std::move(left) - step;
  }
  return std::move(result) * format.power_of_two(clip(std::move(left), lowest, highest));
}

std::pair<array, array> frexp(array a) {
  const array x = promoted("frexp", of_floats, std::move(a));
  const float_format format{x};
  const array tiny = abs(x) < std::ldexp(1.0, 1 - format.bias), usual = isfinite(x) & (x != 0);
  // 2^60 makes any subnormal normal.
  const array bits = same_bits(where(tiny, x * 0x1p60, x), format.word);
  const array exponent = (bits >> format.fraction_bits & (2 * format.bias + 1)) - (format.bias - 1);
  return {where(usual, same_bits(bits - (exponent << format.fraction_bits), format.type), x),
          astype(where(usual, where(tiny, exponent - 60, exponent), 0), int32)};
}

std::pair<array, array> modf(array a) {
  const array x = promoted("modf", of_floats, std::move(a)), whole = trunc(x);
  return {copysign(where(isinf(x), 0, x - whole), x), whole};
}

array bitwise_count(array a) {
  a = promoted("bitwise_count", of_integers, std::move(a));
  const dtype word = ir::unsigned_type(ir::bytes_of(a.dtype()));
  const std::uint64_t every = ir::highest(word);
  // Counts of pairs, then of fours, then of bytes, which one product sums in the highest byte.
  a = astype(abs(std::move(a)), word);
  a = a - (a >> 1 & every / 3);
  a = (a & every / 5) + (a >> 2 & every / 5);
  a = (a + (a >> 4)) & every / 17;
  return astype(std::move(a) * (every / 255) >> (ir::bits_of(word) - 8), uint8);
}

array reinterpret(const array& a, dtype type) {
  if (type == a.dtype()) return a(ellipsis);
  const int given = ir::bytes_of(a.dtype()), wanted = ir::bytes_of(type);
  if (given != wanted && (a.ndim() == 0 || a.shape(-1) * given % wanted != 0))
    fail<value_error>("reinterpret", "shape {} of {} has no last axis whose bytes divide into elements of {}",
                      to_string(a.shape()), to_string(a.dtype()), to_string(type));
  if (a.ndim() == 0) return reshape(reinterpret(atleast_1d(a), type), {});
  if (ir::is_complex(a.dtype())) return read_only(reinterpret(join_last_axes(stack({real(a), imag(a)}, -1)), type));
  if (ir::is_complex(type)) {
    const array parts = reinterpret(a, ir::part_type(type));
    return read_only(make_complex(parts(ellipsis, slice{0, end, 2}), parts(ellipsis, slice{1, end, 2})));
  }
  const dtype word = ir::unsigned_type(wanted);
  array words = same_bits(a, ir::unsigned_type(given));
  if (given > wanted) words = astype(split_fields(words, given / wanted, 8 * wanted), word);
  if (given < wanted) words = join_fields(words, wanted / given, 8 * given, word);
  return read_only(same_bits(words, type));
}

}  // namespace lockstep
