#include "numpy/correlation.hpp"

#include "numpy/order/support.hpp"

namespace lockstep::arrays {

bool suits_correlation(dtype type, std::int64_t terms, std::int64_t results) {
  constexpr std::int64_t least_terms = 8;  // fewer gain more from fusing with the work around them
  return ir::is_float(type) && terms >= least_terms && results >= terms;
}

array correlation(const char* call, array signal, array weights, array offsets, std::int64_t count,
                  bool skips_zero_weights) {
  const dtype type = signal.dtype();
  const double operations = 2 * static_cast<double>(count) * static_cast<double>(weights.size());
  return run_routine(call, {.kind = ir::routine_kind::correlate{skips_zero_weights}, .operations = operations},
                     {std::move(signal), std::move(weights), std::move(offsets)}, {{type, count}})[0];
}

}  // namespace lockstep::arrays
