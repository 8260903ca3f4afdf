// Kernels from source text, compiled while the program runs. The program itself needs no GPU compiler for these.
#pragma once

#include <lockstep/detail/launch.hpp>

#include <string_view>

namespace lockstep {

namespace detail {
[[nodiscard]] const runtime::kernel& compile_kernel(device first_on, std::string_view source, std::string_view name,
                                                    std::initializer_list<parameter_form> parameters,
                                                    unsigned long long fingerprint);
}

/// A cheap handle, for `queue.launch(kernel, config, arguments...)` on any device.
template <class Signature>
class compiled_kernel {
private:
  friend struct detail::access;
  explicit compiled_kernel(const runtime::kernel& code) : state_(&code) {}

  const runtime::kernel* state_;
};

/// Compiles the function `name` of `source`, in the current math mode and through the kernel cache:
///
///     auto scale = ls::compile<void(ls::span<float>, float)>(source, "scale");
///
/// The text has the whole kernel vocabulary in `ls`, and the integer types of <cstdint>. `name` may give template
/// arguments. It is compiled for `device` now, and for any other at its first launch there. Throws `compile_error`,
/// also if the function's parameters differ from `Signature`.
template <class Signature>
[[nodiscard]] compiled_kernel<Signature> compile(std::string_view source, std::string_view name,
                                                 device first_on = default_device()) {
  return [&]<class Result, class... Parameters>(detail::signature<Result, Parameters...> shape) {
    return detail::access::make<compiled_kernel<Signature>>(detail::compile_kernel(
        first_on, source, name, {detail::form_of<detail::plain<Parameters>>()...}, detail::fingerprint_of(shape)));
  }(detail::signature_of(static_cast<Signature*>(nullptr)));
}

template <class Signature, class... Arguments>
void queue::launch(const compiled_kernel<Signature>& kernel, const launch_config& config,
                   const Arguments&... arguments) const {
  using shape = decltype(detail::signature_of(static_cast<Signature*>(nullptr)));
  if constexpr (detail::is_launchable<sizeof...(Arguments)>(shape{})) {
    detail::launch_kernel(*this, *detail::access::state(kernel), config, shape{}, arguments...);
  }
}

}  // namespace lockstep
