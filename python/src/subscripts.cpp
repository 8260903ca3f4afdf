#include "subscripts.hpp"

#include <lockstep/array/creation.hpp>
#include <lockstep/array/indexing.hpp>
#include <lockstep/detail/basic_subscripts.hpp>
#include <lockstep/error.hpp>

#include "binding.hpp"
#include "host_arrays.hpp"
#include "host_constants.hpp"
#include "integers.hpp"

#include <algorithm>
#include <forward_list>

namespace lockstep::python {
namespace {

/// A slice's bound may be any integer, so this clamps it.
std::int64_t to_bound(PyObject* object) {
  if (const std::optional<std::int64_t> small = small_integer(object)) return *small;
  const Py_ssize_t value = PyNumber_AsSsize_t(object, nullptr);
  if (value == -1 && PyErr_Occurred() != nullptr) throw nb::python_error();
  return std::max(value, -PY_SSIZE_T_MAX);
}

bool is_basic(PyObject* item) {
  return PyLong_CheckExact(item) || PySlice_Check(item) || item == Py_None || item == Py_Ellipsis;
}

/// In place, as a processor stalls on copying a struct that it has just written.
void set_basic_subscript(subscript& made, PyObject* item) {
  if (PyLong_CheckExact(item)) {
    new (&made) subscript{to_bound(item)};
  } else if (PySlice_Check(item)) {
    const auto& given = *reinterpret_cast<PySliceObject*>(item);
    slice& range = (new (&made) subscript{all})->range;
    if (given.start != Py_None) range.start.emplace(to_bound(given.start));
    if (given.stop != Py_None) range.stop.emplace(to_bound(given.stop));
    if (given.step != Py_None) range.step = to_bound(given.step);
  } else if (item == Py_None) {
    new (&made) subscript{newaxis};
  } else {
    new (&made) subscript{ellipsis};
  }
}

/// The usual key: a few subscripts, all of them basic. It needs no heap.
class basic_key {
public:
  explicit basic_key(PyObject* given) {  // NOLINT(*-member-init): only the first `size_` subscripts are read
    const std::span<PyObject*> items =
        PyTuple_Check(given) ? std::span{PySequence_Fast_ITEMS(given), static_cast<std::size_t>(Py_SIZE(given))}
                             : std::span{&given, 1};
    if (items.size() > std::size(list_) || !std::ranges::all_of(items, is_basic)) return;
    for (PyObject* const item : items) set_basic_subscript(list_[size_++], item);
    is_valid_ = true;
  }

  [[nodiscard]] bool is_valid() const { return is_valid_; }
  operator std::span<const subscript>() const { return {list_, size_}; }

private:
  union {
    subscript list_[8];
  };
  std::size_t size_ = 0;
  bool is_valid_ = false;
};

/// Empty unless it is a list of small integers.
std::vector<std::int64_t> integers_in(PyObject* list) {
  if (!PyList_CheckExact(list)) return {};
  std::vector<std::int64_t> found(PyList_GET_SIZE(list));
  for (Py_ssize_t k = 0; k < std::ssize(found); ++k) {
    const std::optional<std::int64_t> each = small_integer(PyList_GET_ITEM(list, k));
    if (!each) return {};
    found[k] = *each;
  }
  return found;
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
    if (is_basic(item)) {
      set_basic_subscript(list_.emplace_back(newaxis), item);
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
    const device on = as_object(self_)->value.device();
    if (const std::vector<std::int64_t> listed = integers_in(item); !listed.empty()) {
      const auto [lowest, highest] = std::ranges::minmax(listed);
      extremes_.push_back({list_.size(), {lowest, highest}});
      list_.emplace_back(
          kept_.emplace_front(upload_constant(std::as_bytes(std::span{listed}), int64, listed.size(), on)));
      return;
    }
    const nb::object parts = hooks.host_indices(nb::handle{item});
    if (const nb::object range = parts[1]; !range.is_none())
      extremes_.push_back({list_.size(), {to_bound(range[0].ptr()), to_bound(range[1].ptr())}});
    const nb::object indices = parts[0];
    list_.emplace_back(kept_.emplace_front(is_plain_host_data(indices.ptr())
                                               ? upload(indices, {}, on, host_data_use::constant)
                                               : to_array(indices, {}, on)));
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

PyObject* get_part(const ndarray_object& self, std::span<const subscript> subscripts) {
  detail::part_or_element part = detail::get_part(self.value, subscripts);
  const bool must_copy = self.is_scalar && !part.is_element;  // a view must not change a scalar
  return wrap(must_copy ? copy(std::move(part.value)) : std::move(part.value), part.is_element);
}

[[gnu::noinline]] PyObject* get_by_any_key(PyObject* self, PyObject* given) {
  key subscripts{self, given};
  subscripts.read_scalars_of_a_view();
  if (!subscripts.has(subscript::kind::array)) return get_part(*as_object(self), subscripts);
  array part = get_item(as_object(self)->value, subscripts);
  const bool is_scalar = part.ndim() == 0 && !subscripts.has(subscript::kind::rest);
  return wrap(is_scalar || as_object(self)->is_scalar ? copy(std::move(part)) : std::move(part), is_scalar);
}

[[gnu::noinline]] void set_by_any_key(PyObject* self, PyObject* given, PyObject* value) {
  // The Array API lets a mask write to any array without axes, and SciPy does that to the results of reductions.
  const bool is_mask = as_object(given) != nullptr && as_object(given)->value.dtype() == bool_;
  const array& target = is_mask ? as_object(self)->value : to_target(self);
  const key subscripts{self, given};
  if (subscripts.has(subscript::kind::array))
    set_item(target, subscripts, assigned(value, self));
  else
    detail::set_part(target, subscripts, assigned(value, self));
}

}  // namespace

PyObject* get_subscript(PyObject* self, PyObject* given) noexcept {
  return guarded([&] {
    note_as_base(*as_object(self));
    const basic_key subscripts{given};
    return subscripts.is_valid() ? get_part(*as_object(self), subscripts) : get_by_any_key(self, given);
  });
}

int set_subscript(PyObject* self, PyObject* given, PyObject* value) noexcept {
  return guarded([&] {
    if (value == nullptr) throw value_error("elements cannot be deleted from an array; use lockstep.delete");
    if (const basic_key subscripts{given}; subscripts.is_valid()) {
      const array& target = to_target(self);
      detail::set_part(target, subscripts, assigned(value, self));
    } else {
      set_by_any_key(self, given, value);
    }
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
