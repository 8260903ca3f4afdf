// Files, pictures, checkpoints and progress bars. See docs/files.md.
//
// Whatever writes a file puts it in place whole, or throws `file_error` and leaves the old one as it was.
#pragma once

#include <lockstep/io/checkpoint.hpp>
#include <lockstep/io/error.hpp>
#include <lockstep/io/npy.hpp>
#include <lockstep/io/png.hpp>
#include <lockstep/io/progress.hpp>
#include <lockstep/io/replace.hpp>
#include <lockstep/io/table.hpp>
