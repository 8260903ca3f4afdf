// The text that NVRTC compiles; embed.cmake defines it.
#pragma once

#include <string_view>

namespace lockstep::order::gpu::sources {

/// The headers that the library compiles too.
extern const std::string_view shared;
/// The files of these names in this folder.
extern const std::string_view common, bins, scan, scatter, scatter_common, scatter_dense, scatter_sum, search, select,
    sort_long, sort_short;

}  // namespace lockstep::order::gpu::sources
