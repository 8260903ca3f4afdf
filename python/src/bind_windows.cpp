// Windows for spectral analysis.
#include <lockstep/array/windows.hpp>

#include "binding.hpp"

namespace lockstep::python {

LOCKSTEP_BINDINGS(m) {
  struct row {
    const char* name;
    array (*make)(detail::whole_number, device);
    const char* doc;
  };
  for (const row& each : {row{"bartlett", bartlett, "The triangular window of M points."},
                          row{"blackman", blackman, "Blackman's window of M points."},
                          row{"hamming", hamming, "Hamming's window of M points."},
                          row{"hanning", hanning, "The raised cosine of M points."}})
    m.def(
        each.name, [make = each.make](std::int64_t length) { return make(length, default_device()); }, "M"_a, each.doc);
  m.def(
      "kaiser", [](std::int64_t length, double beta) { return kaiser(length, beta); }, "M"_a, "beta"_a,
      "Kaiser's window of M points. A larger beta gives a narrower one.");
}

}  // namespace lockstep::python
