// lockstep._core
#include "ndarray.hpp"

namespace lockstep::python {
namespace {

std::vector<void (*)(nb::module_&)>& binders() {
  static std::vector<void (*)(nb::module_&)> all;
  return all;
}

}  // namespace

binder::binder(void (*bind)(nb::module_&)) { binders().push_back(bind); }

nb::object package_attribute(const char* module, const char* name) { return nb::module_::import_(module).attr(name); }

}  // namespace lockstep::python

NB_MODULE(_core, m) {
  using namespace lockstep::python;
  nb::set_leak_warnings(false);  // the types, and through them their methods, live until the process ends
  m.attr("__version__") = LOCKSTEP_VERSION;
  add_wait_hooks();
  add_errors(m);
  add_conversions(m);
  add_ndarray(m);
  add_ufunc_type(m);
  for (const auto bind : binders()) bind(m);
}
