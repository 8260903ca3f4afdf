// Lockstep's values as Python's objects.
#pragma once

#include "object.hpp"

namespace lockstep::python {

/// A Python object that is an ndarray.
struct result {
  nb::object value;
};

/// What returning an `array` does: one with no axes, and of which there is no other view, becomes an immutable scalar.
[[nodiscard]] result to_python(array value);
/// Never a scalar: for what `zeros(())` and its likes return.
[[nodiscard]] result as_ndarray(array value);
/// NumPy's `out=`. Writes the value there and returns `out`; or, if that is None, returns the value.
[[nodiscard]] result deliver(array value, nb::handle out);
/// `target[...] = value`.
void write_all(const array& target, operand value);

[[nodiscard]] nb::tuple tuple_of(std::vector<array> values);
[[nodiscard]] nb::object to_python(const shape& extents);
[[nodiscard]] nb::object to_python(device on);

}  // namespace lockstep::python
