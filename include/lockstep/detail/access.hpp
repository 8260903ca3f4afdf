#pragma once

namespace lockstep::detail {

/// The library's way into its public handles, which name it as their friend.
struct access {
  template <class Handle>
  [[nodiscard]] static const auto& state(const Handle& handle) {
    return handle.state_;
  }

  template <class Handle, class... Parts>
  [[nodiscard]] static Handle make(Parts&&... parts) {
    return Handle(static_cast<Parts&&>(parts)...);
  }
};

}  // namespace lockstep::detail
