// Discrete Fourier transforms of any length, as in `numpy.fft`. See docs/fft.md.
//
// A length crops the input or pads it with zeros. float32 stays in single precision, and all else is in double. In
// `strict` mode the bits are the same on every device.
#pragma once

#include <lockstep/array/reductions.hpp>

namespace lockstep::fft {

/// Which direction divides by the length. With `ortho`, both divide by its square root.
enum class norm : std::uint8_t { backward, ortho, forward };

using length = std::optional<std::int64_t>;

[[nodiscard]] array fft(const array& a, length n = {}, int axis = -1, norm scaling = norm::backward);
[[nodiscard]] array ifft(const array& a, length n = {}, int axis = -1, norm scaling = norm::backward);
/// Of real numbers: the n / 2 + 1 frequencies that are not negative.
[[nodiscard]] array rfft(const array& a, length n = {}, int axis = -1, norm scaling = norm::backward);
/// `n` is the length of the result, by default 2 (m - 1) for m frequencies.
[[nodiscard]] array irfft(const array& a, length n = {}, int axis = -1, norm scaling = norm::backward);
/// Of the first half of a Hermitian signal, whose spectrum is real. `n` is as for `irfft`.
[[nodiscard]] array hfft(const array& a, length n = {}, int axis = -1, norm scaling = norm::backward);
[[nodiscard]] array ihfft(const array& a, length n = {}, int axis = -1, norm scaling = norm::backward);

// `s` has a length for each axis, and -1 keeps one as it is. Without axes, it is for the last ones; without either, all
// axes are transformed. The real transform is that of the last axis named.

[[nodiscard]] array fftn(const array& a, const shape& s = {}, const axes& over = {}, norm scaling = norm::backward);
[[nodiscard]] array ifftn(const array& a, const shape& s = {}, const axes& over = {}, norm scaling = norm::backward);
[[nodiscard]] array rfftn(const array& a, const shape& s = {}, const axes& over = {}, norm scaling = norm::backward);
[[nodiscard]] array irfftn(const array& a, const shape& s = {}, const axes& over = {}, norm scaling = norm::backward);

[[nodiscard]] array fft2(const array& a, const shape& s = {}, const axes& over = {-2, -1},
                         norm scaling = norm::backward);
[[nodiscard]] array ifft2(const array& a, const shape& s = {}, const axes& over = {-2, -1},
                          norm scaling = norm::backward);
[[nodiscard]] array rfft2(const array& a, const shape& s = {}, const axes& over = {-2, -1},
                          norm scaling = norm::backward);
[[nodiscard]] array irfft2(const array& a, const shape& s = {}, const axes& over = {-2, -1},
                           norm scaling = norm::backward);

/// The frequencies of `fft` and of `rfft`, for `n` samples that lie `spacing` apart.
[[nodiscard]] array fftfreq(std::int64_t n, double spacing = 1, dtype type = float64, device on = default_device());
[[nodiscard]] array rfftfreq(std::int64_t n, double spacing = 1, dtype type = float64, device on = default_device());

/// Moves frequency zero to the middle, and back.
[[nodiscard]] array fftshift(const array& a, const axes& over = {});
[[nodiscard]] array ifftshift(const array& a, const axes& over = {});

}  // namespace lockstep::fft
