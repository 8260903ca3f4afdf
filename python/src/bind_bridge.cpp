// Hands the conversions to lockstep._mpi.
#include "binning.hpp"
#include "bridge.hpp"

namespace lockstep::python {

LOCKSTEP_BINDINGS(m) {
  static constexpr bridge functions{to_array, to_target, [](array a) { return to_python(std::move(a)).value; },
                                    to_binning};
  m.attr("_bridge") = nb::capsule(&functions, bridge::name);
}

}  // namespace lockstep::python
