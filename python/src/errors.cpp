#include "errors.hpp"

#include <lockstep/detail/late_errors.hpp>
#include <lockstep/error.hpp>

#include "waiting.hpp"

#include <vector>

namespace lockstep::python {
namespace {

struct translation {
  bool (*matches)(const std::exception&);
  nb::handle type;
};

/// The most specific first.
std::vector<translation> translations;

std::string in_python(std::string message) {
  constexpr std::pair<std::string_view, std::string_view> spellings[] = {
      {"ls::array::operator()", "indexing"},
      {"ls::view::operator=", "assignment"},
      {"ls::array::operator", "operator "},
      {"ls::array::", "ndarray."},
      {"ls::to_vector", "ndarray.get"},
      {"ls::to_device", "ndarray.to_device"},
      {"ls::ellipsis", "ellipsis"},
      {"ls::mpi::communicator::", "Communicator."},
      {"ls::mpi::partition::", "Partition."},
      {"ls::mpi::", "lockstep.mpi."},
      {"ls::linalg::", "lockstep.linalg."},
      {"ls::fft::", "lockstep.fft."},
      {"ls::random::generator::", "lockstep.random."},
      {"ls::random::", "lockstep.random."},
      {"ls::ndimage::", "lockstep.ndimage."},
      {"queue.launch: kernel", "kernel"},
      {"ls::check failed", "an assertion failed"},
      {"ls::", "lockstep."},
      {"^ or !", "^ or ~"},
  };
  for (const auto& [ours, theirs] : spellings)
    for (auto at = message.find(ours); at != std::string::npos; at = message.find(ours, at + theirs.size()))
      message.replace(at, ours.size(), theirs);
  return message;
}

bool translate(const std::exception& thrown) {
  for (const translation& each : translations) {
    if (!each.matches(thrown)) continue;
    const bool is_cast = dynamic_cast<const std::bad_cast*>(&thrown) != nullptr;
    PyErr_SetString(each.type.ptr(), is_cast ? "an argument, or an item of one, has the wrong type or is too large"
                                             : in_python(thrown.what()).c_str());
    return true;
  }
  return false;
}

PyObject* type_of(nb::exception_type type) {
  switch (type) {
    case nb::exception_type::index_error: return PyExc_IndexError;
    case nb::exception_type::value_error: return PyExc_ValueError;
    case nb::exception_type::type_error: return PyExc_TypeError;
    case nb::exception_type::buffer_error: return PyExc_BufferError;
    default: return PyExc_RuntimeError;
  }
}

bool is_about_an_axis(const std::exception& thrown) {
  return dynamic_cast<const index_error*>(&thrown) != nullptr &&
         std::string_view{thrown.what()}.find(": there is no axis ") != std::string_view::npos;
}

template <class Error>
void add_type(nb::module_& m, const char* name, PyObject* base, const char* doc) {
  const nb::object type =
      nb::steal(PyErr_NewExceptionWithDoc((std::string{"lockstep."} + name).c_str(), doc, base, nullptr));
  m.attr(name) = type;
  raise_as<Error>(type);
}

void report_unread_errors() {
  for (const std::exception_ptr& each : detail::take_unread_errors()) {
    try {
      std::rethrow_exception(each);
    } catch (...) {
      set_python_error();
    }
    const nb::python_error raised;
    PySys_FormatStderr("lockstep: the program ended without reading a result that failed: %s: %S\n",
                       reinterpret_cast<PyTypeObject*>(raised.type().ptr())->tp_name, raised.value().ptr());
  }
}

}  // namespace

void add_error(bool (*matches)(const std::exception&), nb::handle type) {
  translations.insert(translations.begin(), {matches, type.inc_ref()});
}

void set_python_error() noexcept {
  if (!std::current_exception()) sleep_until_exit();  // not C++'s exception, but the unwinding of the thread
  try {
    throw;
  } catch (nb::python_error& raised) {
    raised.restore();
  } catch (const nb::builtin_exception& thrown) {
    PyErr_SetString(type_of(thrown.type()), thrown.what());
  } catch (const std::bad_alloc&) {
    PyErr_NoMemory();
  } catch (const std::exception& thrown) {
    if (!translate(thrown)) PyErr_SetString(PyExc_RuntimeError, thrown.what());
  }
}

void add_errors(nb::module_& m) {
  raise_as<error>(PyExc_RuntimeError);
  raise_as<std::bad_cast>(PyExc_TypeError);
  raise_as<value_error>(PyExc_ValueError);
  raise_as<type_error>(PyExc_TypeError);
  raise_as<index_error>(PyExc_IndexError);
  raise_as<overflow_error>(PyExc_OverflowError);
  add_error(is_about_an_axis, imported("numpy.exceptions", "AxisError"));
  add_type<out_of_memory>(m, "OutOfMemoryError", PyExc_MemoryError,
                          "The device has no room. Nothing was half applied: free something and try again.");
  add_type<device_error>(m, "DeviceError", PyExc_RuntimeError,
                         "A device is unknown or absent, or its driver reported a failure.");
  add_type<compile_error>(m, "CompileError", PyExc_RuntimeError, "A compiler is missing, or refused the source.");

  imported("atexit", "register")(nb::cpp_function(report_unread_errors));

  nb::register_exception_translator([](const std::exception_ptr& pending, void*) {
    try {
      std::rethrow_exception(pending);
    } catch (const std::exception& thrown) {
      if (!translate(thrown)) throw;
    }
  });
}

}  // namespace lockstep::python
