// `kernel[blocks, threads](...)`: from Python's arguments to a launch. Python is called only for what is new or
// foreign.
#include <lockstep/array/sharing.hpp>
#include <lockstep/array/views.hpp>
#include <lockstep/detail/array_argument.hpp>
#include <lockstep/detail/generated_kernel.hpp>
#include <lockstep/settings.hpp>

#include "binding.hpp"

#include <dlfcn.h>

#include <algorithm>
#include <cstring>
#include <list>

namespace lockstep::python {
namespace {

constexpr std::size_t most_parameter_bytes = 4096, least_slot_bytes = 16;
constexpr int deepest_tuple = 32;

[[noreturn]] void refuse_size() {
  throw nb::value_error("a kernel's arguments may take 4096 bytes; put the numbers in an array");
}

/// All that compiled code may assume of one argument. The items of a tuple follow it.
struct argument_kind {
  enum class family : std::uint8_t { number, array, tuple, none };

  family is = family::none;
  dtype type = bool_;
  bool unit_stride = false;  ///< along the last axis
  bool writable = false;
  bool aliased = false;                ///< its memory may also be another argument's, which has another type
  int rank = 0;                        ///< or the length of a tuple
  PyTypeObject* tuple_type = nullptr;  ///< the kernel's translations keep it alive

  bool operator==(const argument_kind&) const = default;
};
using family = argument_kind::family;

/// A number or an array, which becomes one parameter.
struct leaf {
  const array* elements = nullptr;
  std::array<std::byte, 16> number{};
};

/// The arguments of one call, with tuples flattened.
class call_arguments {
public:
  explicit call_arguments(const nb::tuple& given) {
    kinds.reserve(given.size());
    leaves.reserve(given.size());
    all_native = add_items(given.ptr(), 0);
    if (leaves.size() > most_parameter_bytes / least_slot_bytes) refuse_size();  // before it is translated
  }

  [[nodiscard]] device target() const {
    const auto first = std::ranges::find_if(leaves, &leaf::elements);
    return first == leaves.end() ? default_device() : first->elements->device();
  }

  std::vector<argument_kind> kinds;
  std::vector<leaf> leaves;
  bool all_native = false;  ///< otherwise the lists are incomplete

private:
  bool add_items(PyObject* tuple, int depth) {
    if (depth > deepest_tuple)
      throw nb::value_error("a kernel's tuples may be nested 32 deep; pass their items, or an array");
    for (Py_ssize_t at = 0; at < PyTuple_GET_SIZE(tuple); ++at)
      if (!add(PyTuple_GET_ITEM(tuple, at), depth)) return false;
    return true;
  }

  bool add(PyObject* given, int depth) {
    if (const ndarray_object* const held = as_object(given)) {
      add_array(held->value, !held->is_scalar && is_writable(held->value));
    } else if (PyFloat_Check(given)) {
      add_number(PyFloat_AS_DOUBLE(given));
    } else if (PyBool_Check(given)) {
      add_number(given == Py_True);
    } else if (PyLong_Check(given)) {
      add_integer(given);
    } else if (PyComplex_Check(given)) {
      const Py_complex parts = PyComplex_AsCComplex(given);
      add_bytes(complex128, &parts);
    } else if (given == Py_None) {
      kinds.emplace_back();
    } else if (PyTuple_Check(given)) {
      kinds.push_back(
          {.is = family::tuple, .rank = static_cast<int>(PyTuple_GET_SIZE(given)), .tuple_type = Py_TYPE(given)});
      return add_items(given, depth + 1);
    } else if (is_numpy_scalar(given) && !PySequence_Check(given)) {  // no record or text
      add_numpy_scalar(given);
    } else {
      return false;
    }
    return true;
  }

  void add_array(const array& given, bool writable) {
    const int rank = given.ndim();
    kinds.push_back(
        {family::array, given.dtype(), rank > 0 && strides_of(given)[rank - 1] == 1, writable, false, rank});
    leaves.push_back({.elements = &given});
  }

  void add_integer(PyObject* given) {
    int overflow = 0;
    const long long value = PyLong_AsLongLongAndOverflow(given, &overflow);
    if (overflow == 0) return add_number(value);
    const unsigned long long large = PyLong_AsUnsignedLongLong(given);
    if (PyErr_Occurred() == nullptr) return add_number(large);
    PyErr_SetString(PyExc_OverflowError, "a kernel's integers have 64 bits, and an argument needs more; pass a float");
    throw nb::python_error();
  }

  void add_numpy_scalar(nb::handle given) {
    const dtype type = to_dtype(given.type());
    Py_buffer bytes;
    if (PyObject_GetBuffer(given.ptr(), &bytes, PyBUF_SIMPLE) != 0) throw nb::python_error();
    add_bytes(type, bytes.buf);
    PyBuffer_Release(&bytes);
  }

  template <class T>
  void add_number(T value) {
    add_bytes(dtype_of<T>, &value);
  }

  void add_bytes(dtype type, const void* value) {
    kinds.push_back({.is = family::number, .type = type});
    std::memcpy(leaves.emplace_back().number.data(), value, itemsize(type));
  }
};

const char* name_of(family kind) {
  switch (kind) {
    case family::number: return "number";
    case family::array: return "array";
    case family::tuple: return "tuple";
    case family::none: break;
  }
  return "none";
}

/// A flat tuple, with the fields of an `ArgumentKind` for each.
nb::tuple describe(const std::vector<argument_kind>& kinds) {
  nb::list all;
  for (const argument_kind& each : kinds) {
    const nb::handle tuple_type = each.tuple_type != nullptr ? reinterpret_cast<PyObject*>(each.tuple_type) : Py_None;
    all.append(nb::make_tuple(name_of(each.is), each.type, each.rank, each.unit_stride, each.writable, each.aliased,
                              tuple_type));
  }
  return nb::tuple{all};
}

detail::value_class value_class_of(dtype type) {
  switch (kind_of(type)) {
    case dtype_kind::boolean:
    case dtype_kind::unsigned_integer: return detail::value_class::unsigned_integer;
    case dtype_kind::signed_integer: return detail::value_class::signed_integer;
    case dtype_kind::floating: return detail::value_class::real;
    case dtype_kind::complex: break;
  }
  return detail::value_class::other;
}

/// An array travels as an `mdspan`, or as a `span` if it has no axes.
detail::parameter_form form_of(const argument_kind& kind, bool writes) {
  const detail::value_form element{value_class_of(kind.type), itemsize(kind.type), false};
  if (kind.is == family::number) return {element.bytes, -1, false, element};
  return {sizeof(void*) + sizeof(index_t) * std::max(1, 2 * kind.rank), kind.rank, writes, element};
}

constexpr std::size_t slot_bytes(const detail::parameter_form& form) {
  return (form.bytes + least_slot_bytes - 1) / least_slot_bytes * least_slot_bytes;
}

/// A kernel, compiled for one list of argument kinds.
struct variant {
  std::vector<argument_kind> kinds;
  math_mode mode = math_mode::reproducible;
  std::vector<detail::parameter_form> parameters;
  const runtime::kernel* code = nullptr;
  bool prints = false;
  /// The compiler assumes that these pairs of parameters do not overlap: arrays of two types, of which one is written.
  std::vector<std::pair<std::size_t, std::size_t>> assumed_apart;
};

/// The base of the Python class that has `_generated`, `_launch_foreign` and `_check_stream`.
struct dispatcher {
  std::list<variant> variants;  // a list, since another thread may add one while a launch waits
};

struct generated_text {
  explicit generated_text(nb::handle generated)
      : source(nb::cast<std::string>(generated.attr("source"))),
        function(nb::cast<std::string>(generated.attr("function"))),
        name(nb::cast<std::string>(generated.attr("name"))) {}

  [[nodiscard]] detail::generated_kernel view() const { return {source, function, name}; }

  std::string source, function, name;
};

std::vector<std::pair<std::size_t, std::size_t>> pairs_of_two_types(const call_arguments& given,
                                                                    std::span<const detail::parameter_form> forms) {
  std::vector<std::pair<std::size_t, std::size_t>> pairs;
  for (std::size_t second = 0; second < forms.size(); ++second) {
    for (std::size_t first = 0; first < second; ++first) {
      const array *const a = given.leaves[first].elements, *const b = given.leaves[second].elements;
      if (a != nullptr && b != nullptr && a->dtype() != b->dtype() && (forms[first].writes || forms[second].writes))
        pairs.emplace_back(first, second);
    }
  }
  return pairs;
}

variant compile_variant(nb::handle kernel, const call_arguments& given) {
  const nb::object generated = kernel.attr("_generated")(describe(given.kinds));
  variant made;
  made.kinds = given.kinds;
  made.mode = get_math_mode();
  made.prints = nb::cast<bool>(generated.attr("prints"));
  std::size_t bytes = 0;
  for (const argument_kind& kind : given.kinds) {
    if (kind.is != family::number && kind.is != family::array) continue;
    const nb::object parameter = generated.attr("parameters")[made.parameters.size()];
    const bool writes = nb::cast<bool>(parameter.attr("written"));
    if (writes && !kind.writable) {
      throw nb::value_error(
          nb::str("the kernel writes to '{}', which is read-only; pass a copy").format(parameter.attr("name")).c_str());
    }
    bytes += slot_bytes(made.parameters.emplace_back(form_of(kind, writes)));
  }
  if (bytes > most_parameter_bytes) refuse_size();
  if (std::ranges::none_of(given.kinds, &argument_kind::aliased))
    made.assumed_apart = pairs_of_two_types(given, made.parameters);

  const generated_text text{generated};
  const device on = given.target();
  const without_gil compiling;
  made.code = &detail::compile_generated(on, text.view(), made.parameters);
  return made;
}

/// The first byte of an array and the one after its last, from its slot: the address, the extents and the strides.
std::pair<index_t, index_t> bounds_of(const void* slot, const detail::parameter_form& form) {
  const auto* const words = static_cast<const index_t*>(slot);
  const auto element_bytes = static_cast<index_t>(form.element.bytes);
  index_t low = words[0], high = low + element_bytes;
  for (int axis = 0; axis < form.rank; ++axis) {
    const index_t reach = (words[1 + axis] - 1) * words[1 + form.rank + axis] * element_bytes;
    (reach < 0 ? low : high) += reach;
  }
  return {low, words[0] == 0 ? low : high};  // an empty array has no address
}

/// False, with nothing launched, if arrays overlap that the variant assumes apart.
bool submit(const variant& chosen, const launch_config& config, const call_arguments& given, const queue& on) {
  detail::launch_context launch{on, *chosen.code, config};
  alignas(16) index_t values[most_parameter_bytes / sizeof(index_t)];
  void* addresses[most_parameter_bytes / least_slot_bytes + 1];
  index_t* next = values;
  for (std::size_t at = 0; at < given.leaves.size(); ++at) {
    const detail::parameter_form& form = chosen.parameters[at];
    if (const array* const elements = given.leaves[at].elements) {
      void* const first = detail::lend_array(launch, *elements, {elements->dtype(), form.rank, form.writes}, next + 1,
                                             next + 1 + form.rank);
      std::memcpy(next, static_cast<const void*>(&first), sizeof first);
    } else {
      std::memcpy(next, given.leaves[at].number.data(), form.bytes);
    }
    addresses[at] = next;
    next += slot_bytes(form) / sizeof(index_t);
  }
  for (const auto& [first, second] : chosen.assumed_apart) {
    const auto [low, high] = bounds_of(addresses[first], chosen.parameters[first]);
    const auto [other_low, other_high] = bounds_of(addresses[second], chosen.parameters[second]);
    if (low < other_high && other_low < high) return false;
  }
  launch.submit(addresses);
  return true;
}

/// Waits, so that the text reaches `sys.stdout`, which may be a notebook's cell, in the program's order.
bool submit_and_print(const variant& chosen, const launch_config& config, const call_arguments& given,
                      const queue& on) {
  const detail::print_capture capture;
  std::exception_ptr failure;
  try {
    if (!submit(chosen, config, given, on)) return false;
    const without_gil waiting;
    on.synchronize();
  } catch (...) {
    failure = std::current_exception();
  }
  const std::string text = detail::print_capture::take();
  nb::print(nb::str(text.data(), text.size()), nb::str(""));
  if (failure) std::rethrow_exception(failure);
  return true;
}

/// What `kernel[blocks, threads]` gives.
struct configured_kernel {
  nb::object kernel;
  launch_config config;
};

/// As `submit`, with the variant for these kinds, which is compiled if it is new.
bool launch_variant(const configured_kernel& self, const call_arguments& given) {
  std::list<variant>& known = nb::cast<dispatcher&>(self.kernel).variants;
  const math_mode mode = get_math_mode();
  auto chosen =
      std::ranges::find_if(known, [&](const variant& each) { return each.kinds == given.kinds && each.mode == mode; });
  if (chosen == known.end()) {
    known.push_front(compile_variant(self.kernel, given));
    chosen = known.begin();
  }
  return (chosen->prints ? submit_and_print : submit)(*chosen, self.config, given, given.target().default_queue());
}

void call(nb::pointer_and_handle<configured_kernel> self, const nb::args& arguments) {
  call_arguments given{arguments};
  if (!given.all_native) {
    self.p->kernel.attr("_launch_foreign")(self.h, arguments);
    return;
  }
  if (launch_variant(*self.p, given)) return;
  for (argument_kind& kind : given.kinds) kind.aliased = kind.is == family::array;
  launch_variant(*self.p, given);
}

index_t to_count(PyObject* given) {
  if (PyIndex_Check(given) == 0) {
    throw nb::type_error((std::string{"kernel[blocks, threads]: sizes are integers, not "} + nb::repr(given).c_str() +
                          "; to round up, write (n + threads - 1) // threads")
                             .c_str());
  }
  const Py_ssize_t count = PyNumber_AsSsize_t(given, PyExc_OverflowError);
  if (count == -1 && PyErr_Occurred() != nullptr) throw nb::python_error();
  return count;
}

dim3 to_dim3(PyObject* given) {
  if (!PyTuple_Check(given) && !PyList_Check(given)) return to_count(given);
  const Py_ssize_t axes = PySequence_Fast_GET_SIZE(given);
  if (axes < 1 || axes > 3) throw nb::value_error("kernel[blocks, threads]: each has one to three sizes");
  const auto along = [&](Py_ssize_t axis) { return axis < axes ? to_count(PySequence_Fast_GET_ITEM(given, axis)) : 1; };
  return {along(0), along(1), along(2)};
}

/// Any of Lockstep's will do: all stand for the device's one queue.
void check_stream(nb::handle kernel, nb::handle given) {
  static constinit nb::handle accepted_type;  // kept alive, and guarded by the GIL
  if (given.is_none() || PyIndex_Check(given.ptr()) != 0 || given.type().is(accepted_type)) return;
  kernel.attr("_check_stream")(given);
  accepted_type = given.type().inc_ref();
}

configured_kernel configure(nb::handle kernel, nb::handle subscript) {
  PyObject* const given = subscript.ptr();
  const Py_ssize_t count = PyTuple_Check(given) ? PyTuple_GET_SIZE(given) : 1;
  // CUDA C has the bytes before the stream.
  const auto is_size = [](PyObject* item) { return PyIndex_Check(item) != 0 && to_count(item) != 0; };
  if (count < 2 || count > 4 || (count > 2 && is_size(PyTuple_GET_ITEM(given, 2))))
    throw nb::value_error("write kernel[blocks, threads], or kernel[blocks, threads, stream, shared_bytes]");
  if (count > 2) check_stream(kernel, PyTuple_GET_ITEM(given, 2));
  return {nb::borrow(kernel),
          {.grid = to_dim3(PyTuple_GET_ITEM(given, 0)),
           .block = to_dim3(PyTuple_GET_ITEM(given, 1)),
           .shared_bytes = count == 4 ? to_count(PyTuple_GET_ITEM(given, 3)) : 0}};
}

/// It lies beside the library, and installs itself. Kernels find its hooks by name, so they must be global.
void load_checker() {
  void* const checker = dlopen("liblockstep-check.so", RTLD_NOW | RTLD_GLOBAL);
  if (checker == nullptr) throw nb::import_error((std::string{"LOCKSTEP_CHECK: "} + dlerror()).c_str());
  reinterpret_cast<void (*)(const char*)>(dlsym(checker, "lockstep_check_spell_barrier"))(
      "cuda.syncthreads() (in CUDA C, __syncthreads())");
}

}  // namespace

LOCKSTEP_BINDINGS(m) {
  nb::class_<configured_kernel>(m, "_ConfiguredKernel", "A kernel with its grid. Calling it launches it.")
      .def("__call__", call);
  nb::class_<dispatcher>(m, "_Dispatcher").def(nb::init<>()).def("__getitem__", configure, "shape"_a.none());
  m.def("_argument_kinds", [](const nb::tuple& arguments) { return describe(call_arguments{arguments}.kinds); });
  m.def("_ptx_of", [](nb::handle generated, int architecture) {
    const generated_text text{generated};
    const std::size_t parameters = nb::cast<nb::tuple>(generated.attr("parameters")).size();
    const without_gil compiling;
    return detail::ptx_of(text.view(), parameters, architecture);
  });
  m.def("_load_checker", load_checker);
}

}  // namespace lockstep::python
