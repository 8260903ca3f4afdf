// The sum of routines/scatter/exact_sum.h, with the terms on many processes. They agree on each cell's scale, turn
// their own terms into limbs on their devices, and add those as integers. Each then rounds a block of the cells for
// all.
#include <lockstep/array/joining.hpp>
#include <lockstep/array/numeric.hpp>

#include "ir/types.hpp"
#include "mpi/channel.hpp"
#include "numpy/shapes/tools.hpp"
#include "routines/scatter/exact_sum.hpp"

#include <algorithm>
#include <bit>

namespace lockstep::mpi {
namespace {

using namespace arrays;

constexpr const char* call = "mpi::communicator::scatter_add";

struct terms {
  std::span<const subscript> places;
  array values;  ///< of the shape that the places select

  /// Zeros, into which these numbers have been merged at the places.
  [[nodiscard]] array merged(combiner how, const shape& cells, array numbers) const {
    const array totals = zeros(cells, numbers.dtype(), values.device());
    update_at(how, totals, places, std::move(numbers));
    return totals;
  }
};

/// `exact_sum`'s functions of a term, for arrays.
template <class Real>
struct limb_splitter {
  using exact = routines::exact_sum<Real>;

  static array scale_of(const array& x) {
    const array bits = reinterpret(abs(x), sizeof(Real) == 4 ? int32 : int64);
    const array finite = maximum(astype(bits >> (exact::precision - 1), int32), 1) + 1;
    const array special =
        where(isnan(x), exact::not_a_number, where(x < 0, exact::minus_infinity, exact::plus_infinity));
    return where(isfinite(x), where((bits == 0) & signbit(x), exact::minus_zero, finite), astype(special, int32));
  }

  static std::vector<array> split(const array& x, const array& scale, int width) {
    const auto power_of_two = [](const array& exponent) {
      return reinterpret(astype(exponent + 1023, int64) << 52, float64);
    };
    const array exponent = exact::top_exponent / 2 + width - scale, is_finite = scale < exact::plus_infinity;
    array rest = sizeof(Real) == 4 ? astype(x, float64) * power_of_two(exponent)
                                   : x * power_of_two(exponent >> 1) * power_of_two(exponent - (exponent >> 1));
    std::vector<array> limbs;
    if (exact::limb_count == 2) {
      limbs.push_back(astype(rest, int64));
      rest = (rest - astype(limbs[0], float64)) * static_cast<double>(std::int64_t{1} << width);
    }
    const array doubled = astype(2 * rest, int64);
    limbs.push_back((doubled + (doubled > 0)) >> 1);
    limbs[0] = where(is_finite, limbs[0], isposinf(x));
    if (exact::limb_count == 2) limbs[1] = where(is_finite, limbs[1], 0);
    return limbs;
  }
};

/// Returns the new cells. `width` is that of a limb.
template <class Real>
array add_reals(channel& among, const array& old, const terms& own, int width) {
  using exact = routines::exact_sum<Real>;
  using splitter = limb_splitter<Real>;
  const shape extents = old.shape();
  const std::int64_t cells = old.size(), block = (cells + among.size() - 1) / among.size();
  const std::int64_t first = std::min(block * among.rank(), cells), past = std::min(first + block, cells);
  if (block * static_cast<std::int64_t>(sizeof(Real)) > INT32_MAX)
    fail<value_error>(call, "{} cells are too many for {} processes; add into parts of the array", cells, among.size());

  std::vector scales = to_vector<std::int16_t>([&] {
    const array largest = own.merged(combiner::maximum, extents, splitter::scale_of(own.values));
    return where(largest == exact::untouched, largest, maximum(largest, splitter::scale_of(old)));
  }());
  among.rendezvous(call, "the scales of its cells");
  among.maximum(scales);

  std::vector<std::uint64_t> tallies(block * among.size() * exact::limb_count);
  detail::read_elements(
      [&] {
        const array by_cell = astype(asarray(scales, extents, old.device()), int32);
        std::vector<array> limbs = splitter::split(own.values, get_item(by_cell, own.places), width);
        for (array& each : limbs) each = ravel(own.merged(combiner::add, extents, std::move(each)));
        return stack(limbs, 1);
      }(),
      int64, tallies.data());
  std::vector<Real> sums(block * among.size());
  detail::read_elements(ravel(old)[slice{first, past}], old.dtype(), sums.data() + first);
  among.rendezvous(call, "the sums of its cells");
  among.sum_own_block(tallies);

  for (std::int64_t cell = first; cell < past; ++cell) {
    const auto scale = static_cast<routines::u32>(scales[cell]);
    if (scale == exact::untouched) continue;
    typename exact::limbs total = exact::split(sums[cell], scale, width);
    for (int k = 0; k < exact::limb_count; ++k) total.of[k] += tallies[(cell - first) * exact::limb_count + k];
    sums[cell] = exact::rounded(total, scale, width);
  }
  among.allgather(sums.data(), block * sizeof(Real));
  return asarray(std::span{sums}.first(cells), extents, old.device());
}

array add_integers(channel& among, const array& old, const terms& own) {
  std::vector totals = to_vector<std::uint64_t>(own.merged(combiner::add, old.shape(), astype(own.values, uint64)));
  among.rendezvous(call, "the sums of its cells");
  among.sum(totals);
  return old + astype(asarray(totals, old.shape(), old.device()), old.dtype());
}

}  // namespace

// NOLINTBEGIN(performance-unnecessary-value-param): an operand is made for the call
void communicator::scatter_add(const array& a, std::span<const subscript> subscripts, operand value) const {
  const auto is_array = [](const subscript& each) { return each.of == subscript::kind::array; };
  const auto is_mask = [&](const subscript& each) { return is_array(each) && each.indices->dtype() == bool_; };
  if (std::ranges::none_of(subscripts, is_array) || std::ranges::any_of(subscripts, is_mask))
    fail<index_error>(call, "the subscripts need an array of integers, and no mask; see ls::nonzero");
  if (!state_of(call, a).writable) fail<value_error>(call, "the array is read-only; add into a copy of it");
  const terms own{subscripts, empty(get_item(a, subscripts).shape(), a.dtype(), a.device())};
  own.values(ellipsis) = std::move(value);

  std::uint64_t count = own.values.size();
  state_->rendezvous(call, form_of(a.dtype(), a.shape()));
  state_->sum({&count, 1});
  if (count == 0) return;
  const int width = 62 - static_cast<int>(std::bit_width(count));
  const auto add = ir::part_type(a.dtype()) == float32 ? add_reals<float> : add_reals<double>;
  if (ir::is_complex(a.dtype())) {
    const array real_sums = add(*state_, real(a), {subscripts, real(own.values)}, width);
    a(ellipsis) = make_complex(real_sums, add(*state_, imag(a), {subscripts, imag(own.values)}, width));
  } else {
    a(ellipsis) = ir::is_float(a.dtype()) ? add(*state_, a, own, width) : add_integers(*state_, a, own);
  }
}

void communicator::scatter_add(const array& a, std::initializer_list<subscript> subscripts, operand value) const {
  scatter_add(a, std::span{subscripts}, std::move(value));
}
// NOLINTEND(performance-unnecessary-value-param)

}  // namespace lockstep::mpi
