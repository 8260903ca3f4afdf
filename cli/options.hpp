// What the files that describe the command line share. CLI11 takes long to compile, so few should include this.
#pragma once

#include <CLI/CLI.hpp>

#include "input.hpp"

namespace lockstep::cli {

/// --target, -I, -D, --cxx-flag, --nvcc-flag, --math and -v.
void add_source_options(CLI::App& command, source_options& options);

/// Adds `lockstep ptx`. What its callbacks throw is printed, and the exit status is then 2.
void add_ptx(CLI::App& app, int& status);

}  // namespace lockstep::cli
