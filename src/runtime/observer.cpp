#include "runtime/observer.hpp"

namespace lockstep::runtime {

constinit observer* installed_observer = nullptr;

}  // namespace lockstep::runtime
