// Arrays whose shape depends on data, such as `a[mask]`. Asking the device for that shape would end a time loop's
// kernel, so such an array is kept as a recipe until its shape is needed. All of these need the recorder's lock.
#pragma once

#include "trace/state.hpp"

#include <list>

namespace lockstep::arrays {

/// It never changes.
class recipe {
public:
  virtual ~recipe() = default;
  /// Records the array, as a new storage or, for a lazy view, as a view. It may wait for the device.
  [[nodiscard]] virtual array evaluate() const = 0;
};

struct lazy_array {
  array_state* state;
  std::shared_ptr<const arrays::recipe> recipe;
  bool was_tried = false;  ///< one that has failed throws again only when it is used
};

/// The oldest comes first.
[[nodiscard]] std::list<lazy_array>& lazy_arrays();
[[nodiscard]] lazy_array& entry_of(const array_state& lazy);

/// `shape` has the array's rank and no elements, which keeps it out of the recorder's shortcut.
[[nodiscard]] array make_lazy(runtime::device& on, dtype type, const ir::layout* shape,
                              std::shared_ptr<const recipe> how);
/// The same for a view of a lazy array.
[[nodiscard]] array make_lazy_view(array_state& lazy, const ir::layout* shape, std::shared_ptr<const recipe> how);

/// Returns whether the device had a lazy array left to resolve.
bool resolve_oldest(const runtime::device& on);
/// For a state that is about to be deleted.
void forget_recipe(array_state& lazy) noexcept;

}  // namespace lockstep::arrays
