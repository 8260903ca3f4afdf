// Polynomials as vectors. The package adds poly1d.
#include <lockstep/array/polynomials.hpp>

#include "binding.hpp"

namespace lockstep::python {

LOCKSTEP_BINDINGS(m) {
  m.def("_polyval", polyval);
  m.def("_polyadd", polyadd);
  m.def("_polysub", polysub);
  m.def("_polymul", polymul);
  m.def("_polydiv", polydiv);
  m.def("_polyder", polyder);
  m.def("_polyint", polyint);
  m.def("_poly", poly);
  m.def("_roots", roots);
  m.def("_polyfit", [](const array& x, const array& y, int degree, std::optional<double> rcond,
                       const std::optional<array>& weights, bool with_covariance, bool scaled) {
    const polyfit_result fit = polyfit(x, y, degree, rcond, weights,
                                       !with_covariance ? fit_covariance::none
                                       : scaled         ? fit_covariance::scaled
                                                        : fit_covariance::unscaled);
    std::vector parts{fit.coefficients, fit.residuals, fit.rank, fit.singular_values};
    if (with_covariance) parts.push_back(fit.covariance);
    return std::pair{parts, fit.rcond};
  });
}

}  // namespace lockstep::python
