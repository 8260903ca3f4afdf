// Output and assertions in kernels. Includes no standard header, for NVRTC's sake.
//
// Formats are those of `std::format` with automatic numbering: "x = {:.3f} in block {}\n". The host does the
// formatting, so every device gives the same text.
#pragma once

#include <lockstep/detail/message.hpp>

namespace lockstep {

/// Writes to standard output, by the time that the host has waited for the kernel, in order of block and thread.
template <class... Values>
LS_FN void print(detail::format<Values...> format, Values... values) {
  detail::send_print(format.text, values...);
}

/// If `holds` is false, the thread ends here (on an AMD GPU, its warp), and the host's next wait throws a
/// `kernel_error` with the file, the line and the thread. What else the launch wrote is then unspecified. The device
/// stays usable.
LS_FN void check(bool holds, detail::call_site site = detail::call_site::here()) {
  if (!holds) detail::send_failure(site, "");
}

template <class... Values>
LS_FN void check(bool holds, detail::format<Values...> why, Values... values) {
  if (!holds) detail::send_failure(why.site, why.text, values...);
}

}  // namespace lockstep
