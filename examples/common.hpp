// What the simulations share: their command line, their last two lines, and a picture of particle tracks.
#pragma once

#include <lockstep/array.hpp>
#include <lockstep/io.hpp>

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <limits>
#include <numbers>

namespace ls = lockstep;

namespace example {

struct option {
  const char* names;
  std::variant<bool*, std::int64_t*, double*, std::string*> value;  ///< holds the default; text is a file to write
  const char* help;
  double least = std::numeric_limits<double>::lowest(), most = std::numeric_limits<double>::max();
  bool defines_run = true;  ///< whether a checkpoint that was made with another value is refused
};

/// A run may be resumed with more steps than it had at first.
inline option steps_option(std::int64_t& steps, const char* help) {
  return {"-s,--steps", &steps, help, 1, 1e15, false};
}

/// From the options that all have. A file that was not asked for has an empty name.
struct request {
  std::string png, checkpoint;
  ls::checkpoint_options saving;
};

struct program {
  const char* about;
  std::vector<option> options;
  void (*simulate)(const request&);
  bool resumable = true;
};

/// Reads the command line, chooses the device, simulates, and reports any error. Returns the exit status.
int run(int argc, char** argv, const program& self);

/// Prints what is simulated, and where.
void announce(const std::string& what);

/// Prints a digest of every bit of these arrays, whose elements have 4 or 8 bytes.
void print_checksum(const std::vector<ls::array>& arrays);
/// The same in two parts: a term for each word of these rows, which begin at `first_row`, and each array's sum of them.
ls::array checksum_terms(const ls::array& rows, std::int64_t first_row);
void print_checksum_of_sums(const std::vector<ls::array>& sums);

/// Waits for the device at both ends, since array operations return before they are done.
class stopwatch {
public:
  stopwatch();
  void stop();
  void print_speed(double work, const char* unit) const;

private:
  std::chrono::steady_clock::time_point start_;
  double seconds_ = 0;
};

/// Saves a long exposure of the points (x, y), with x to the right and y upwards, at one scale.
void save_tracks(const std::string& file, const ls::array& x, const ls::array& y);

}  // namespace example

// So `lockstep run examples/heat.cpp` needs no second file. CMake compiles it once for all.
#ifndef EXAMPLE_COMMON_IS_LINKED
#define EXAMPLE_COMMON_IS_LINKED
#include "common.cpp"
#endif
