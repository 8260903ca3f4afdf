#include "host_arrays.hpp"

#include <lockstep/array/views.hpp>
#include <lockstep/detail/ready_items.hpp>
#include <lockstep/error.hpp>

#include "host_constants.hpp"
#include "object.hpp"
#include "waiting.hpp"

#include <algorithm>
#include <complex>

namespace lockstep::python {
namespace {

/// An object's buffer, for as long as this lives.
class python_buffer {
public:
  python_buffer(nb::handle object, int flags) {
    if (PyObject_GetBuffer(object.ptr(), &view_, flags) != 0) throw nb::python_error();
  }
  python_buffer(const python_buffer&) = delete;
  python_buffer& operator=(const python_buffer&) = delete;
  ~python_buffer() { PyBuffer_Release(&view_); }

  [[nodiscard]] const Py_buffer* get() const { return &view_; }
  const Py_buffer* operator->() const { return &view_; }

private:
  Py_buffer view_{};
};

/// Raises `RecursionError` before the stack runs out, as it would for a list that holds itself.
struct recursion_guard {
  recursion_guard() {
    if (Py_EnterRecursiveCall(" while searching nested lists") != 0) throw nb::python_error();
  }
  recursion_guard(const recursion_guard&) = delete;
  recursion_guard& operator=(const recursion_guard&) = delete;
  ~recursion_guard() { Py_LeaveRecursiveCall(); }
};

/// Only an array's own attributes count: on a table, `units` may be a column, and on a file's variable a remark.
nb::object unit_of(nb::handle object) {
  for (const char* const name : {"unit", "units"}) {
    if (!is_instance(object.ptr(), numpy.ndarray) && !nb::hasattr(object.type(), name)) continue;
    if (nb::object unit = nb::getattr(object, name, nb::none()); !unit.is_none()) return unit;
  }
  return nb::none();
}

bool has_masked_elements(nb::handle object) {
  if (!is_instance(object.ptr(), numpy.ndarray)) return false;
  const nb::object mask = nb::getattr(object, "mask", nb::none());
  if (!is_instance(mask.ptr(), numpy.ndarray) && !is_numpy_scalar(mask.ptr())) return false;
  return nb::object(mask.attr("dtype")).equal(to_python(bool_)) && static_cast<bool>(nb::bool_(mask.attr("any")()));
}

template <class Integers>
nb::list as_list(const Integers& values) {
  nb::list list;
  for (const auto each : values) list.append(each);
  return list;
}

nb::object download_in_c_order(const array& from) {
  await_unbounded_loops(from.device());
  nb::object host = numpy.empty(as_list(from.shape()), to_python(from.dtype()));
  const python_buffer bytes{host, PyBUF_WRITABLE | PyBUF_C_CONTIGUOUS};
  const without_gil waiting;
  detail::read_elements(from, from.dtype(), bytes->buf);
  return host;
}

template <class T>
nb::object read_as(const array& a) {
  T value;
  {
    const without_gil waiting;
    value = a.item<T>();
  }
  if constexpr (detail::complex_number<T>) {
    return nb::steal(PyComplex_FromDoubles(value.real(), value.imag()));
  } else {
    return nb::cast(value);
  }
}

template <class T>
nb::object read_ready_as(const array& a) {
  T value;
  if (!detail::read_ready_item(a, &value)) return {};
  return nb::cast(value);
}

nb::object awaited_item_of(array a) {  // NOLINT(*-unnecessary-value-param): another thread may set the object's shape
  await_unbounded_loops(a.device());
  switch (kind_of(a.dtype())) {
    case dtype_kind::boolean: return read_as<bool>(a);
    case dtype_kind::signed_integer: return read_as<std::int64_t>(a);
    case dtype_kind::unsigned_integer: return read_as<std::uint64_t>(a);
    case dtype_kind::floating: return read_as<double>(a);
    case dtype_kind::complex: break;
  }
  return read_as<std::complex<double>>(a);
}

}  // namespace

void require_bare_numbers(nb::handle object) {
  PyObject* const given = object.ptr();
  if (PyFloat_CheckExact(given) || PyLong_CheckExact(given) || numpy.ndarray.is(object.type())) return;
  if (PyBool_Check(given) || PyComplex_CheckExact(given) || is_numpy_scalar(given) || is_array(object)) return;
  if (PyList_Check(given) || PyTuple_Check(given)) {
    const recursion_guard guard;
    for (Py_ssize_t k = 0; k < PySequence_Fast_GET_SIZE(given); ++k)
      require_bare_numbers(PySequence_Fast_GET_ITEM(given, k));
    return;
  }
  if (is_instance(given, imported("collections", "deque"))) {
    require_bare_numbers(nb::tuple(object));
    return;
  }
  const auto class_name = [&] { return std::string{nb::str(object.type().attr("__name__")).c_str()}; };
  if (const nb::object unit = unit_of(object); !unit.is_none())
    throw type_error("Lockstep's arrays have no units, but this " + class_name() + " has the unit '" +
                     nb::str(unit).c_str() +
                     "'; pass its numbers in the unit that you mean, as with .to_value(unit) or .m_as(unit)");
  if (has_masked_elements(object))
    throw type_error(
        "Lockstep's arrays have no mask, but this " + class_name() +
        " has masked elements; pass .filled(value) or .compressed(), or pass its data and its mask as two arrays");
}

bool is_plain_host_data(PyObject* object) {
  if (!PyList_CheckExact(object) && !PyTuple_CheckExact(object)) return numpy.ndarray.is(nb::handle{object}.type());
  PyObject** const items = PySequence_Fast_ITEMS(object);
  return std::all_of(items, items + Py_SIZE(object),
                     [](PyObject* each) { return PyLong_Check(each) || PyFloat_Check(each); });
}

array upload(nb::handle object, std::optional<dtype> type, device on, host_data_use use) {
  require_bare_numbers(object);
  // An object that is no array itself, such as a variable in a file, may turn into a masked one.
  nb::object host = numpy.asanyarray(object, type ? to_python(*type) : nb::none());
  if (!host.is(object)) require_bare_numbers(host);
  if (!type) type = to_dtype(host.attr("dtype").attr("type"));  // whatever its byte order
  host = numpy.asarray(host, to_python(*type));

  const python_buffer given{host, PyBUF_STRIDES};
  const shape extents = std::vector<std::int64_t>(given->shape, given->shape + given->ndim);
  if (PyBuffer_IsContiguous(given.get(), 'C') != 0) {
    if (use == host_data_use::constant)
      return upload_constant({static_cast<const std::byte*>(given->buf), static_cast<std::size_t>(given->len)}, *type,
                             extents, on);
    const without_gil copying;
    return detail::upload(given->buf, given->len / given->itemsize, *type, extents, on);
  }
  const std::vector<int> stored = detail::stored_axes(extents, {given->strides, given->strides + given->ndim});
  const python_buffer packed{numpy.asarray(host.attr("transpose")(as_list(stored)), nb::none(), "C"),
                             PyBUF_C_CONTIGUOUS};
  const without_gil copying;
  return detail::upload(packed->buf, *type, extents, stored, on);
}

nb::object download(const array& from, storage_order order) {
  if (order == storage_order::fortran) return download_in_c_order(transpose(from)).attr("T");
  if (order == storage_order::c || is_contiguous(from)) return download_in_c_order(from);
  const std::vector<int> stored = detail::stored_axes(from.shape(), strides_of(from));
  std::vector<int> back(stored.size());
  for (int k = 0; k < from.ndim(); ++k) back[stored[k]] = k;
  return download_in_c_order(transpose(from, stored)).attr("transpose")(as_list(back));
}

nb::object ready_item_of(const array& a) {
  switch (a.dtype()) {
    case bool_: return read_ready_as<bool>(a);
    case int8: return read_ready_as<std::int8_t>(a);
    case int16: return read_ready_as<std::int16_t>(a);
    case int32: return read_ready_as<std::int32_t>(a);
    case int64: return read_ready_as<std::int64_t>(a);
    case uint8: return read_ready_as<std::uint8_t>(a);
    case uint16: return read_ready_as<std::uint16_t>(a);
    case uint32: return read_ready_as<std::uint32_t>(a);
    case uint64: return read_ready_as<std::uint64_t>(a);
    case float32: return read_ready_as<float>(a);
    case float64: return read_ready_as<double>(a);
    default: return {};
  }
}

nb::object item_of(const array& a) {
  if (nb::object ready = ready_item_of(a); ready.is_valid()) return ready;
  return awaited_item_of(a);
}

}  // namespace lockstep::python
