#include "backends/backends.hpp"

#include "runtime/registry.hpp"

namespace lockstep::opencl {
namespace {

const runtime::backend_registration registration{
    {.api = "opencl", .preference = 50, .discover = discover, .only_if_named = true, .mixes_hardware = true}};

}  // namespace
}  // namespace lockstep::opencl
