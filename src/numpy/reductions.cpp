#include <lockstep/array/reductions.hpp>

#include "numpy/elementwise.hpp"
#include "numpy/lazy_selection.hpp"
#include "numpy/scaled_product.hpp"
#include "numpy/shapes/tools.hpp"
#include "trace/promotion.hpp"
#include "trace/recorder.hpp"

#include <bit>

namespace lockstep {
namespace {

using namespace arrays;
using ir::op;

/// An array, and the axes to reduce it over.
class reduction {
public:
  reduction(const char* call, array a, const axes& over, bool keep) : call_(call), array_(std::move(a)) {
    const ir::layout* const layout = state().view.layout;
    const std::optional<shape>& listed = detail::access::state(over);
    if (!listed) axes_ = static_cast<std::uint32_t>((std::uint64_t{1} << layout->rank()) - 1);
    for (const std::int64_t axis : listed ? std::span{*listed} : std::span<const std::int64_t>{}) {
      const std::uint32_t bit = 1U << checked_axis(call, axis, layout);
      if ((axes_ & bit) != 0) fail<value_error>(call, "axis {} is named twice", axis);
      axes_ |= bit;
    }
    ir::axis_list kept;
    for (int k = 0; k < layout->rank(); ++k) {
      if (reduces(k)) count_ *= layout->shape[k];
      if (!reduces(k) || keep) kept.push_back({reduces(k) ? 1 : layout->shape[k], 0});
    }
    result_ = ir::dense_layout(kept);
  }

  [[nodiscard]] dtype type() const { return state().type; }
  /// The elements that go into each result.
  [[nodiscard]] std::int64_t count() const { return count_; }

  /// `identity` is the result for no elements, if there is one.
  array run(op code, dtype in, std::optional<int> identity = {}) {
    runtime::device& on = *state().device;
    if (count_ == 0 && !identity)
      fail<value_error>(call_, "an array of shape {} has no elements to choose from", to_string(array_.shape()));
    if (count_ == 0) return filled(call_, on, *identity, in, result_);
    if (in != type()) array_ = converted(call_, state(), in, axis_order::of_operand(state().view.layout));
    if (code != op::argmin && code != op::argmax) return recorded(code, in, std::array{term::of(state())});
    const term positions = term::offsets(positions_among_terms());
    const array position = recorded(code, positions.type, std::array{term::of(state()), positions});
    return converted(call_, state_of(call_, position), int64);
  }

  array run(op code) { return run(code, type()); }

  array product() {
    if (!ir::is_inexact(type()) || count_ == 0) return run(op::prod, total_type(), 1);
    // Each factor adds at most 1 to the scale. A scale as narrow as the floats keeps a CPU's vectors long.
    const dtype scale = ir::part_type(type()) == float32 && count_ < INT32_MAX ? int32 : int64;
    return recorded(op::prod, type(), std::array{term::of(state()), term::number(scale, 0)});
  }

  /// Of an array of significands. `code` says which part of the product is wanted.
  array scaled_product(op code, const array& scales) {
    return recorded(code, code == op::prod_scale ? scales.dtype() : type(),
                    std::array{term::of(state()), term::of(state_of(call_, scales))});
  }

  /// Of a sum or a product.
  [[nodiscard]] dtype total_type() const {
    if (ir::is_inexact(type())) return type();
    return ir::is_unsigned(type()) ? uint64 : int64;
  }

  array mean() { return run(op::sum, inexact_type(type()), 0) / count_; }

private:
  [[nodiscard]] array_state& state() const { return state_of(call_, array_); }
  [[nodiscard]] bool reduces(int axis) const { return (axes_ >> axis & 1U) != 0; }

  /// Its offsets count the elements that go into each result, in C order.
  [[nodiscard]] const ir::layout* positions_among_terms() const {
    ir::axis_list positions = state().view.layout->axes();
    std::int64_t stride = 1;
    for (int k = positions.size() - 1; k >= 0; --k) {
      positions[k].stride = reduces(k) ? stride : 0;
      if (reduces(k)) stride *= positions[k].extent;
    }
    return ir::intern(positions);
  }

  [[nodiscard]] array recorded(op code, dtype result_type, std::span<const term> terms) const {
    runtime::device& on = *state().device;
    const ir::layout* const layout = state().view.layout;
    if (layout->is_in_c_order)
      return record(call_, on,
                    {.code = code, .type = result_type, .shape = result_, .attributes{.reduced_axes = axes_}}, terms);

    // The kept axes go in their order in memory, which the result then has too. So do the reduced axes, unless the
    // bits depend on the order of the terms.
    std::vector<int> stored = axis_order::of_operand(layout).stored(layout->rank());
    const bool is_exact = !ir::is_inexact(type()) || (ir::is_float(type()) && (code == op::min || code == op::max));
    if (!is_exact || code == op::argmin || code == op::argmax) {
      int next = 0;
      for (int& axis : stored) {
        if (!reduces(axis)) continue;
        while (!reduces(next)) ++next;
        axis = next++;
      }
    }
    std::uint32_t reduced = 0;
    std::vector<int> of_result;
    for (int k = 0; k < layout->rank(); ++k) {
      if (reduces(stored[k])) reduced |= 1U << k;
      if (result_->rank() == layout->rank())
        of_result.push_back(stored[k]);
      else if (!reduces(stored[k]))
        of_result.push_back(stored[k] - std::popcount(axes_ & ((1U << stored[k]) - 1)));
    }
    std::vector<term> permuted(terms.begin(), terms.end());
    axis_order{stored}.permute(permuted);
    const axis_order order{of_result};
    const ir::layout* const shape = order.permuted(result_)->dense;
    const ir::node node{.code = code, .type = result_type, .shape = shape, .attributes{.reduced_axes = reduced}};
    return order.restored(record(call_, on, node, permuted));
  }

  const recording lock_;
  const char* call_;
  array array_;
  std::uint32_t axes_ = 0;
  std::int64_t count_ = 1;
  const ir::layout* result_;
};

array variance(const char* call, array a, const axes& over, bool keep, double correction) {
  array deviation = a - reduction{call, a, over, true}.mean();
  a = {};
  array squares = squared_magnitude(deviation);
  deviation = {};
  reduction total{call, std::move(squares), over, keep};
  return total.run(op::sum, total.type(), 0) / std::max(static_cast<double>(total.count()) - correction, 0.0);
}

array reduce_bits(const char* call, op code, array a, const axes& over, bool keep) {
  const dtype type = computing_type(call, op::bitwise_and, a.dtype());
  dtype in = type == bool_ ? uint8 : type;
  // Only a signed type has -1 for the identity.
  if (code == op::all_bits) in = ir::signed_type(ir::bytes_of(type));
  return as_type(reduction{call, std::move(a), over, keep}.run(code, in, code == op::all_bits ? -1 : 0), type);
}

}  // namespace

array sum(array a, const axes& over, bool keep) {
  if (auto lazy = reduce_lazily(a, over, keep, sum)) return *std::move(lazy);
  reduction terms{"sum", std::move(a), over, keep};
  return terms.run(op::sum, terms.total_type(), 0);
}

array prod(array a, const axes& over, bool keep) {
  if (auto lazy = reduce_lazily(a, over, keep, prod)) return *std::move(lazy);
  return reduction{"prod", std::move(a), over, keep}.product();
}

scaled_array arrays::partial_prod(const char* call, const scaled_array& factors) {
  // A lone subnormal is rescaled only on a device that pads it with ones, and the two results must agree.
  if (factors.scales.shape(0) == 1) return {factors.significands[0], factors.scales[0]};
  reduction all_factors{call, factors.significands, 0, false};
  return {all_factors.scaled_product(op::prod_significand, factors.scales),
          all_factors.scaled_product(op::prod_scale, factors.scales)};
}

array arrays::unscaled(const char* call, const scaled_array& product) {
  const dtype narrow = ir::signed_type(ir::bytes_of(ir::part_type(product.significands.dtype())));
  const array scales = astype(clip(product.scales, INT32_MIN, INT32_MAX), narrow);
  const recording lock;
  array_state& significands = state_of(call, product.significands);
  return record(call, *significands.device,
                {.code = op::unscale, .type = significands.type, .shape = significands.shape()},
                std::array{term::of(significands), term::of(state_of(call, scales))});
}

array min(array a, const axes& over, bool keep) {
  if (auto lazy = reduce_lazily(a, over, keep, min)) return *std::move(lazy);
  return reduction{"min", std::move(a), over, keep}.run(op::min);
}
array max(array a, const axes& over, bool keep) {
  if (auto lazy = reduce_lazily(a, over, keep, max)) return *std::move(lazy);
  return reduction{"max", std::move(a), over, keep}.run(op::max);
}
array argmin(array a, const axes& over, bool keep) {
  return reduction{"argmin", std::move(a), over, keep}.run(op::argmin);
}
array argmax(array a, const axes& over, bool keep) {
  return reduction{"argmax", std::move(a), over, keep}.run(op::argmax);
}
array mean(array a, const axes& over, bool keep) {
  if (auto lazy = reduce_lazily(a, over, keep, mean)) return *std::move(lazy);
  return reduction{"mean", std::move(a), over, keep}.mean();
}
array any(array a, const axes& over, bool keep) {
  if (auto lazy = reduce_lazily(a, over, keep, any)) return *std::move(lazy);
  return reduction{"any", std::move(a), over, keep}.run(op::max, bool_, 0);
}

array ptp(const array& a, const axes& over, bool keep) {
  return reduction{"ptp", a, over, keep}.run(op::max) - reduction{"ptp", a, over, keep}.run(op::min);
}

std::pair<array, array> average(const array& a, const array& weights, const axes& over, bool keep) {
  const dtype common = promote_types(a.dtype(), weights.dtype());
  array each = as_type(weights, ir::is_inexact(a.dtype()) ? common : promote_types(common, float64));
  if (weights.shape() != a.shape()) {
    if (is_all(over))
      fail<type_error>("average", "weights of shape {} differ from the array's {}; name the axes that they lie along",
                       to_string(weights.shape()), to_string(a.shape()));
    const std::vector<int> reduced = axes_among("average", a.ndim(), over);
    std::vector<std::int64_t> extents;
    for (const int axis : reduced) extents.push_back(a.shape(axis));
    if (weights.shape() != extents)
      fail<value_error>("average", "the weights have shape {}, but the reduced axes have {}",
                        to_string(weights.shape()), to_string(extents));
    extents.resize(a.ndim(), 1);
    std::vector<int> leading = axes_among("average", weights.ndim(), all);
    each = moveaxis(reshape(each, extents), leading, reduced);
  }
  const array total = sum(each, over, keep);
  array result = sum(a * each, over, keep) / total;
  return {result, full_like(result, total)};
}

array bitwise_and_reduce(array a, const axes& over, bool keep) {
  return reduce_bits("bitwise_and_reduce", op::all_bits, std::move(a), over, keep);
}
array bitwise_or_reduce(array a, const axes& over, bool keep) {
  return reduce_bits("bitwise_or_reduce", op::any_bits, std::move(a), over, keep);
}
array bitwise_xor_reduce(array a, const axes& over, bool keep) {
  return reduce_bits("bitwise_xor_reduce", op::odd_bits, std::move(a), over, keep);
}

array all_t::operator()(array a, const axes& over, bool keep) const {
  const auto plain = [](array each, const axes& of, bool keeps) { return all(std::move(each), of, keeps); };
  if (auto lazy = reduce_lazily(a, over, keep, plain)) return *std::move(lazy);
  return reduction{"all", std::move(a), over, keep}.run(op::min, bool_, 1);
}

array var(array a, const axes& over, bool keep, double correction) {
  return variance("var", std::move(a), over, keep, correction);
}
array stddev(array a, const axes& over, bool keep, double correction) {
  return sqrt(variance("stddev", std::move(a), over, keep, correction));
}

}  // namespace lockstep
