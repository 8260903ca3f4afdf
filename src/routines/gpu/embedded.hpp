// The text of the portable sources. The build defines it, from embedded.cpp.in.
#pragma once

#include <span>
#include <string_view>

namespace lockstep::routines::gpu {

struct embedded_file {
  std::string_view path;  ///< as an #include spells it
  std::string_view text;
};

extern const std::span<const embedded_file> embedded_files;

}  // namespace lockstep::routines::gpu
