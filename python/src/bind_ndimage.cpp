// The filters behind lockstep.ndimage, which gives them SciPy's keywords.
#include <lockstep/array/ndimage.hpp>
#include <lockstep/error.hpp>

#include "binding.hpp"

namespace lockstep::python {
namespace {

using namespace ndimage;
using counts = std::vector<std::int64_t>;

boundary boundary_named(const std::string& name) {
  if (name == "reflect" || name == "grid-mirror") return boundary::reflect;
  if (name == "mirror") return boundary::mirror;
  if (name == "nearest") return boundary::nearest;
  if (name == "wrap" || name == "grid-wrap") return boundary::wrap;
  if (name == "constant" || name == "grid-constant") return boundary::constant;
  throw value_error("ls::ndimage: there is no mode '" + name + "'; use reflect, mirror, nearest, wrap or constant");
}

footprint footprint_of(const counts& size, const std::optional<array>& mask) {
  return mask ? footprint{*mask} : footprint{size};
}

}  // namespace

LOCKSTEP_BINDINGS(m) {
  // A filter's options, with the filters as their methods.
  nb::class_<options> type{m, "_Filters"};
  type.def("__init__", [](options* self, const std::vector<std::string>& mode, double cval, const counts& origin,
                          std::optional<dtype> output, const std::optional<std::vector<int>>& axes) {
    std::vector<boundary> modes;
    for (const std::string& each : mode) modes.push_back(boundary_named(each));
    new (self) options{modes, cval, origin, output, axes};
  });

  for (const auto& [name, filter] : {std::pair{"correlate", &ndimage::correlate}, {"convolve", &ndimage::convolve}})
    type.def(name, [filter](const options& how, const array& input, const array& weights) {
      return filter(input, weights, how);
    });
  for (const auto& [name, filter] : {std::pair{"sobel", &sobel}, {"prewitt", &prewitt}})
    type.def(name, [filter](const options& how, const array& input, int axis) { return filter(input, axis, how); });
  for (const auto& [name, filter] : {std::pair{"correlate1d", &correlate1d}, {"convolve1d", &convolve1d}})
    type.def(name, [filter](const options& how, const array& input, const array& weights, int axis) {
      return filter(input, weights, axis, how);
    });
  type.def("laplace", [](const options& how, const array& input) { return laplace(input, how); });
  type.def("uniform_filter",
           [](const options& how, const array& input, const counts& size) { return uniform_filter(input, size, how); });

  type.def("gaussian_filter", [](const options& how, const array& input, const std::vector<double>& sigma,
                                 const std::vector<int>& order, double truncate, const counts& radius) {
    return gaussian_filter(input, sigma, order, how, {truncate, radius});
  });
  for (const auto& [name, filter] : {std::pair{"gaussian_laplace", &gaussian_laplace},
                                     {"gaussian_gradient_magnitude", &gaussian_gradient_magnitude}})
    type.def(name, [filter](const options& how, const array& input, const std::vector<double>& sigma, double truncate,
                            const counts& radius) { return filter(input, sigma, how, {truncate, radius}); });

  for (const auto& [name, filter] : {std::pair{"minimum_filter", &minimum_filter},
                                     {"maximum_filter", &maximum_filter},
                                     {"median_filter", &median_filter}})
    type.def(name, [filter](const options& how, const array& input, const counts& size,
                            const std::optional<array>& mask) { return filter(input, footprint_of(size, mask), how); });
  type.def("rank_filter",
           [](const options& how, const array& input, std::int64_t rank, const counts& size,
              const std::optional<array>& mask) { return rank_filter(input, rank, footprint_of(size, mask), how); });
  type.def("percentile_filter", [](const options& how, const array& input, double percentile, const counts& size,
                                   const std::optional<array>& mask) {
    return percentile_filter(input, percentile, footprint_of(size, mask), how);
  });
}

}  // namespace lockstep::python
