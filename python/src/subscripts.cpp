#include "subscripts.hpp"

#include <lockstep/array/creation.hpp>
#include <lockstep/array/indexing.hpp>
#include <lockstep/array/sharing.hpp>
#include <lockstep/error.hpp>

#include "binding.hpp"
#include "host_arrays.hpp"

#include <algorithm>
#include <forward_list>

namespace lockstep::python {
namespace {

/// A slice's bound may be any integer, so this clamps it.
std::int64_t to_bound(PyObject* object) {
  const Py_ssize_t value = PyNumber_AsSsize_t(object, nullptr);
  if (value == -1 && PyErr_Occurred() != nullptr) throw nb::python_error();
  return std::max(value, -PY_SSIZE_T_MAX);
}

slice to_slice(const PySliceObject& given) {
  slice range;
  if (given.start != Py_None) range.start = to_bound(given.start);
  if (given.stop != Py_None) range.stop = to_bound(given.stop);
  if (given.step != Py_None) range.step = to_bound(given.step);
  return range;
}

class key {
public:
  key(PyObject* self, PyObject* given) : self_(self) {
    if (!PyTuple_Check(given)) {
      add(given);
    } else {
      list_.reserve(PyTuple_GET_SIZE(given));
      for (Py_ssize_t k = 0; k < PyTuple_GET_SIZE(given); ++k) add(PyTuple_GET_ITEM(given, k));
    }
    if (!extremes_.empty()) check_extremes();
  }

  operator std::span<const subscript>() const { return list_; }

  [[nodiscard]] bool has(subscript::kind of) const { return std::ranges::count(list_, of, &subscript::of) > 0; }

  /// With an integer, `a[k]` is a view unless it is one element. So a scalar `k` has to be waited for, there alone.
  void read_scalars_of_a_view() {
    using enum subscript::kind;
    if (scalars_.empty() || in_explicit_loop) return;
    const auto count = [&](subscript::kind of) { return std::ranges::count(list_, of, &subscript::of); };
    const bool is_element =
        std::ssize(list_) == as_object(self_)->value.ndim() && count(position) + count(array) == std::ssize(list_);
    if (is_element || count(array) > std::ssize(scalars_)) return;
    for (const std::size_t k : scalars_) list_[k] = to_bound(item_of(*list_[k].indices).ptr());
  }

private:
  /// Of a list of indices that came from the host.
  struct extremes {
    std::size_t place;
    std::int64_t values[2];
  };

  void add(PyObject* item) {
    if (PySlice_Check(item)) {
      list_.emplace_back(to_slice(*reinterpret_cast<PySliceObject*>(item)));
    } else if (PyLong_CheckExact(item)) {
      list_.emplace_back(to_bound(item));
    } else if (item == Py_None) {
      list_.emplace_back(newaxis);
    } else if (item == Py_Ellipsis) {
      list_.emplace_back(ellipsis);
    } else if (const ndarray_object* const held = as_object(item)) {
      if (is_integer_scalar(item)) scalars_.push_back(list_.size());
      list_.emplace_back(held->value);
    } else if (!PyBool_Check(item) && PyIndex_Check(item) && !PySequence_Check(item)) {
      list_.emplace_back(to_bound(item));
    } else {
      add_from_host(item);
    }
  }

  void add_from_host(PyObject* item) {
    const nb::object parts = hooks.host_indices(nb::handle{item});
    if (const nb::object range = parts[1]; !range.is_none())
      extremes_.push_back({list_.size(), {to_bound(range[0].ptr()), to_bound(range[1].ptr())}});
    list_.emplace_back(kept_.emplace_front(to_array(parts[0], {}, as_object(self_)->value.device())));
  }

  /// Tries the lowest and the highest as plain integers, which are checked at once.
  void check_extremes() const {
    for (const int end : {0, 1}) {
      std::vector<subscript> plain;
      for (std::size_t k = 0; k < list_.size(); ++k) {
        if (const auto known = std::ranges::find(extremes_, k, &extremes::place); known != extremes_.end())
          plain.emplace_back(known->values[end]);
        else if (const array* const indices = list_[k].indices)
          plain.insert(plain.end(), indices->dtype() == bool_ ? indices->ndim() : 1, slice{});
        else
          plain.push_back(list_[k]);
      }
      (void)get_item(as_object(self_)->value, plain);
    }
  }

  PyObject* self_;
  std::vector<subscript> list_;
  std::forward_list<array> kept_;
  std::vector<extremes> extremes_;
  std::vector<std::size_t> scalars_;  ///< the places of lazy integers
};

/// Assignment converts a NumPy number as it does a Python one, and a list straight to the array's type.
operand assigned(PyObject* value, PyObject* self) {
  const array& target = as_object(self)->value;
  if (PyList_Check(value) || PyTuple_Check(value) || PyRange_Check(value))
    return to_array(value, target.dtype(), target.device());
  return to_operand_with(value, self);
}

}  // namespace

PyObject* get_subscript(PyObject* self, PyObject* given) noexcept {
  return guarded([&] {
    key subscripts{self, given};
    subscripts.read_scalars_of_a_view();
    note_as_base(*as_object(self));
    array part = get_item(as_object(self)->value, subscripts);
    const bool is_scalar = part.ndim() == 0 && !subscripts.has(subscript::kind::rest);
    return wrap(is_scalar || as_object(self)->is_scalar ? copy(std::move(part)) : std::move(part), is_scalar);
  });
}

int set_subscript(PyObject* self, PyObject* given, PyObject* value) noexcept {
  return guarded([&] {
    if (value == nullptr) throw value_error("elements cannot be deleted from an array; use lockstep.delete");
    // The Array API lets a mask write to any array without axes, and SciPy does that to the results of reductions.
    const bool is_mask = as_object(given) != nullptr && as_object(given)->value.dtype() == bool_;
    const array& target = is_mask ? as_object(self)->value : to_target(self);
    const key subscripts{self, given};
    // Python ends `a[i:j] += b` by assigning the view to itself.
    if (const ndarray_object* const held = as_object(value);
        held != nullptr && !subscripts.has(subscript::kind::array) && base(held->value) && is_writable(target) &&
        detail::is_same_view(held->value, get_item(target, subscripts)))
      return 0;
    set_item(target, subscripts, assigned(value, self));
    return 0;
  });
}

LOCKSTEP_BINDINGS(m) {
  nb::enum_<combiner>(m, "_Combiner")
      .value("add", combiner::add)
      .value("multiply", combiner::multiply)
      .value("minimum", combiner::minimum)
      .value("maximum", combiner::maximum)
      .value("bitwise_and", combiner::bitwise_and)
      .value("bitwise_or", combiner::bitwise_or)
      .value("bitwise_xor", combiner::bitwise_xor);
  m.def(
      "_update_at",
      [](combiner how, nb::handle a, nb::handle indices, nb::handle value) {
        const array& target = to_target(a);
        update_at(how, target, key{a.ptr(), indices.ptr()}, to_operand_with(value.ptr(), a.ptr()));
      },
      "how"_a, "a"_a, "indices"_a.none(), "value"_a);
  m.def("_take", [](const array& a, const array& indices, std::optional<int> axis, std::string_view mode) {
    return take(a, indices, axis, to_mode(mode));
  });
  m.def("_take_along_axis", take_along_axis);
  m.def("_put", [](nb::handle a, const array& indices, const array& values, std::string_view mode) {
    put(to_target(a), indices, values, to_mode(mode));
  });
  m.def("_put_along_axis", [](nb::handle a, const array& indices, nb::handle values, int axis) {
    const array& target = to_target(a);
    put_along_axis(target, indices, assigned(values.ptr(), a.ptr()), axis);
  });
}

}  // namespace lockstep::python
