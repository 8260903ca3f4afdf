// Products, factorisations and transforms. The package gives them NumPy's keywords and their docstrings.
#include <lockstep/array/fft.hpp>
#include <lockstep/array/linalg.hpp>
#include <lockstep/array/products.hpp>

#include "binding.hpp"

namespace lockstep::python {
namespace {

linalg::order order_of(nb::handle ord) {
  return nb::isinstance<nb::str>(ord) ? linalg::order{nb::borrow<nb::str>(ord).c_str()} : nb::cast<double>(ord);
}

linalg::triangle triangle_of(bool upper) { return upper ? linalg::triangle::upper : linalg::triangle::lower; }

template <auto statistic>
array of_observations(const array& m, std::optional<array> y, bool rowvar, double ddof, std::optional<array> fweights,
                      std::optional<array> aweights, std::optional<dtype> type) {
  return statistic(m, {std::move(y), rowvar, ddof, std::move(fweights), std::move(aweights), type});
}

void bind_products(nb::module_ m) {
  using binary = array (*)(const array&, const array&);
  const std::pair<const char*, binary> all[] = {{"matmul", matmul}, {"dot", dot},   {"inner", inner},
                                                {"outer", outer},   {"vdot", vdot}, {"matvec", matvec},
                                                {"vecmat", vecmat}, {"kron", kron}};
  for (const auto& [name, function] : all) m.def(name, function);
  m.def("vecdot", &vecdot);
  m.def("tensordot", nb::overload_cast<const array&, const array&, int>(&tensordot));
  m.def("tensordot_over", [](const array& a, const array& b, const std::vector<int>& a_axes,
                             const std::vector<int>& b_axes) { return tensordot(a, b, a_axes, b_axes); });
  m.def("einsum", &einsum);
  m.def("trace", &trace);
  nb::enum_<overlap>(m, "overlap")
      .value("full", overlap::full)
      .value("same", overlap::same)
      .value("valid", overlap::valid);
  m.def("convolve", nb::overload_cast<const array&, const array&, overlap>(&convolve));
  m.def("correlate", nb::overload_cast<const array&, const array&, overlap>(&correlate));
  m.def("cov", &of_observations<cov>);
  m.def("corrcoef", &of_observations<corrcoef>);
}

void bind_factorisations(nb::module_ m) {
  using namespace linalg;
  raise_as<linalg_error>(imported("numpy.linalg", "LinAlgError"));
  m.def("solve", &solve).def("inv", &inv).def("det", &det).def("svdvals", &svdvals).def("eigvals", &eigvals);
  m.def("slogdet", [](const array& a) {
    auto [sign, logabsdet] = slogdet(a);
    return std::pair{std::move(sign), std::move(logabsdet)};
  });
  m.def("cholesky", [](const array& a, bool upper) { return cholesky(a, triangle_of(upper)); });
  nb::enum_<qr_mode>(m, "qr_mode")
      .value("reduced", qr_mode::reduced)
      .value("complete", qr_mode::complete)
      .value("r", qr_mode::r)
      .value("raw", qr_mode::raw);
  m.def("qr", [](const array& a, qr_mode mode) {
    const auto [q, r] = qr(a, mode);
    return mode == qr_mode::r ? std::vector{r} : std::vector{q, r};
  });
  m.def("eigh", [](const array& a, bool upper) {
    const auto [values, vectors] = eigh(a, triangle_of(upper));
    return std::pair{values, vectors};
  });
  m.def("eigvalsh", [](const array& a, bool upper) { return eigvalsh(a, triangle_of(upper)); });
  m.def("eig", [](const array& a) {
    const auto [values, vectors] = eig(a);
    return std::pair{values, vectors};
  });
  m.def("svd", [](const array& a, bool full) {
    const auto [u, s, vh] = svd(a, full);
    return std::vector{u, s, vh};
  });
  m.def("lstsq", [](const array& a, const array& b, std::optional<double> rtol) {
    auto [x, residuals, rank, s] = lstsq(a, b, rtol);
    return std::vector{std::move(x), std::move(residuals), std::move(rank), std::move(s)};
  });
  m.def("pinv", &pinv).def("matrix_rank", &matrix_rank);
  m.def("vector_norm", [](const array& a, double p, const std::optional<axes>& over, bool keep) {
    return vector_norm(a, p, over.value_or(axes{}), keep);
  });
  m.def("matrix_norm", [](const array& a, nb::handle ord, bool keep) { return matrix_norm(a, order_of(ord), keep); });
  m.def("norm", [](const array& a, const std::optional<nb::object>& ord, const std::optional<axes>& over, bool keep) {
    return norm(a, ord ? std::optional{order_of(*ord)} : std::nullopt, over.value_or(axes{}), keep);
  });
  m.def("cond", [](const array& a, nb::handle ord) { return cond(a, order_of(ord)); });
  m.def("matrix_power", &matrix_power).def("multi_dot", &multi_dot);
  m.def("tensorsolve", &tensorsolve).def("tensorinv", &tensorinv);
}

void bind_transforms(nb::module_ m) {
  nb::enum_<fft::norm>(m, "norm")
      .value("backward", fft::norm::backward)
      .value("ortho", fft::norm::ortho)
      .value("forward", fft::norm::forward);
  m.def("fft", &fft::fft).def("ifft", &fft::ifft).def("rfft", &fft::rfft).def("irfft", &fft::irfft);
  m.def("hfft", &fft::hfft).def("ihfft", &fft::ihfft);

  using transform = array (*)(const array&, const shape&, const axes&, fft::norm);
  const std::pair<const char*, transform> all[] = {
      {"fftn", fft::fftn}, {"ifftn", fft::ifftn}, {"rfftn", fft::rfftn}, {"irfftn", fft::irfftn},
      {"fft2", fft::fft2}, {"ifft2", fft::ifft2}, {"rfft2", fft::rfft2}, {"irfft2", fft::irfft2}};
  for (const auto& [name, function] : all) {
    m.def(name, [call = function](const array& a, const std::optional<shape>& s, const std::optional<axes>& over,
                                  fft::norm scaling) {
      return call(a, s.value_or(shape{}), over.value_or(axes{}), scaling);
    });
  }
  for (const auto& [name, function] : {std::pair{"fftfreq", &fft::fftfreq}, {"rfftfreq", &fft::rfftfreq}}) {
    m.def(name, [call = function](std::int64_t n, double spacing, std::optional<dtype> type, std::optional<device> on) {
      return call(n, spacing, type.value_or(float64), on ? *on : default_device());
    });
  }
  for (const auto& [name, function] : {std::pair{"fftshift", &fft::fftshift}, {"ifftshift", &fft::ifftshift}})
    m.def(name, [call = function](const array& a, const std::optional<axes>& over) {
      return call(a, over.value_or(axes{}));
    });
}

}  // namespace

LOCKSTEP_BINDINGS(m) {
  bind_products(m.def_submodule("_products"));
  bind_factorisations(m.def_submodule("_linalg"));
  bind_transforms(m.def_submodule("_fft"));
}

}  // namespace lockstep::python
