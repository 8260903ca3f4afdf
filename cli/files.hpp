// Writing files.
#pragma once

#include <filesystem>
#include <string_view>

namespace lockstep::cli {

/// Throws `error`, with the path and the cause.
void write_file(const std::filesystem::path& file, std::string_view bytes);

/// Puts a new file in the place of the old in one step, so that a failure loses nothing and a running program may be
/// replaced. "-" is standard output.
void publish(const std::filesystem::path& file, std::string_view bytes, bool executable);

}  // namespace lockstep::cli
