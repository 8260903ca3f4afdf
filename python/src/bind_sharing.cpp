// Memory that other libraries see too: DLPack's capsules, and bare addresses. lockstep/_interop.py has the protocols.
#include <lockstep/array/sharing.hpp>
#include <lockstep/detail/cuda_address.hpp>
#include <lockstep/error.hpp>
#include <lockstep/queue.hpp>

#include "binding.hpp"

#include <nanobind/ndarray.h>

#include <algorithm>
#include <functional>
#include <mutex>

namespace lockstep::python {
namespace {

using tensor = nb::dlpack::dltensor;

/// DLManagedTensor, from before DLPack 1.0.
struct unversioned {
  static constexpr const char *name = "dltensor", *used_name = "used_dltensor";
  tensor elements;
  void* context;
  void (*deleter)(unversioned*);
};

/// DLManagedTensorVersioned.
struct versioned {
  static constexpr const char *name = "dltensor_versioned", *used_name = "used_dltensor_versioned";
  static constexpr std::uint64_t read_only = 1, is_a_copy = 2;
  std::uint32_t major = 1, minor = 0;
  void* context;
  void (*deleter)(versioned*);
  std::uint64_t flags;
  tensor elements;
};

nb::dlpack::dtype_code code_of(dtype_kind kind) {
  using enum nb::dlpack::dtype_code;
  switch (kind) {
    case dtype_kind::boolean: return Bool;
    case dtype_kind::signed_integer: return Int;
    case dtype_kind::unsigned_integer: return UInt;
    case dtype_kind::floating: return Float;
    case dtype_kind::complex: break;
  }
  return Complex;
}

nb::dlpack::dtype to_dlpack(dtype type) {
  return {static_cast<std::uint8_t>(code_of(kind_of(type))), static_cast<std::uint8_t>(8 * itemsize(type)), 1};
}

dtype from_dlpack(nb::dlpack::dtype given) {
  for (const detail::dtype_traits& row : detail::dtype_table)
    if (to_dlpack(row.type) == given) return row.type;
  throw nb::buffer_error(("Lockstep has no type for DLPack's code " + std::to_string(given.code) + " with " +
                          std::to_string(given.bits) + " bits; convert the array first")
                             .c_str());
}

/// Python's objects cannot be dropped inside the library's locks, so the interpreter does it an instant later.
class deferred_drops {
public:
  /// An owner that calls `drop`, with the GIL, soon after its last copy has gone.
  static std::shared_ptr<void> owner(std::function<void()> drop) {
    run(&instance());  // the interpreter does it in the main thread alone, which may be waiting for this one
    return {nullptr, [drop = std::move(drop)](void*) { instance().add(drop); }};
  }

private:
  static deferred_drops& instance() {
    static auto* const only = new deferred_drops;
    return *only;
  }

  void add(const std::function<void()>& drop) {
    if (Py_IsInitialized() == 0) return;
    const std::lock_guard lock{mutex_};
    due_.push_back(drop);
    if (!scheduled_) scheduled_ = Py_AddPendingCall(run, this) == 0;
  }

  static int run(void* self) {
    auto& all = *static_cast<deferred_drops*>(self);
    std::vector<std::function<void()>> due;
    {
      const std::lock_guard lock{all.mutex_};
      due.swap(all.due_);
      all.scheduled_ = false;
    }
    for (const auto& drop : due) drop();
    return 0;
  }

  std::mutex mutex_;
  std::vector<std::function<void()>> due_;
  bool scheduled_ = false;
};

shared_elements shared(const array& a) {
  const without_gil waiting;
  return share(a);
}

template <class Managed>
nb::object to_capsule(const array& a, std::pair<int, int> place, bool is_a_copy) {
  struct loan {
    Managed managed;
    shared_elements lent;
  };
  auto made = std::make_unique<loan>(loan{{}, shared(a)});
  shared_elements& lent = made->lent;
  if constexpr (std::is_same_v<Managed, versioned>) {
    made->managed.flags = (lent.writable ? 0 : versioned::read_only) | (is_a_copy ? versioned::is_a_copy : 0);
  } else if (!lent.writable) {
    throw nb::buffer_error("this version of DLPack cannot say that the array is read-only; pass a copy of it");
  }
  made->managed.elements = {lent.first,
                            {place.first, place.second},
                            a.ndim(),
                            to_dlpack(lent.type),
                            const_cast<std::int64_t*>(lent.extents.begin()),
                            lent.strides.data(),
                            0};
  made->managed.context = made.get();
  made->managed.deleter = [](Managed* self) { delete static_cast<loan*>(self->context); };
  PyObject* const capsule = PyCapsule_New(&made->managed, Managed::name, [](PyObject* self) {
    if (PyCapsule_IsValid(self, Managed::name) == 0) return;  // it was consumed
    auto* const unused = static_cast<Managed*>(PyCapsule_GetPointer(self, Managed::name));
    unused->deleter(unused);
  });
  if (capsule == nullptr) throw nb::python_error();
  (void)made.release();
  return nb::steal(capsule);
}

template <class Managed>
result from_capsule(nb::handle capsule, nb::handle device_for) {
  auto* const managed = static_cast<Managed*>(PyCapsule_GetPointer(capsule.ptr(), Managed::name));
  bool writable = true;
  if constexpr (std::is_same_v<Managed, versioned>) {
    if (managed->major != 1) throw nb::buffer_error("Lockstep reads DLPack up to version 1");
    writable = (managed->flags & versioned::read_only) == 0;
  }
  const tensor& given = managed->elements;
  const std::vector<std::int64_t> extents(given.shape, given.shape + given.ndim);
  std::vector<std::int64_t> strides(extents.size());
  std::int64_t dense = 1;
  for (int k = given.ndim - 1; k >= 0; --k) {
    strides[k] = given.strides != nullptr ? given.strides[k] : dense;
    dense *= extents[k];
  }
  shared_elements lent{static_cast<std::byte*>(given.data) + given.byte_offset,
                       from_dlpack(given.dtype),
                       extents,
                       strides,
                       to_device(device_for(given.device.device_type, given.device.device_id)),
                       writable,
                       nullptr};
  PyCapsule_SetName(capsule.ptr(), Managed::used_name);
  lent.owner = deferred_drops::owner([managed] {
    if (managed->deleter != nullptr) managed->deleter(managed);
  });
  return as_ndarray(asarray(std::move(lent)));
}

void* pointer_at(std::uintptr_t address) { return reinterpret_cast<void*>(address); }

}  // namespace

LOCKSTEP_BINDINGS(m) {
  m.def("_to_capsule", [](const array& a, std::pair<int, int> place, bool is_versioned, bool is_a_copy) {
    return (is_versioned ? to_capsule<versioned> : to_capsule<unversioned>)(a, place, is_a_copy);
  });
  m.def("_from_capsule", [](nb::handle capsule, nb::handle device_for) {
    if (PyCapsule_IsValid(capsule.ptr(), versioned::name) != 0) return from_capsule<versioned>(capsule, device_for);
    if (PyCapsule_IsValid(capsule.ptr(), unversioned::name) != 0) return from_capsule<unversioned>(capsule, device_for);
    throw type_error("from_dlpack: it needs an object with __dlpack__, or a DLPack capsule that has not been used");
  });

  m.def("_address", [](const array& a) { return reinterpret_cast<std::uintptr_t>(shared(a).first); });
  m.def("_from_address", [](std::uintptr_t first, dtype type, const shape& extents, std::vector<std::int64_t> strides,
                            device on, bool writable, nb::handle owner) {
    return as_ndarray(asarray({pointer_at(first), type, extents, std::move(strides), on, writable,
                               deferred_drops::owner([kept = owner.inc_ref()] { kept.dec_ref(); })}));
  });

  m.def("_cuda_device_of", [](std::uintptr_t address) { return detail::cuda_device_of(pointer_at(address)); });
  m.def("_native_stream",
        [](device on) { return reinterpret_cast<std::uintptr_t>(on.default_queue().native_handle()); });
  m.def("_precede_stream", [](device on, std::uintptr_t stream) {
    queue::borrow(on, pointer_at(stream)).wait(on.default_queue().record());
  });
  m.def("_follow_stream", [](device on, std::uintptr_t stream) {
    on.default_queue().wait(queue::borrow(on, pointer_at(stream)).record());
  });
}

}  // namespace lockstep::python
