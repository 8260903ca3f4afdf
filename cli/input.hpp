// The FILE of the inspector's commands.
#pragma once

#include <lockstep/inspect/code_file.hpp>

#include <string>

#include "compiler.hpp"
#include "words.hpp"

namespace lockstep::cli {

/// How to compile a FILE that is source.
struct source_options {
  program_options program;  ///< without files
  words targets;            ///< none: the default of `lockstep build`
};

/// Opens a file of any format; "-" is standard input. Source becomes PTX with line information, for the one target.
[[nodiscard]] inspect::code_file open_as_ptx(const std::string& file, const source_options& options);

/// The same, but source becomes what `lockstep build` would put into a program.
[[nodiscard]] inspect::code_file open_as_built(const std::string& file, const source_options& options);

}  // namespace lockstep::cli
