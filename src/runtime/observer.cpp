#include "runtime/observer.hpp"

namespace lockstep::runtime {
namespace {
constinit observer* installed_observer = nullptr;
}

void set_observer(observer& checker) { installed_observer = &checker; }
observer* current_observer() { return installed_observer; }

}  // namespace lockstep::runtime
