#include <lockstep/array/nan_reductions.hpp>

#include "numpy/numeric/common.hpp"
#include "trace/primitives.hpp"

namespace lockstep {
namespace {

using namespace arrays;
using reducer = array (*)(array, const axes&, bool);

array extreme(reducer reduce, double neutral, const array& a, const axes& over, bool keep) {
  array found = reduce(replacing_nan(a, neutral), over, keep);
  if (!ir::is_inexact(a.dtype())) return found;
  // As floats, the flags fill a CPU's vectors just as the values do.
  array some = sum(astype(!isnan(a), ir::part_type(a.dtype())), over, keep) > 0;
  return where(std::move(some), std::move(found), not_a_number);
}

array position(const char* call, reducer reduce, double neutral, const array& a, const axes& over, bool keep) {
  array found = reduce(replacing_nan(a, neutral), over, keep);
  if (!ir::is_inexact(a.dtype())) return found;
  const array valid = check(call, any(!isnan(a), over, keep), found, [call](std::int64_t) {
    return std::make_exception_ptr(value_error(fmt::format("ls::{}: all elements to choose from are NaN", call)));
  });
  return where(valid, found, 0);
}

array count_numbers(const array& a, const axes& over, bool keep) {
  return astype(sum(!isnan(a), over, keep), ir::part_type(a.dtype()));
}

}  // namespace

array nansum(const array& a, const axes& over, bool keep) { return sum(replacing_nan(a, 0), over, keep); }
array nanprod(const array& a, const axes& over, bool keep) { return prod(replacing_nan(a, 1), over, keep); }
array nanmin(const array& a, const axes& over, bool keep) { return extreme(min, infinity, a, over, keep); }
array nanmax(const array& a, const axes& over, bool keep) { return extreme(max, -infinity, a, over, keep); }

array nanargmin(const array& a, const axes& over, bool keep) {
  return position("nanargmin", argmin, infinity, a, over, keep);
}
array nanargmax(const array& a, const axes& over, bool keep) {
  return position("nanargmax", argmax, -infinity, a, over, keep);
}

array nanmean(const array& a, const axes& over, bool keep) {
  return ir::is_inexact(a.dtype()) ? nansum(a, over, keep) / count_numbers(a, over, keep) : mean(a, over, keep);
}

array nanvar(const array& a, const axes& over, bool keep, double correction) {
  if (!ir::is_inexact(a.dtype())) return var(a, over, keep, correction);
  const array deviation = where(isnan(a), 0, a - nanmean(a, over, keepdims));
  const array freedom = count_numbers(a, over, keep) - correction;
  array squares = squared_magnitude(deviation);
  return where(freedom > 0, sum(std::move(squares), over, keep) / freedom, not_a_number);
}

array nanstd(const array& a, const axes& over, bool keep, double correction) {
  return sqrt(nanvar(a, over, keep, correction));
}

}  // namespace lockstep
