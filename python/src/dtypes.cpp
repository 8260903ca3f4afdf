#include "dtypes.hpp"

#include <lockstep/error.hpp>

#include <nanobind/stl/string_view.h>

namespace lockstep::python {
namespace {

struct numpy_type {
  nb::handle type, scalar_class;
};

numpy_type& in_numpy(dtype type) {
  static constinit numpy_type rows[std::size(detail::dtype_table)];
  return rows[&detail::traits_of(type) - detail::dtype_table];
}

}  // namespace

void import_numpy() {
  const auto kept = [](const char* name) { return imported("numpy", name).release(); };
  numpy = {kept("dtype"),      kept("generic"), kept("ndarray"), kept("asarray"),
           kept("asanyarray"), kept("empty"),   kept("can_cast")};
  for (const detail::dtype_traits& row : detail::dtype_table) {
    const nb::handle type = numpy.dtype_class(row.name).release();
    in_numpy(row.type) = {type, nb::object(type.attr("type")).release()};
  }
}

bool is_numpy_scalar_of(PyObject* object, dtype type) {
  return in_numpy(type).scalar_class.is(nb::handle{object}.type());
}

dtype to_dtype(nb::handle object) {
  for (const detail::dtype_traits& row : detail::dtype_table)
    if (object.is(in_numpy(row.type).type) || object.is(in_numpy(row.type).scalar_class)) return row.type;
  const nb::object type = numpy.dtype_class(object);
  for (const detail::dtype_traits& row : detail::dtype_table)
    if (type.equal(in_numpy(row.type).type)) return row.type;
  if (nb::cast<std::string_view>(type.attr("kind")) == "V")
    throw type_error("Lockstep has no records; keep an array for each field. lockstep.read_table reads named columns");
  std::string message = "Lockstep has no " + repr_of(type);
  const char* separator = "; it has ";
  for (const detail::dtype_traits& row : detail::dtype_table)
    message.append(std::exchange(separator, ", ")).append(row.name);
  throw type_error(message);
}

nb::object to_python(dtype type) { return nb::borrow(in_numpy(type).type); }

}  // namespace lockstep::python
