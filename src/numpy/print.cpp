// An array as text.
#include <lockstep/array/creation.hpp>

#include "ir/types.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <complex>
#include <ostream>

namespace lockstep {
namespace {

constexpr std::int64_t most_elements = 1000, shown_at_each_end = 3;

template <class T>
std::vector<std::string> texts_of(const array& a) {
  std::vector<std::string> texts;
  for (const T each : to_vector<T>(a)) {
    if constexpr (detail::complex_number<T>)
      texts.push_back(fmt::format("{}{:+}i", each.real(), each.imag()));
    else
      texts.push_back(fmt::format("{}", each));
  }
  return texts;
}

std::vector<std::string> texts_of(const array& a) {
  if (a.dtype() == bool_) return texts_of<bool>(a);
  if (a.dtype() == complex64) return texts_of<std::complex<float>>(a);
  if (a.dtype() == complex128) return texts_of<std::complex<double>>(a);
  return ir::with_type(a.dtype(), [&]<class T>(T) { return texts_of<T>(a); });
}

std::string nested(const array& a, bool abridged, std::size_t indent) {
  if (a.ndim() == 0) return texts_of(a)[0];
  const auto entries = [&](const array& part) {
    if (part.ndim() == 1) return texts_of(part);
    std::vector<std::string> rows;
    for (std::int64_t k = 0; k < part.shape(0); ++k) rows.push_back(nested(part[k], abridged, indent + 1));
    return rows;
  };
  const bool cut = abridged && a.shape(0) > 2 * shown_at_each_end;
  std::vector<std::string> shown = entries(cut ? a[slice{0, shown_at_each_end}] : a[slice{}]);
  if (cut) {
    shown.emplace_back("...");
    std::ranges::move(entries(a[slice{-shown_at_each_end, end}]), std::back_inserter(shown));
  }
  return fmt::format("[{}]", fmt::join(shown, a.ndim() == 1 ? ", " : ",\n" + std::string(indent + 1, ' ')));
}

}  // namespace

std::ostream& operator<<(std::ostream& out, const array& a) {
  return out << (a.size() == 0 ? "[]" : nested(a, a.size() > most_elements, 0));
}

}  // namespace lockstep
