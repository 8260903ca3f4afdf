#include <lockstep/error.hpp>

namespace lockstep {

// Anchors the type information in the library, so that a catch in another binary matches.
error::~error() = default;

}  // namespace lockstep
