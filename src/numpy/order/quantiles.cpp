#include <lockstep/array/quantiles.hpp>
#include <lockstep/array/scans.hpp>
#include <lockstep/array/sorting.hpp>

#include "numpy/order/support.hpp"
#include "trace/promotion.hpp"

#include <algorithm>
#include <limits>

namespace lockstep {
namespace {

using namespace arrays;
using method = quantile_method;

constexpr double not_a_number = std::numeric_limits<double>::quiet_NaN();

enum class nans : std::uint8_t { spread, skipped };

/// The elements behind each result, as the rows of a matrix.
class samples {
public:
  samples(const char* call, array a, const axes& over, bool keep, nans policy)
      : call_(call), shape_(a.shape()), reduced_(axes_among(call, a.ndim(), over)), policy_(policy) {
    for (int axis = 0; axis < a.ndim(); ++axis) {
      const bool reduces = std::ranges::count(reduced_, axis) > 0;
      (reduces ? length_ : count_) *= shape_[axis];
      if (!reduces) order_.push_back(axis);
      if (!reduces || keep) kept_.push_back(reduces ? 1 : shape_[axis]);
    }
    order_.insert(order_.end(), reduced_.begin(), reduced_.end());
    rows_ = as_rows(a);
    if (length_ == 0) rows_ = full({count_, length_ = 1}, not_a_number, inexact_type(), a.device());
  }

  [[nodiscard]] dtype inexact_type() const { return arrays::inexact_type(rows_.dtype()); }

  void sort() { rows_ = lockstep::sort(std::move(rows_)); }

  /// Sorts, and returns the share of each row's weight that lies at or before each element.
  [[nodiscard]] array sort_with(array weights) {
    if (weights.shape() != shape_) {
      std::vector<std::int64_t> extents;
      for (const int axis : reduced_) extents.push_back(shape_[axis]);
      if (weights.shape() != shape{extents})
        fail<value_error>(call_, "weights of shape {} fit neither the array, {}, nor the axes to reduce, {}",
                          to_string(weights.shape()), to_string(shape_), to_string(extents));
    }
    if (weights.size() == 0) fail<value_error>(call_, "there are no weights");
    weights = weights.shape() == shape_ ? as_rows(weights) : reshape(weights, {1, length_});
    const array positions = argsort(rows_);
    rows_ = pick_in_rows(call_, rows_, positions);
    weights = astype(pick_in_rows(call_, weights, positions), float64);
    const array running = cumsum(policy_ == nans::skipped ? where(isnan(rows_), 0, weights) : weights, 1);
    const array total = running(all, slice{-1, end});
    return provided(call_, all(weights >= 0) & all(isfinite(total) & ((total > 0) | (valid() == 0))),
                    "weights must be finite, not negative, and not all zero", running / total);
  }

  /// How many elements of each row count, as a column.
  [[nodiscard]] array valid() const {
    if (policy_ == nans::skipped && ir::is_inexact(rows_.dtype())) return sum(!isnan(rows_), 1, keepdims);
    return full({count_, 1}, length_, int64, rows_.device());
  }

  /// Of the sorted rows. A position outside gives the nearest element that counts.
  [[nodiscard]] array at(const array& positions) const {
    return pick_in_rows(call_, rows_, maximum(minimum(astype(positions, int64), valid() - 1), 0));
  }

  /// Gives values of shape (leading..., rows, 1) the shape of the result.
  [[nodiscard]] array finished(array values, const shape& leading = {}) const {
    if (const array last = rows_(all, slice{-1, end}); policy_ == nans::spread && ir::is_inexact(last.dtype()))
      values = where(isnan(last), last, values);
    std::vector<std::int64_t> extents(leading.begin(), leading.end());
    extents.insert(extents.end(), kept_.begin(), kept_.end());
    return copy(reshape(std::move(values), extents));
  }

private:
  [[nodiscard]] array as_rows(const array& a) const { return reshape(transpose(a, order_), {count_, length_}); }

  const char* call_;
  shape shape_;
  std::vector<int> reduced_, order_;
  nans policy_;
  std::vector<std::int64_t> kept_;
  std::int64_t count_ = 1, length_ = 1;
  array rows_;
};

array median_of(const char* call, array a, const axes& over, bool keep, nans policy) {
  samples rows{call, std::move(a), over, keep, policy};
  rows.sort();
  const array n = rows.valid(), low = astype(rows.at((n - 1) >> 1), rows.inexact_type());
  return rows.finished(where((n & 1) == 1, low, (low + astype(rows.at(n >> 1), low.dtype())) / 2));
}

/// Where a quantile lies among `n` sorted elements, counted from 0. The estimates are those of Hyndman and Fan.
array position_by(method how, const array& n, const array& q) {
  const auto with_offsets = [&](double alpha, double beta) { return n * q + (alpha + q * (1 - alpha - beta)) - 1; };
  array plain = (n - 1) * q, step = n * q - 1;
  switch (how) {
    case method::lower: return floor(plain);
    case method::higher: return ceil(plain);
    case method::nearest: return rint(plain);
    case method::inverted_cdf: return ceil(step);
    case method::closest_observation: return rint(n * q) - 1;
    case method::midpoint: return 0.5 * (floor(plain) + ceil(plain));
    case method::averaged_inverted_cdf: return where(step == floor(step), step + 0.5, ceil(step));
    case method::interpolated_inverted_cdf: return with_offsets(0, 1);
    case method::hazen: return with_offsets(0.5, 0.5);
    case method::weibull: return with_offsets(0, 0);
    case method::median_unbiased: return with_offsets(1.0 / 3, 1.0 / 3);
    case method::normal_unbiased: return with_offsets(3.0 / 8, 3.0 / 8);
    default: return plain;
  }
}

/// `whole` is the greatest `q`.
array fractions_of(const char* call, const operand& q, int whole, device on) {
  const std::string problem = fmt::format("q must be from 0 to {}", whole);
  if (array_in(q) == nullptr) {
    const double number = real_of(scalar_in(q));
    if (!(number >= 0 && number <= whole)) fail<value_error>(call, "{}, not {}", problem, number);
    return full({}, number / whole, float64, on);
  }
  refuse_complex(call, *array_in(q));
  const array given = astype(*array_in(q), float64);
  return provided(call, all((given >= 0) & (given <= whole)), problem, given / whole);
}

array quantile_of(const char* call, array a, const operand& q, int whole, const axes& over, bool keep,
                  const quantile_options& options, nans policy) {
  refuse_complex(call, a);
  const array given = fractions_of(call, q, whole, a.device()), fractions = given(ellipsis, newaxis, newaxis);
  samples rows{call, std::move(a), over, keep, policy};
  if (options.weights) {
    if (options.method != method::inverted_cdf) fail<value_error>(call, "only the method inverted_cdf takes weights");
    const array shares = rows.sort_with(*options.weights);
    return rows.finished(rows.at(sum((shares < fractions) | (shares == 0), -1, keepdims)), given.shape());
  }
  rows.sort();
  const array position = position_by(options.method, astype(rows.valid(), float64), fractions), below = floor(position);
  if (options.method < method::linear) return rows.finished(rows.at(position), given.shape());

  const bool widens = array_in(q) != nullptr && array_in(q)->dtype() != float32;
  const dtype type = widens ? float64 : rows.inexact_type();
  const array low = astype(rows.at(below), rows.inexact_type()), high = astype(rows.at(below + 1), low.dtype());
  const array part = position - below, rise = high - low;
  return rows.finished(where(part < 0.5, low + rise * astype(part, type), high - rise * astype(1 - part, type)),
                       given.shape());
}

}  // namespace

array median(array a, const axes& over, bool keep) {
  return median_of("median", std::move(a), over, keep, nans::spread);
}
array nanmedian(array a, const axes& over, bool keep) {
  return median_of("nanmedian", std::move(a), over, keep, nans::skipped);
}

array quantile(array a, operand q, const axes& over, bool keep, const quantile_options& options) {
  return quantile_of("quantile", std::move(a), q, 1, over, keep, options, nans::spread);
}
array nanquantile(array a, operand q, const axes& over, bool keep, const quantile_options& options) {
  return quantile_of("nanquantile", std::move(a), q, 1, over, keep, options, nans::skipped);
}
array percentile(array a, operand q, const axes& over, bool keep, const quantile_options& options) {
  return quantile_of("percentile", std::move(a), q, 100, over, keep, options, nans::spread);
}
array nanpercentile(array a, operand q, const axes& over, bool keep, const quantile_options& options) {
  return quantile_of("nanpercentile", std::move(a), q, 100, over, keep, options, nans::skipped);
}

}  // namespace lockstep
