// Copies between NumPy's arrays and Lockstep's.
#pragma once

#include <lockstep/array/creation.hpp>

#include "package.hpp"

namespace lockstep::python {

/// Throws `type_error` for an object with a unit or with masked elements, which NumPy would drop without a word. It
/// also looks at the items of lists.
void require_bare_numbers(nb::handle object);

/// A constant is only read, by one operation. See host_constants.hpp.
enum class host_data_use : std::uint8_t { any, constant };

/// Of anything that `numpy.asarray` takes.
[[nodiscard]] array upload(nb::handle object, std::optional<dtype> type, device on,
                           host_data_use use = host_data_use::any);
/// Whether it is a NumPy array, or a flat list or tuple of real numbers, and of no subclass.
[[nodiscard]] bool is_plain_host_data(PyObject* object);
/// Waits for the elements, and gives them as a NumPy array.
[[nodiscard]] nb::object download(const array& from, storage_order order);
/// Waits for the only element, and gives it as a Python number.
[[nodiscard]] nb::object item_of(const array& a);
/// The same if it is real and takes no wait, and otherwise null.
[[nodiscard]] nb::object ready_item_of(const array& a);

}  // namespace lockstep::python
