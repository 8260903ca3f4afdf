// For a binding to another language: the line of the user's program that an operation comes from.
#pragma once

#include <string_view>

namespace lockstep::detail {

struct source_position {
  std::string_view file;  ///< empty if it is not known; read at once
  int line = 0;
};

/// `find` is called for each operation while a dump or the profiler is on. The recorder's lock is held, so it must
/// neither wait for another lock nor use or drop an array. Set it once, before any other thread uses arrays.
void set_source_hook(source_position (*find)() noexcept);

}  // namespace lockstep::detail
