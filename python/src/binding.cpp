#include "binding.hpp"

#include <lockstep/error.hpp>

namespace lockstep::python {

argument::argument() noexcept { first_array = nullptr; }
argument::~argument() {
  if (given_.is_valid()) first_array = nullptr;
}

bool argument::from_python(nb::handle given, std::uint32_t, nb::detail::cleanup_list*) noexcept {
  given_ = given;
  try {
    if (first_array == nullptr) first_array = array_within(given.ptr());
  } catch (const value_error&) {  // NOLINT(bugprone-empty-catch): the conversion, which may throw, meets it again
  }
  return true;
}

}  // namespace lockstep::python

nanobind::handle nanobind::detail::type_caster<lockstep::array>::from_cpp(lockstep::array value, rv_policy,
                                                                          cleanup_list*) noexcept {
  using namespace lockstep::python;
  return guarded([&] { return to_python(std::move(value)).value.release().ptr(); });
}
