// What the tests on the mock of AMD's runtime share.
#pragma once

#include "array/support.hpp"
#include "hip/mock_runtime.hpp"

#include <span>

namespace lockstep::testing {

/// Makes the mock the process's HIP runtime and hiprtc, with nothing planted or compiled.
mock_hip& use_mock_hip();

struct array_program {
  const char* name;
  std::vector<array> (*run)();
};

/// Together they use each kind of generated kernel, and each file of the routines.
[[nodiscard]] std::span<const array_program> array_programs();

/// `void collect(ls::span<double> data)`, for blocks of 128 threads. It uses much of the vocabulary.
extern const std::string_view vocabulary_kernel;

}  // namespace lockstep::testing
