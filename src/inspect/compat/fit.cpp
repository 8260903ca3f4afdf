#include "inspect/compat/fit.hpp"

#include <fmt/core.h>

namespace lockstep::inspect::compat {
namespace {

bool is_tegra(int capability) {
  const architecture* known = find_architecture(capability);
  return known != nullptr && known->is_tegra;
}

/// The same major, and an equal or higher minor.
bool is_in_family(int code, int gpu) { return code / 10 == gpu / 10 && code <= gpu; }

outcome fit_of(const code_module& code, int gpu) {
  const auto [capability, suffix] = code.compiled_for;
  const bool allowed = suffix == 'a'                                           ? capability == gpu
                       : suffix == 'f' || code.kind == code_kind::machine_code ? is_in_family(capability, gpu)
                                                                               : capability <= gpu;
  if (!allowed) return outcome::will_not_run;
  if (code.kind == code_kind::ptx) return outcome::runs_after_jit;
  if (code.kind != code_kind::machine_code) return outcome::unknown;
  return capability != gpu && (is_tegra(capability) || is_tegra(gpu)) ? outcome::unknown : outcome::runs;
}

bool is_unlisted(int capability) {
  return capability > architectures().front().capability && find_architecture(capability) == nullptr;
}

}  // namespace

fit best_fit(const fatbin& one, int capability) {
  fit best;
  bool all_unlisted = !one.modules.empty();
  for (const code_module& code : one.modules) {
    all_unlisted &= is_unlisted(code.compiled_for.capability);
    const outcome result = fit_of(code, capability);
    if (result == outcome::will_not_run || result > best.result) continue;
    if (result < best.result || code.compiled_for > best.code->compiled_for) best = {result, &code};
  }
  // A target may be renumbered, as sm_101 became sm_110.
  if (best.code == nullptr && all_unlisted) return {outcome::unknown, &one.modules.front()};
  return best;
}

obstacle doubt_about(const code_module& code, int capability) {
  const std::string gencode = fmt::format("-gencode arch=compute_{0},code=sm_{0}", capability);
  if (is_unlisted(code.compiled_for.capability)) {
    return {fmt::format("it holds {}, a target that is not listed", describe(code)), {}, "to be sure, add " + gencode};
  }
  if (code.kind == code_kind::machine_code) {
    return {fmt::format("NVIDIA does not promise that {} runs on sm_{}, since one of them is a Jetson", describe(code),
                        capability),
            {},
            "add " + gencode};
  }
  if (code.kind == code_kind::lto_ir) {
    return {
        fmt::format("{} becomes machine code only when it is linked", describe(code)), {}, "ask about the linked file"};
  }
  return {"it holds a kind of code that is not listed", {}, "to be sure, add " + gencode};
}

std::string describe(const code_module& code) {
  const std::string target = to_string(code.compiled_for);
  if (code.kind == code_kind::ptx)
    return fmt::format("PTX {} for compute{}", to_string(code.ptx_version), target.substr(2));
  return fmt::format("{} for {}", code.kind == code_kind::unknown ? "code" : to_string(code.kind), target);
}

}  // namespace lockstep::inspect::compat
