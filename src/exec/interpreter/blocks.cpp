#include "exec/interpreter/blocks.hpp"

#include <lockstep/detail/number.hpp>
#include <lockstep/error.hpp>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <functional>
#include <type_traits>
#include <utility>

namespace lockstep::interpreter {
namespace {

using ir::prim;
using mask = std::uint8_t;

struct operation {
  std::byte* out;
  std::array<const std::byte*, 4> in;
  int count;

  template <class T>
  [[nodiscard]] const T* operand(int k) const {
    return reinterpret_cast<const T*>(in[k]);
  }

  template <class Out, class... In, class F>
  void map(F f) const {
    [&]<std::size_t... k>(std::index_sequence<k...>) {
      Out* const results = reinterpret_cast<Out*>(out);
      const operation here = *this;  // lets the compiler see that the stores leave the pointers alone
      for (int i = 0; i < here.count; ++i) results[i] = static_cast<Out>(f(here.operand<In>(k)[i]...));
    }(std::index_sequence_for<In...>{});
  }
};

[[noreturn]] void unknown() { throw internal_error("interpreter: an instruction that it cannot run"); }

template <class T>
LOCKSTEP_WIDE_VECTORS void run_float(prim code, const operation& on) {
  switch (code) {
    case prim::add: return on.map<T, T, T>(std::plus{});
    case prim::subtract: return on.map<T, T, T>(std::minus{});
    case prim::multiply: return on.map<T, T, T>(std::multiplies{});
    case prim::divide: return on.map<T, T, T>(std::divides{});
    case prim::remainder: return on.map<T, T, T>([](T a, T b) { return std::fmod(a, b); });
    case prim::negate: return on.map<T, T>(std::negate{});
    case prim::abs: return on.map<T, T>([](T a) { return std::abs(a); });
    case prim::sqrt: return on.map<T, T>([](T a) { return std::sqrt(a); });
    case prim::fma: return on.map<T, T, T, T>([](T a, T b, T c) { return std::fma(a, b, c); });
    case prim::floor: return on.map<T, T>([](T a) { return std::floor(a); });
    case prim::ceil: return on.map<T, T>([](T a) { return std::ceil(a); });
    case prim::trunc: return on.map<T, T>([](T a) { return std::trunc(a); });
    case prim::rint: return on.map<T, T>([](T a) { return std::rint(a); });
    default: unknown();
  }
}

template <class T>
LOCKSTEP_WIDE_VECTORS void run_integer(prim code, const operation& on) {
  using wide = std::conditional_t<sizeof(T) == 8, detail::math::u64, detail::math::u32>;  // wraps, and is not promoted
  constexpr wide widest_shift = 8 * sizeof(T) - 1;
  switch (code) {
    case prim::add: return on.map<T, T, T>(std::plus<wide>{});
    case prim::subtract: return on.map<T, T, T>(std::minus<wide>{});
    case prim::multiply: return on.map<T, T, T>(std::multiplies<wide>{});
    case prim::divide: return on.map<T, T, T>(std::divides{});
    case prim::negate: return on.map<T, T>(std::negate<wide>{});
    case prim::bit_and: return on.map<T, T, T>(std::bit_and{});
    case prim::bit_or: return on.map<T, T, T>(std::bit_or{});
    case prim::bit_xor: return on.map<T, T, T>(std::bit_xor{});
    case prim::bit_not: return on.map<T, T>(std::bit_not{});
    case prim::shift_left: return on.map<T, T, T>([](wide a, wide n) { return a << (n & widest_shift); });
    case prim::shift_right: return on.map<T, T, T>([](T a, wide n) { return a >> (n & widest_shift); });
    case prim::multiply_high: return on.map<T, T, T>([](wide a, wide b) { return detail::math::mul_high(a, b); });
    default: unknown();
  }
}

template <class To, class From>
To convert(From a) {
  if constexpr (std::is_floating_point_v<From> && std::is_integral_v<To>) {
    // The IR leaves the result open for a float that does not fit, but C++ would leave everything open.
    using limits = std::numeric_limits<To>;
    if (!(a >= static_cast<From>(limits::min()) && a < 2 * static_cast<From>((limits::max() >> 1) + 1))) return 0;
  }
  return static_cast<To>(a);
}

/// Comparisons and selections.
template <class T>
LOCKSTEP_WIDE_VECTORS void run_on_masks(prim code, const operation& on) {
  switch (code) {
    case prim::equal: return on.map<mask, T, T>(std::equal_to{});
    case prim::not_equal: return on.map<mask, T, T>(std::not_equal_to{});
    case prim::less: return on.map<mask, T, T>(std::less{});
    case prim::less_equal: return on.map<mask, T, T>(std::less_equal{});
    default: return on.map<T, mask, T, T>([](mask m, T a, T b) { return m != 0 ? a : b; });
  }
}

/// `T` is the type of the last operand.
template <class T>
void run_typed(const ir::instruction& each, const operation& on) {
  switch (each.code) {
    case prim::equal:
    case prim::not_equal:
    case prim::less:
    case prim::less_equal:
    case prim::select: return run_on_masks<T>(each.code, on);
    case prim::convert:
      return ir::with_type(each.type, [&]<class To>(To) { on.map<To, T>([](T a) { return convert<To>(a); }); });
    default:
      if (each.code == prim::bit_not && each.type == bool_) return on.map<mask, mask>(std::logical_not{});
      if constexpr (std::is_floating_point_v<T>)
        run_float<T>(each.code, on);
      else
        run_integer<T>(each.code, on);
  }
}

void run_rarely(const ir::instruction& each, const operation& on) {
  const mask* const taken = on.operand<mask>(0);
  ir::with_type(each.type, [&]<class T>(T) {
    if (std::all_of(taken, taken + on.count, std::logical_not{})) {
      std::memcpy(on.out, on.in[1], on.count * sizeof(T));
      return;
    }
    block_evaluator inner;
    const std::byte* const rare = inner.run(each.callee->body, std::span{on.in}.subspan(2), on.count)[0];
    run_typed<T>({.code = prim::select}, {on.out, {on.in[0], rare, on.in[1]}, on.count});
  });
}

}  // namespace

std::span<const std::byte* const> block_evaluator::run(const ir::program& code,
                                                       std::span<const std::byte* const> parameters, int count,
                                                       std::byte* destination) {
  if (registers_.size() < code.code.size()) {
    registers_ = std::vector<block>(code.code.size());
    values_.resize(code.code.size());
  }
  for (std::size_t id = 0; id < code.code.size(); ++id) {
    const ir::instruction& each = code.code[id];
    if (each.code == prim::parameter) {
      values_[id] = parameters[each.immediate];
      continue;
    }
    const bool is_result = destination != nullptr && id + 1 == code.code.size() && std::cmp_equal(code.results[0], id);
    operation on{is_result ? destination : registers_[id].bytes, {}, count};
    dtype last_type = each.type;
    for (int k = 0; k < 4 && each.in[k] >= 0; ++k) {
      on.in[k] = values_[each.in[k]];
      last_type = code.code[each.in[k]].type;
    }
    values_[id] = on.out;
    switch (each.code) {
      case prim::bit_cast: std::memmove(on.out, on.in[0], count * itemsize(each.type)); break;
      case prim::call: each.callee->plain(on.out, on.in[0], on.in[1], count); break;
      case prim::rarely: run_rarely(each, on); break;
      case prim::constant:
        ir::with_type(each.type, [&]<class T>(T) {
          std::fill_n(reinterpret_cast<T*>(on.out), count, ir::from_word<T>(each.immediate));
        });
        break;
      default: ir::with_type(last_type, [&]<class T>(T) { run_typed<T>(each, on); });
    }
  }
  results_.clear();
  for (const std::int32_t id : code.results) results_.push_back(values_[id]);
  if (destination != nullptr && results_[0] != destination)
    std::memcpy(destination, results_[0], count * itemsize(code.code[code.results[0]].type));
  return results_;
}

}  // namespace lockstep::interpreter
