// lockstep._core
#include "ndarray.hpp"
#include "source_lines.hpp"
#include "ufunc.hpp"

NB_MODULE(_core, handle) {
  using namespace lockstep::python;
  nb::set_leak_warnings(false);  // the types, and through them their methods, live until the process ends
  core_module m{handle};
  m.attr("__version__") = LOCKSTEP_VERSION;
  nb::class_<package_hooks>(m, "_Hooks")
      .def_rw("device", &package_hooks::device)
      .def_rw("empty", &package_hooks::empty)
      .def_rw("host_indices", &package_hooks::host_indices)
      .def_rw("copy_of_cuda_array", &package_hooks::copy_of_cuda_array);
  m.attr("_hooks") = nb::cast(&hooks, nb::rv_policy::reference);
  install_wait_hooks();
  install_source_hook();
  import_numpy();
  add_errors(m);
  add_ndarray(m);
  add_ufunc_type(m);
  for (const auto bind : binder::all()) bind(m);
}
