// The ufunc type, and its plain call. lockstep/_ufunc.py adds keywords and methods.
#include "ndarray.hpp"

#include <structmember.h>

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

template <class Result, class... Inputs>
PyObject* call(PyObject* self, PyObject* const* arguments, std::size_t count, PyObject* keywords) {
  return guarded([&] {
    if (keywords != nullptr || PyVectorcall_NARGS(count) != sizeof...(Inputs))
      return PyObject_Vectorcall(nb::getattr(self, "_call").ptr(), arguments, PyVectorcall_NARGS(count), keywords);
    const auto function = reinterpret_cast<Result (*)(Inputs...)>(reinterpret_cast<ufunc_object*>(self)->function);
    const auto finish = [](Result made) {
      if constexpr (std::is_same_v<Result, array>) {
        return wrap_new(std::move(made));
      } else {
        return nb::make_tuple(std::move(made.first), std::move(made.second)).release().ptr();
      }
    };
    if constexpr (sizeof...(Inputs) == 1) {
      if (const ndarray_object* const held = as_object(arguments[0])) return finish(function(held->value));
      const beside nothing{Py_None};
      return finish(function(to_array(arguments[0])));
    } else {
      return finish(function(operand_beside(arguments[0], arguments[1]), operand_beside(arguments[1], arguments[0])));
    }
  });
}

template <class Result, class... Inputs>
void add(nb::module_& m, const char* name, Result (*function)(Inputs...), const char* doc) {
  const nb::object made = nb::steal(PyType_GenericAlloc(ufunc_type, 0));
  if (!made.is_valid()) throw nb::python_error();
  auto& parts = *reinterpret_cast<ufunc_object*>(made.ptr());
  parts.call = call<Result, Inputs...>;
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
