// What a test can see of the mock of AMD's runtime, and change.
#pragma once

#include <string>
#include <vector>

namespace lockstep::testing {

struct hiprtc_job {
  std::vector<std::string> options;
  std::string source;
};

struct mock_hip {
  std::string failing;  ///< the name of a call
  int failure = 0;
  int version = 60342134;
  std::vector<hiprtc_job> compiled;
  std::vector<unsigned> last_launch;  ///< the grid, the block and the shared bytes
  const void* last_kernel = nullptr;
};

extern "C" mock_hip* mock_hip_state();

}  // namespace lockstep::testing
