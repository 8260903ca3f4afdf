// The ufunc type, and its plain call. lockstep/_ufunc.py adds keywords and methods.
#include "ufunc.hpp"

#include "binding.hpp"

#include <structmember.h>

#include <algorithm>
#include <cmath>

namespace lockstep::python {
namespace {

struct ufunc_object {
  PyObject header;
  vectorcallfunc call;
  void (*function)();
  int inputs, outputs;
  PyObject* attributes;
};

PyTypeObject* ufunc_type = nullptr;

template <class Result>
Result apply(Result (*function)(array), PyObject* const* inputs) {
  if (const ndarray_object* const held = as_object(inputs[0])) return function(held->value);
  const host_data_scope scope{Py_None};
  return function(to_array(inputs[0]));
}

template <class Result>
Result apply(Result (*function)(operand, operand), PyObject* const* inputs) {
  return function(to_operand_with(inputs[0], inputs[1]), to_operand_with(inputs[1], inputs[0]));
}

/// The array that is given as `out`, if the call has that and its inputs, and nothing else.
const ndarray_object* lone_out(PyObject* const* arguments, Py_ssize_t count, PyObject* keywords, Py_ssize_t inputs) {
  const bool has_it = keywords == nullptr
                          ? count == inputs + 1
                          : count == inputs && PyTuple_GET_SIZE(keywords) == 1 &&
                                PyUnicode_CompareWithASCIIString(PyTuple_GET_ITEM(keywords, 0), "out") == 0;
  return has_it ? as_object(arguments[inputs]) : nullptr;
}

/// Unlike comparing their shapes, it allocates nothing.
bool have_same_shape(const array& a, const array& b) {
  const int rank = a.ndim();
  bool are_equal = rank == b.ndim();
  for (int axis = 0; are_equal && axis < rank; ++axis) are_equal = a.shape(axis) == b.shape(axis);
  return are_equal;
}

template <class Result, class... Inputs>
PyObject* call(PyObject* self, PyObject* const* arguments, std::size_t flagged_count, PyObject* keywords) {
  return guarded([&] {
    constexpr Py_ssize_t inputs = sizeof...(Inputs);
    const Py_ssize_t count = PyVectorcall_NARGS(flagged_count);
    const auto function = reinterpret_cast<Result (*)(Inputs...)>(reinterpret_cast<ufunc_object*>(self)->function);
    const bool is_plain = keywords == nullptr && count == inputs;
    if constexpr (std::is_same_v<Result, array>) {
      if (is_plain) return wrap_new(apply(function, arguments));
      if (const ndarray_object* const out = lone_out(arguments, count, keywords, inputs)) {
        array made = apply(function, arguments);
        if (made.dtype() == out->value.dtype() && have_same_shape(made, out->value)) {
          write_all(to_target(arguments[inputs]), std::move(made));
          return Py_NewRef(arguments[inputs]);
        }
      }
    } else if (is_plain) {
      return nb::cast(apply(function, arguments)).release().ptr();
    }
    return PyObject_Vectorcall(nb::getattr(self, "_call").ptr(), arguments, count, keywords);
  });
}

/// None equals no number, as a NaN does, but it equals itself.
PyObject* call_equality(PyObject* self, PyObject* const* arguments, std::size_t flagged_count, PyObject* keywords) {
  const Py_ssize_t count = PyVectorcall_NARGS(flagged_count);
  if (count < 2 || (arguments[0] != Py_None && arguments[1] != Py_None))
    return call<array, operand, operand>(self, arguments, flagged_count, keywords);
  return guarded([&] {
    const nb::float_ stand_in{arguments[0] == arguments[1] ? 0 : std::nan("")};
    std::vector<PyObject*> replaced(arguments,
                                    arguments + count + (keywords != nullptr ? PyTuple_GET_SIZE(keywords) : 0));
    std::replace(replaced.begin(), replaced.begin() + 2, Py_None, stand_in.ptr());
    return call<array, operand, operand>(self, replaced.data(), count, keywords);
  });
}

template <class Result, class... Inputs>
void add(nb::module_& m, const char* name, Result (*function)(Inputs...), const char* doc,
         vectorcallfunc entry = call<Result, Inputs...>) {
  const nb::object made = nb::steal(PyType_GenericAlloc(ufunc_type, 0));
  if (!made.is_valid()) throw nb::python_error();
  auto& parts = *reinterpret_cast<ufunc_object*>(made.ptr());
  parts.call = entry;
  parts.function = reinterpret_cast<void (*)()>(function);
  parts.inputs = sizeof...(Inputs);
  parts.outputs = std::is_same_v<Result, array> ? 1 : 2;
  made.attr("__name__") = name;
  made.attr("__doc__") = doc;
  m.attr(name) = made;
}

PyMemberDef members[] = {
    {"__vectorcalloffset__", T_PYSSIZET, offsetof(ufunc_object, call), READONLY, nullptr},
    {"__dictoffset__", T_PYSSIZET, offsetof(ufunc_object, attributes), READONLY, nullptr},
    {"nin", T_INT, offsetof(ufunc_object, inputs), READONLY, "The number of inputs."},
    {"nout", T_INT, offsetof(ufunc_object, outputs), READONLY, "The number of outputs."},
    {},
};

}  // namespace

void def_ufunc(nb::module_& m, const char* name, array (*function)(array), const char* doc) {
  add(m, name, function, doc);
}
void def_ufunc(nb::module_& m, const char* name, array (*function)(operand, operand), const char* doc) {
  add(m, name, function, doc);
}
void def_ufunc(nb::module_& m, const char* name, std::pair<array, array> (*function)(array), const char* doc) {
  add(m, name, function, doc);
}
void def_ufunc(nb::module_& m, const char* name, std::pair<array, array> (*function)(operand, operand),
               const char* doc) {
  add(m, name, function, doc);
}
void def_equality_ufunc(nb::module_& m, const char* name, array (*function)(operand, operand), const char* doc) {
  add(m, name, function, doc, call_equality);
}

void add_ufunc_type(nb::module_& m) {
  static char doc[] = "A function of each element, with NumPy's keywords and methods.";
  PyType_Slot slots[] = {
      {Py_tp_doc, doc}, {Py_tp_members, members}, {Py_tp_call, reinterpret_cast<void*>(PyVectorcall_Call)}, {}};
  PyType_Spec specification{"lockstep.ufunc", sizeof(ufunc_object), 0,
                            Py_TPFLAGS_DEFAULT | Py_TPFLAGS_HAVE_VECTORCALL | Py_TPFLAGS_DISALLOW_INSTANTIATION, slots};
  PyObject* const type = PyType_FromSpec(&specification);
  if (type == nullptr) throw nb::python_error();
  ufunc_type = reinterpret_cast<PyTypeObject*>(type);
  m.attr("ufunc") = nb::handle{type};
}

}  // namespace lockstep::python
