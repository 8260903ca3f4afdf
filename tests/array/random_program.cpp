#include "array/random_program.hpp"
#include "array/chooser.hpp"

#include <algorithm>
#include <complex>
#include <limits>
#include <numeric>

namespace lockstep::testing {
namespace {

using extents = std::vector<std::int64_t>;

extents extents_of(const array& a) {
  const shape all = a.shape();
  return {all.begin(), all.end()};
}

std::int64_t size_of(const extents& of) {
  return std::accumulate(of.begin(), of.end(), std::int64_t{1}, std::multiplies{});
}

bool broadcasts(const extents& from, const extents& to) {
  return from.size() <= to.size() &&
         std::equal(from.rbegin(), from.rend(), to.rbegin(), [](auto a, auto b) { return a == b || a == 1; });
}

/// Choices never depend on values, so every device runs the same program. A loop's body makes the same choices on
/// each iteration, and keeps each variable's dtype and shape.
class program : chooser {
public:
  explicit program(std::uint64_t seed) : chooser(seed), numbers_(random::default_rng(seed)) {}

  std::vector<array> run() && {
    const std::vector<extents> grids{{1},      {7},      {100},     {1031},    {40000},     {3, 5},      {17, 64},
                                     {65, 33}, {700, 3}, {2, 4099}, {5, 6, 7}, {33, 2, 35}, {3, 1, 4, 9}};
    grid_ = pick(grids);
    main_type_ = chance(2) ? pick<dtype>({float32, float64}) : any_type();
    for (int count = 2 + below(4); count > 0; --count)
      variables_.push_back(input(some_shape(), chance(4) ? any_type() : main_type_));
    for (int count = 2 + below(5); count > 0; --count) statement();
    for (const array& each : variables_)
      if (!chance(5)) results_.push_back(each);
    return std::move(results_);
  }

private:
  dtype any_type() { return static_cast<dtype>(below(static_cast<int>(complex128) + 1)); }
  array& variable() { return variables_[below(variables_.size())]; }

  extents some_shape() {
    extents made = grid_;
    if (!chance(3)) return made;
    if (chance(3)) made.erase(made.begin());
    for (std::int64_t& extent : made)
      extent = pick<std::int64_t>({extent, extent, extent + 2, 2 * extent, 1, chance(8) ? 0 : 1});
    return made;
  }

  array input(const extents& of, dtype type) {
    using limits = std::numeric_limits<double>;
    const std::vector<double> special{0.0,
                                      -0.0,
                                      1,
                                      -1,
                                      0.5,
                                      127,
                                      -128,
                                      255,
                                      65536,
                                      2147483648.0,
                                      -2147483648.0,
                                      1e19,
                                      -1e19,
                                      3e38,
                                      1e-41,
                                      1e300,
                                      limits::denorm_min(),
                                      limits::infinity(),
                                      -limits::infinity(),
                                      limits::quiet_NaN()};
    const int rarity = pick<int>({3, 50, 1 << 30});
    const double scale = type < float32 ? pick<double>({4, 300, 1e10}) : 3;
    const auto number = [&] { return chance(rarity) ? pick(special) : (below(1 << 30) / double{1 << 29} - 1) * scale; };
    const auto upload = [&]<class T>(T) {
      std::vector<T> values(size_of(of));
      for (T& each : values) {
        if constexpr (std::is_integral_v<T>) {
          const double wanted = number();
          each = static_cast<T>(std::abs(wanted) < 1e18 ? static_cast<std::int64_t>(wanted)
                                : wanted < 0            ? INT64_MIN
                                                        : INT64_MAX);
        } else {
          each = T{number(), number()};
        }
      }
      // The reference device converts, so that every device starts from memory without a compile.
      const array made = asarray(values, of, device{"reference"});
      return to_device(astype(type == bool_ ? made > 0 : made, type), default_device());
    };
    return type < float32 ? upload(std::int64_t{}) : upload(std::complex<double>{});
  }

  slice some_slice(std::int64_t extent, std::int64_t length) {
    const std::int64_t step = 2 * length <= extent && chance(2) ? 2 : 1,
                       span = std::max<std::int64_t>((length - 1) * step + 1, 0);
    const std::int64_t first = below(extent - span + 1);
    if (length == 0 || !chance(5)) return {first, first + span, step};
    return {first + span - 1, first == 0 ? slice::bound{} : first - 1, -step};
  }

  /// Slices each axis of `a`, which is at least as large.
  array part_of(const array& a, const extents& wanted) {
    std::vector<slice> parts;
    for (std::size_t k = 0; k < wanted.size(); ++k)
      parts.push_back(some_slice(a.shape(static_cast<int>(k)), wanted[k]));
    parts.resize(4);
    return a.ndim() == 0   ? a(ellipsis)
           : a.ndim() == 1 ? a(parts[0])
           : a.ndim() == 2 ? a(parts[0], parts[1])
           : a.ndim() == 3 ? a(parts[0], parts[1], parts[2])
                           : a(parts[0], parts[1], parts[2], parts[3]);
  }

  /// A view of `a` that broadcasts to the shape.
  array fit(array a, const extents& wanted) {
    if (broadcasts(extents_of(a), wanted) && (elementwise_ || !chance(6))) return a;
    if (a.size() == 0) return sum(a);
    if (chance(4)) a = transpose(a);
    const extents has = extents_of(a);
    if (has.size() == wanted.size() && std::ranges::equal(has, wanted, std::greater_equal{})) return part_of(a, wanted);
    if (a.size() >= size_of(wanted)) return reshape(ravel(a)(some_slice(a.size(), size_of(wanted))), wanted);
    return ravel(a)(below(a.size()));
  }

  array leaf(const extents& of) {
    if (!states_.empty() && !chance(4)) return fit(pick(states_), of);
    if (chance(12)) {
      const dtype type = main_type_ == float32 ? float32 : float64;
      return chance(2) ? numbers_.random(of, type) : numbers_.standard_normal(of, type);
    }
    if (chance(16))
      return of.empty() ? full({}, 2, main_type_) : arange(of.back(), main_type_ == bool_ ? int8 : main_type_);
    array chosen = variable();
    for (int tries = 0; tries < 3 && elementwise_ && !broadcasts(extents_of(chosen), of); ++tries) chosen = variable();
    return fit(chosen, of);
  }

  scalar number(const array& beside) {
    const int changing = chance(3) ? iteration_ : 0;
    if (beside.dtype() < float32 && !chance(8)) return 1 + (below(7) + changing) % 9;
    if (beside.dtype() >= complex64 && chance(3)) return std::complex{0.5, 0.01 * changing - 0.25};
    return pick<double>({0.5, -0.3, 0.9, 2, 1e-3}) + 0.001 * changing;
  }

  array unary(const array& a) {
    using function = array (*)(array);
    if (chance(5)) return astype(a, chance(2) ? main_type_ : any_type());
    if (chance(3))
      return pick<function>({exp,  exp2, expm1, log,  log2, log10, log1p, sin,   cos, tan,  asin,
                             acos, atan, sinh,  cosh, tanh, asinh, acosh, atanh, erf, erfc, cbrt})(a);
    const int choice = below(12);
    if (choice < 3) return choice == 0 ? -a : choice == 1 ? ~a : !a;
    return pick<function>(
        {abs, sign, square, sqrt, floor, ceil, trunc, rint, real, imag, conj, isnan, isinf, isfinite, signbit})(a);
  }

  /// Integers have no negative powers.
  static array defined_power(operand base, operand exponent) {
    const dtype type = maximum(base, exponent).dtype();
    return type >= float32 ? pow(base, exponent) : pow(base, maximum(exponent, false));
  }

  template <class A, class B>
  array binary(const A& a, const B& b) {
    using function = array (*)(operand, operand);
    if (!chance(3)) return chance(2) ? a + b : chance(2) ? a * b : a - b;
    switch (below(20)) {
      case 0: return a / b;
      case 1: return a % b;
      case 2: return a & b;
      case 3: return a | b;
      case 4: return a ^ b;
      case 5: return a << b;
      case 6: return a >> b;
      case 7: return a == b;
      case 8: return a != b;
      case 9: return a < b;
      case 10: return a >= b;
      default:
        return pick<function>({defined_power, floor_divide, fmod, minimum, maximum, atan2, hypot, copysign, logical_xor,
                               make_complex})(a, b);
    }
  }

  array reduced(const array& a, bool keep) {
    std::vector<int> over;
    for (int axis = 0; axis < a.ndim(); ++axis)
      if (!chance(3)) over.push_back(axis);
    using function = array (*)(array, const axes&, bool);
    if (chance(10)) return chance(2) ? all(a, over, keep) : var(a, over, keep);
    if (a.size() == 0 || chance(3)) return sum(a, over, keep);
    return pick<function>({prod, min, max, argmin, argmax, mean, any})(a, over, keep);
  }

  /// Indices into an axis of this extent, in the shape of `seed`. Half of them count from the end.
  static array indices_from(const array& seed, std::int64_t extent) {
    return astype(real(seed) * 3.5, int32) % (2 * extent) - extent;
  }

  array gathered(const array& seed) {
    array table = variable();
    if (table.size() == 0 || table.ndim() == 0) return seed;
    while (table.ndim() > 2 || (table.ndim() == 2 && chance(2))) table = chance(2) ? ravel(table) : table[0];
    const array rows = indices_from(seed, table.shape(0));
    return table.ndim() == 1 ? table[rows] : table(rows, indices_from(seed + 1, table.shape(1)));
  }

  void scatter() {
    const array whole = variable();
    if (whole.size() == 0 || whole.ndim() == 0) return;
    extents picked = extents_of(whole);
    const int axis = below(picked.size());
    const std::int64_t extent = std::exchange(picked[axis], pick<std::int64_t>({1, 3, 40}));
    const array indices = indices_from(broadcast_to(expression({picked[axis]}, 1), picked[axis]), extent);
    std::vector<subscript> subscripts(axis, all);
    subscripts.emplace_back(indices);
    const array values = chance(3) ? get_item(whole, subscripts) : astype(expression(picked, 1), whole.dtype());
    update_at(pick<combiner>({combiner::assign, combiner::add, combiner::maximum}), whole, subscripts, values);
  }

  /// Of a shape that broadcasts to `of`.
  array expression(const extents& of, int depth) {
    if (depth == 0) return leaf(of);
    array a = expression(of, depth - 1);
    const int choice = below(14);
    try {
      if (choice < 2) return unary(a);
      if (choice < 5) return chance(4) ? binary(number(a), a) : binary(a, number(a));
      if (choice == 5 && !elementwise_) return chance(2) ? reduced(a, true) : fit(a, of);
      if (choice == 13 && !chance(3)) return gathered(a);
      const array b = expression(of, below(depth));
      if (choice == 6) return where(a > b, a, expression(of, 0));
      return choice == 7 && chance(2) ? fma(a, b, number(a)) : binary(a, b);
    } catch (const type_error&) {
      return a;
    }
  }

  /// A next value for `model`.
  array successor(const array& model) {
    array value = expression(extents_of(model), 1 + below(3));
    if (value.dtype() != model.dtype()) value = astype(std::move(value), model.dtype());
    if (model.dtype() >= float32 && !chance(3))
      return 0.5 * model + 0.25 * std::move(value);  // keeps a loop's values alive
    return value.shape() == model.shape() && value.size() != 1 ? copy(std::move(value))
                                                               : copy(broadcast_to(value, model.shape()));
  }

  void write() {
    const array whole = variable();
    extents part = extents_of(whole);
    for (std::int64_t& extent : part)
      if (chance(2))
        extent = std::min(extent, pick<std::int64_t>({1, extent / 2, std::max<std::int64_t>(extent - 2, 1)}));
    const array target = elementwise_ && !chance(4) ? whole : part_of(whole, part);
    if (chance(6)) {
      target(ellipsis) = 1 + iteration_ % 5;
    } else if (chance(2)) {
      target(ellipsis) = astype(expression(extents_of(target), below(3)), whole.dtype());
    } else {
      target += astype(expression(extents_of(target), below(3)), whole.dtype());
    }
  }

  /// What may stand in a loop.
  void update() {
    const int choice = below(12);
    array &a = variable(), &b = variable();
    if (choice == 6 && !elementwise_) {
      scatter();
    } else if (choice < 3) {
      write();
    } else if (choice == 3 && a.dtype() == b.dtype() && a.shape() == b.shape()) {
      std::swap(a, b);
    } else if (choice == 4 && nesting_ < 2) {
      loop();
    } else if (choice == 5 && nesting_ < 2 && chance(2)) {
      explicit_loop(a, b);
    } else {
      a = successor(a);
    }
  }

  void loop() {
    const int iterations = nesting_ > 0 ? 2 + below(7) : pick<int>({3, 5, 9, 20, 45, size_of(grid_) < 5000 ? 130 : 30});
    const int statements = 1 + below(4), keep_every = pick<int>({0, 0, 0, 1, 7}),
              read_every = pick<int>({0, 0, 0, 0, 19});
    const int watched = below(variables_.size());
    const bool traced = variables_[watched].size() > 20 && chance(2);
    const auto seen = [&]() -> array {
      return traced ? ravel(variables_[watched])(slice{5, 9, 2}) : variables_[watched];
    };
    extents rows = extents_of(seen());
    rows.insert(rows.begin(), iterations);
    const array history = chance(4) && rows.size() <= 4 ? zeros(rows, variables_[watched].dtype()) : zeros(0);
    const bool was_elementwise = std::exchange(elementwise_, elementwise_ || !chance(3));
    const int outer_iteration = iteration_;
    const std::mt19937_64 start = choices_;
    ++nesting_;
    for (int iteration = 0; iteration < iterations; ++iteration) {
      choices_ = start;
      iteration_ = outer_iteration + iteration;
      for (int k = 0; k < statements; ++k) update();
      if (history.size() > 0) history(iteration) = seen();
      if (nesting_ == 1 && keep_every > 0 && iteration % keep_every == 0) results_.push_back(copy(variables_[watched]));
      if (nesting_ == 1 && read_every > 0 && iteration % read_every == 0)
        results_.push_back(eval(sum(variables_[watched])));
    }
    --nesting_;
    iteration_ = outer_iteration;
    elementwise_ = was_elementwise;
    if (nesting_ == 0) results_.push_back(history);
  }

  /// `repeat` or `while_loop` over two variables.
  void explicit_loop(array& a, array& b) {
    const bool conditional = elementwise_only_ || chance(2);
    const bool was_elementwise = std::exchange(elementwise_, elementwise_ || conditional || chance(2));
    const bool was_only = std::exchange(elementwise_only_, conditional);
    const std::vector<array> outer_states = states_;
    const auto body = [&](std::vector<array> state) {
      states_ = state;
      if (nesting_ < 2 && chance(5)) explicit_loop(state[0], state[1]);
      for (std::size_t k = 0; k < 2; ++k) {
        state[k] = successor(state[k]);
        if (chance(2)) states_[k] = state[k];
      }
      if (conditional) state[2] = state[2] - 1;
      return state;
    };
    ++nesting_;
    const array second = copy(broadcast_to(fit(b, extents_of(a)), a.shape()));
    const std::vector<array> results =
        conditional ? while_loop([](const std::vector<array>& state) { return (state[2] > 0) & (state[0] != 3); }, body,
                                 std::vector{a, second, astype(abs(second) * 2, int8) % 11})
                    : repeat(pick<int>({0, 1, 2, 6, nesting_ == 1 ? 40 : 3}), body, std::vector{a, second});
    --nesting_;
    states_ = outer_states;
    elementwise_ = was_elementwise;
    elementwise_only_ = was_only;
    a = results[0];
    // `fit` makes a sum of an empty array, which may have another dtype.
    if (b.shape() == a.shape() && b.dtype() == results[1].dtype() && &a != &b) b = results[1];
  }

  void statement() {
    const int choice = below(12);
    if (choice < 3) return loop();
    if (choice == 3) return explicit_loop(variable(), variable());
    if (choice == 4) return variables_.push_back(copy(expression(some_shape(), 1 + below(4))));
    if (choice == 5) return variables_.push_back(reduced(expression(some_shape(), below(3)), chance(2)));
    if (choice == 6) return variables_.push_back(fit(variable(), some_shape()));  // often a second view of a storage
    if (choice == 7) return results_.push_back(eval(reduced(variable(), false)));
    update();
  }

  random::generator numbers_;
  extents grid_;
  dtype main_type_ = float32;
  std::vector<array> variables_, results_;
  std::vector<array> states_;  ///< of the innermost explicit loop
  int iteration_ = 0, nesting_ = 0;
  bool elementwise_ = false;       ///< whether to favour a loop that fits one kernel
  bool elementwise_only_ = false;  ///< inside a `while_loop`
};

}  // namespace

std::vector<array> run_random_program(std::uint64_t seed) { return program{seed}.run(); }

}  // namespace lockstep::testing
