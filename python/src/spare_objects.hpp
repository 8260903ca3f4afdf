// The memory of ndarray objects. A time loop drops as many as it makes, so the last few are kept for the next.
#pragma once

#include <Python.h>

#include <array>

namespace lockstep::python {

/// The GIL covers it. All objects have one type, to which a spare one keeps its reference.
class spare_objects {
public:
  /// With one reference, and nothing but its header set. Null with an error set if there is no memory.
  [[nodiscard]] static PyObject* take(PyTypeObject* type) {
    if (count_ == 0) return PyObject_New(PyObject, type);
    PyObject* const found = objects_[--count_];
    Py_SET_REFCNT(found, 1);
    return found;
  }

  static void give_back(PyObject* unused) {
    if (count_ < capacity) {
      objects_[count_++] = unused;
    } else {
      PyTypeObject* const type = Py_TYPE(unused);
      PyObject_Free(unused);
      Py_DECREF(type);
    }
  }

private:
#if defined(Py_REF_DEBUG) || defined(Py_GIL_DISABLED)
  static constexpr int capacity = 0;  // these builds keep more than a count for each object
#else
  static constexpr int capacity = 64;
#endif
  static inline std::array<PyObject*, capacity> objects_{};
  static inline int count_ = 0;
};

}  // namespace lockstep::python
