// Reductions. The package adds `out=`.
#include <lockstep/array/nan_reductions.hpp>

#include "binding.hpp"

namespace lockstep::python {
namespace {

template <class Array, class Options = reduction_options>
using reducer = array (*)(Array, const axes&, const Options&);

/// Whether NumPy converts unmasked host data to the reduction's dtype, so that its own type need not be one of
/// Lockstep's.
enum class host_data : std::uint8_t { converted, as_it_is };

array all_of(array a, const axes& over, const reduction_options& options) { return all(std::move(a), over, options); }

/// Unlike `to_array`, it does not copy a scalar, since no view is made of it.
array elements_of(nb::handle a, std::optional<dtype> host_type = {}) {
  return is_array(a) ? as_object(a.ptr())->value : to_array(a, host_type, {});
}

std::optional<array> to_mask(nb::handle where, const array& a) {
  if (where.is(Py_True)) return std::nullopt;
  return to_array(where, bool_, a.device());
}

/// A Python number stays weak, and anything else goes to the device of `a`.
std::optional<operand> to_keyword(nb::handle value, const array& a) {
  if (value.is_none()) return std::nullopt;
  if (is_python_number(value.ptr())) return to_scalar(value);
  return to_array(value, {}, a.device());
}

template <class Array>
void def_reduction(core_module& m, const char* name, reducer<Array> reduce, host_data host) {
  const auto call = [=](nb::handle a, const axes& over, bool keep, std::optional<dtype> type, nb::handle where,
                        nb::handle initial) {
    array elements = elements_of(a, host == host_data::converted && where.is(Py_True) ? type : std::nullopt);
    const reduction_options options{keep, type, to_mask(where, elements), to_keyword(initial, elements)};
    return reduce(std::move(elements), over, options);
  };
  m.def(name, call, "a"_a, "axis"_a.none(), "keepdims"_a, "dtype"_a.none(), "where"_a.none(), "initial"_a = nb::none());
}

template <class Array>
void def_variance(core_module& m, const char* name, reducer<Array, variance_options> reduce) {
  const auto call = [=](nb::handle a, const axes& over, bool keep, std::optional<dtype> type, nb::handle where,
                        nb::handle mean, double correction) {
    array elements = elements_of(a);
    const variance_options options{keep, type, to_mask(where, elements), to_keyword(mean, elements), correction};
    return reduce(std::move(elements), over, options);
  };
  m.def(name, call, "a"_a, "axis"_a.none(), "keepdims"_a, "dtype"_a.none(), "where"_a.none(), "mean"_a.none(),
        "correction"_a);
}

template <class Array>
void def_without_options(core_module& m, const char* name, array (*reduce)(Array, const axes&, bool)) {
  const auto call = [=](nb::handle a, const axes& over, bool keep) { return reduce(elements_of(a), over, keep); };
  m.def(name, call, "a"_a, "axis"_a.none(), "keepdims"_a);
}

}  // namespace

LOCKSTEP_BINDINGS(m) {
  constexpr std::pair<const char*, reducer<array>> reductions[] = {{"_sum", sum},
                                                                   {"_prod", prod},
                                                                   {"_min", min},
                                                                   {"_max", max},
                                                                   {"_mean", mean},
                                                                   {"_any", any},
                                                                   {"_all", all_of},
                                                                   {"_and_reduce", bitwise_and_reduce},
                                                                   {"_or_reduce", bitwise_or_reduce},
                                                                   {"_xor_reduce", bitwise_xor_reduce}};
  for (const auto& [name, reduce] : reductions) def_reduction(m, name, reduce, host_data::converted);
  constexpr std::pair<const char*, reducer<const array&>> skipping_nans[] = {
      {"_nansum", nansum}, {"_nanprod", nanprod}, {"_nanmin", nanmin}, {"_nanmax", nanmax}, {"_nanmean", nanmean}};
  for (const auto& [name, reduce] : skipping_nans) def_reduction(m, name, reduce, host_data::as_it_is);
  def_variance<array>(m, "_var", var);
  def_variance<const array&>(m, "_nanvar", nanvar);

  def_without_options<array>(m, "_argmin", argmin);
  def_without_options<array>(m, "_argmax", argmax);
  def_without_options<const array&>(m, "_nanargmin", nanargmin);
  def_without_options<const array&>(m, "_nanargmax", nanargmax);
  def_without_options<const array&>(m, "_ptp", ptp);
  m.def("_average", average, "a"_a, "weights"_a, "axis"_a.none(), "keepdims"_a);
}

}  // namespace lockstep::python
