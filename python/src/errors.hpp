// Lockstep's exceptions, as the types that NumPy raises and in Python's spelling.
#pragma once

#include "package.hpp"

namespace lockstep::python {

void add_error(bool (*matches)(const std::exception&), nb::handle type);

/// From now on, an `Error` is raised as this Python type.
template <class Error>
void raise_as(nb::handle type) {
  add_error([](const std::exception& thrown) { return dynamic_cast<const Error*>(&thrown) != nullptr; }, type);
}

/// Inside a `catch`: sets Python's error to what is being handled.
void set_python_error() noexcept;

/// The body of a type's slot.
template <class Body>
auto guarded(Body body) noexcept -> decltype(body()) {
  try {
    return body();
  } catch (...) {
    set_python_error();
    if constexpr (std::is_pointer_v<decltype(body())>) {
      return nullptr;
    } else {
      return -1;
    }
  }
}

void add_errors(nb::module_& m);

}  // namespace lockstep::python
