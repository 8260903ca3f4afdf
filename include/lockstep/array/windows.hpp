// Windows for spectral analysis, of float64. Each is symmetric; one of no or negative length is empty.
#pragma once

#include <lockstep/array/handle.hpp>

namespace lockstep {

[[nodiscard]] array bartlett(detail::whole_number length, device on = default_device());
[[nodiscard]] array blackman(detail::whole_number length, device on = default_device());
[[nodiscard]] array hamming(detail::whole_number length, device on = default_device());
[[nodiscard]] array hanning(detail::whole_number length, device on = default_device());
/// A larger `beta` gives a narrower window.
[[nodiscard]] array kaiser(detail::whole_number length, double beta, device on = default_device());

}  // namespace lockstep
