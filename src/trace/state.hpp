// What an array's handle points to.
#pragma once

#include <lockstep/array/handle.hpp>

#include "ir/graph/graph.hpp"
#include "runtime/backend.hpp"

#include <atomic>

namespace lockstep::arrays {

class scope;

/// The present value of a storage: in memory, or pending in a scope. A write gives the storage a new version.
/// It is neither if it has no elements, or if it was a value inside a loop's body and that body has ended.
struct version {
  const ir::layout* whole = nullptr;  ///< dense, with the axes in the order in which they are stored
  dtype type = bool_;                 ///< not always that of the arrays that view it: see stored_type.hpp
  std::shared_ptr<runtime::memory> memory{};
  scope* pending = nullptr;
  ir::source from = ir::source::node;
  std::int32_t id = 0;
};

}  // namespace lockstep::arrays

/// An array is a view of a storage, and the first array of a storage is that storage. Only its version ever changes,
/// and once the shape of a lazy array. The recorder's lock covers both.
struct lockstep::detail::array_state {
  std::atomic<std::int32_t> handles{1};
  dtype type;
  bool writable = true;
  std::atomic<bool> is_lazy{false};  ///< see lazy_arrays.hpp
  ir::view view;
  runtime::device* device;
  array base{};  ///< the storage, unless this is one

  arrays::version now{};
  std::uint64_t birth = 0;   ///< how many loop bodies had been opened before it was made
  std::uint64_t stamp = 0;   ///< names the version of a mask, from when it is first used until it is written
  std::uint64_t number = 0;  ///< tells its failed writes from other storages'; 0 until a write is checked
  void* wrapper = nullptr;   ///< see `detail::wrapper_of`
  /// Memory that a buffer sees too. Every version must end up there.
  std::shared_ptr<runtime::memory> home{};

  [[nodiscard]] array_state& storage() { return access::state(base) != nullptr ? *access::state(base) : *this; }
  [[nodiscard]] const ir::layout* shape() const { return view.layout->dense; }
  [[nodiscard]] std::int64_t size() const { return view.layout->size; }

  // These need the lock.
  [[nodiscard]] static void* operator new(std::size_t bytes);
  static void operator delete(void* state) noexcept;
  [[nodiscard]] bool is_stored_as_another_type() { return type != storage().now.type; }
  /// Whether it is all of its storage, with the axes in any order.
  [[nodiscard]] bool covers_storage() {
    return view.layout->packed != nullptr && size() == storage().now.whole->size && !is_stored_as_another_type();
  }
  /// Whether it is all of its storage, in C order.
  [[nodiscard]] bool is_whole() { return view.layout->is_dense() && covers_storage(); }
  /// Whether it is its storage's version as that stands, with the same shape.
  [[nodiscard]] bool is_its_version() { return view.is_whole(storage().now.whole) && !is_stored_as_another_type(); }
};

namespace lockstep::arrays {

using detail::array_state;

[[noreturn]] void refuse_unset(const char* call);

/// Gives a lazy array its shape and its value.
void resolve(array_state& lazy);

/// Only its type and device may be used.
[[nodiscard]] inline array_state& sizeless_state_of(const char* call, const array& handle) {
  array_state* const state = detail::access::state(handle);
  if (state == nullptr) refuse_unset(call);
  return *state;
}

/// `call` is the public name for messages, without "ls::".
[[nodiscard]] inline array_state& state_of(const char* call, const array& handle) {
  array_state& state = sizeless_state_of(call, handle);
  if (state.is_lazy.load(std::memory_order_acquire)) [[unlikely]] {
    resolve(state);
  }
  return state;
}

// These need the lock.

/// A dense array without a value yet.
[[nodiscard]] array make_storage(runtime::device& on, dtype type, const ir::layout* shape);
[[nodiscard]] array make_view(array_state& of, ir::view view, bool writable = true);
[[nodiscard]] array another_handle(array_state& state);
/// For an array that has not been handed out yet.
void set_layout(array_state& state, const ir::layout* layout);

/// Gives `to` the version of `from`, which is left without a value.
void move_version(array_state& to, array_state& from);

/// The array that an operand stands for, or null for a number.
[[nodiscard]] inline const array* array_in(const operand& each) {
  const auto& parts = detail::access::state(each);
  return parts.named != nullptr ? parts.named : parts.number ? nullptr : &parts.temporary;
}
[[nodiscard]] inline const scalar& scalar_in(const operand& number) { return *detail::access::state(number).number; }

/// Lets go of a temporary now. A parameter would hold it until the end of the caller's full expression.
inline void consume(const operand& each) { detail::access::state(each).temporary = array{}; }

}  // namespace lockstep::arrays
