// Reusing a compiler's output for as long as nothing that it read has changed.
#pragma once

#include <filesystem>
#include <functional>
#include <string>

#include "words.hpp"

namespace lockstep::cli {

struct made_file {
  std::string bytes;
  words inputs;  ///< every file that was read to make it
};

struct cached_file {
  std::string bytes;
  std::string key;  ///< of its entry in the cache, if it has one
};

/// What `make` returned the last time for this recipe, unless one of its inputs has changed since, or a file has
/// appeared in one of the `searched` folders that might now be found in an input's place.
[[nodiscard]] cached_file reuse_or_make(const words& recipe, const words& searched,
                                        const std::function<made_file()>& make);

/// The prerequisites in a Makefile rule that a compiler wrote.
[[nodiscard]] words read_compiler_inputs(const std::filesystem::path& rule);

/// The same for a linker, which writes one on each line and may not escape them.
[[nodiscard]] words read_linker_inputs(const std::filesystem::path& rule);

}  // namespace lockstep::cli
