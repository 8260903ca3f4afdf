#include "numpy/linalg/transforms.hpp"

#include <lockstep/array/joining.hpp>
#include <lockstep/array/padding.hpp>

#include "numpy/alignment.hpp"
#include "numpy/linalg/fft_factors.hpp"
#include "routines/library/library.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace lockstep::arrays::algebra {
namespace {

using libraries::transform;

/// Dense, and at an address where a complex number may lie.
array aligned(array a) { return starts_aligned(a, complex_type(a.dtype())) ? dense(std::move(a)) : copy(std::move(a)); }

/// What irfft ignores, cuFFT does not: it needs frequency zero and Nyquist's to be Hermitian over the other axes.
array made_hermitian(array a, int other_axes, std::int64_t real_length) {
  array result = copy(std::move(a));
  std::vector<int> others(other_axes);
  std::iota(others.begin(), others.end(), -1 - other_axes);
  const view planes = result(ellipsis, slice{0, real_length % 2 == 0 ? end : slice::bound{1}, real_length / 2});
  planes = others.empty() ? real(planes) : divided(planes + conj(roll(flip(planes, others), 1, others)), 2);
  return result;
}

class transformer {
public:
  transformer(const char* call, const array& a, std::int64_t real_length, double scale)
      : call_(call),
        by_library_(get_math_mode() != math_mode::strict &&
                    routines::uses_library(*state_of(call, a).device, libraries::family::fft)),
        real_length_(real_length),
        scale_(scale) {}

  /// Our kernels scale as they write. This does it where none has.
  [[nodiscard]] array scaled(const array& a) const {
    if (scale_ == 1) return a;
    return ir::is_complex(a.dtype()) ? make_complex(real(a) * scale_, imag(a) * scale_) : a * scale_;
  }

  /// The most axes that one routine takes.
  [[nodiscard]] std::size_t rank() const { return by_library_ ? 3 : 1; }

  [[nodiscard]] array complex_axes(transform what, array a, std::vector<int> over) {
    while (!over.empty()) a = group(what, std::move(a), take_group(over));
    return a;
  }

  [[nodiscard]] std::vector<int> take_group(std::vector<int>& over) const {
    const std::vector<int> last(over.end() - static_cast<std::ptrdiff_t>(std::min(rank(), over.size())), over.end());
    over.resize(over.size() - last.size());
    return last;
  }

  [[nodiscard]] array group(transform what, array a, const std::vector<int>& over) {
    const bool complex = what == transform::forward || what == transform::inverse;
    const int first = over.front(), count = static_cast<int>(over.size());
    if (complex && count == 1 && (!by_library_ || first == 0)) return run(what, std::move(a), first, 1);
    a = moved_last(a, over);
    if (!complex && !by_library_ && real_length_ % 2 != 0) return moved_back(odd_real(what, a), over);
    const int leading = a.ndim() - count;
    return moved_back(run(what, std::move(a), leading, count), over);
  }

private:
  /// Our kernels pair real numbers up, so an odd length takes the complex transform.
  [[nodiscard]] array odd_real(transform what, const array& a) {
    const int last = a.ndim() - 1;
    if (what == transform::from_real) {
      const array spectrum = run(transform::forward, astype(a, complex_type(a.dtype())), last, 1);
      return copy(spectrum(ellipsis, slice{0, real_length_ / 2 + 1}));
    }
    const array positive = a(ellipsis, slice{1, end});
    const array spectrum = concatenate({real(a(ellipsis, slice{0, 1})), positive, conj(flip(positive, last))}, last);
    return dense(real(run(transform::inverse, spectrum, last, 1)));
  }

  /// Over `count` neighbouring axes.
  [[nodiscard]] array run(transform what, array a, int first, int count) {
    extents result = extents_of(a);
    const std::span all_axes{result};
    if (what == transform::to_real) result.back() = real_length_;
    const dtype part = ir::part_type(a.dtype());
    const std::int64_t outer = product_of(all_axes.first(first)), inner = product_of(all_axes.subspan(first + count));
    const extents lengths(result.begin() + first, result.begin() + first + count);
    if (what == transform::from_real) result.back() = real_length_ / 2 + 1;
    ir::routine routine{
        .kind = ir::routine_kind::library_fft{what, outer, inner, lengths},
        .results = {{what == transform::to_real ? part : complex_type(part), checked_shape(call_, result)}},
        .updates = by_library_ && what == transform::to_real,
        .operations = 10 * static_cast<double>(a.size()) * std::log2(product_of(lengths))};
    a = routine.updates ? made_hermitian(std::move(a), count - 1, real_length_) : aligned(std::move(a));
    if (routine.updates) routine.results.insert(routine.results.begin(), {a.dtype(), state_of(call_, a).shape()});
    if (by_library_) return call_routine(call_, std::move(routine), {&a, 1}).back();

    routine.kind = ir::routine_kind::fft{what, outer, lengths[0], inner, std::exchange(scale_, 1)};
    const array& factors = fft_factors(*state_of(call_, a).device, what, part, lengths[0]);
    const array operands[] = {std::move(a), factors};
    return call_routine(call_, std::move(routine), operands).back();
  }

  const recording lock_;
  const char* call_;
  bool by_library_;
  std::int64_t real_length_;
  double scale_;
};

}  // namespace

array transformed(const char* call, transform what, array a, std::vector<int> over, std::int64_t real_length,
                  double scale) {
  transformer steps{call, a, real_length, scale};
  const bool has_real_axis = (what == transform::from_real || what == transform::to_real) && real_length > 1;
  const int real_axis = over.back();
  if (has_real_axis) over.pop_back();
  std::erase_if(over, [&](int axis) { return a.shape(axis) == 1; });
  std::ranges::sort(over);
  const transform direction = libraries::is_forward(what) ? transform::forward : transform::inverse;

  if (!has_real_axis) {
    const dtype complex = complex_type(a.dtype());
    a = over.empty() ? astype(a, complex) : steps.complex_axes(direction, as_type(a, complex), over);
    return steps.scaled(what == transform::to_real ? real(a) : a);
  }
  over.push_back(real_axis);
  const std::vector<int> with_real = steps.take_group(over);
  if (what == transform::from_real) a = steps.group(what, std::move(a), with_real);
  a = steps.complex_axes(direction, std::move(a), over);
  if (what == transform::to_real) a = steps.group(what, std::move(a), with_real);
  return steps.scaled(a);
}

}  // namespace lockstep::arrays::algebra
