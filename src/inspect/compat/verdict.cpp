// NVIDIA's rules for which module a GPU can load, and the verdict on a file that follows from them.
#include <lockstep/inspect/compat.hpp>

#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <set>
#include <utility>

#include "inspect/compat/drivers.hpp"

namespace lockstep::inspect {
namespace compat {
namespace {

/// A file with fewer fatbins is not suspected of having some for each GPU on purpose.
constexpr std::size_t many_fatbins = 10;
constexpr std::size_t most_named = 5;
constexpr int oldest_of_cuda_13 = 75;

bool is_worse(outcome a, outcome b) {
  static constexpr std::array best_to_worst{outcome::runs, outcome::runs_after_jit, outcome::unknown,
                                            outcome::will_not_run};
  return std::ranges::find(best_to_worst, a) > std::ranges::find(best_to_worst, b);
}

outcome worse_of(outcome a, outcome b) { return is_worse(a, b) ? a : b; }
bool is_sure_to_run(outcome result) { return result == outcome::runs || result == outcome::runs_after_jit; }

/// What the driver would make of a fatbin, if it were new enough.
struct fit {
  outcome result = outcome::will_not_run;
  const code_module* code = nullptr;  ///< the one that it loads, or that is in doubt
};

/// Machine code is preferred to PTX, and a later target to an earlier one.
fit preferred(const fit& best, const fit& other) {
  if (other.result == outcome::will_not_run || is_worse(other.result, best.result)) return best;
  return other.result != best.result || other.code->compiled_for > best.code->compiled_for ? other : best;
}

bool is_tegra(int capability) {
  const architecture* known = find_architecture(capability);
  return known != nullptr && known->is_tegra;
}

bool is_unlisted(int capability) {
  return capability > architectures().front().capability && find_architecture(capability) == nullptr;
}

outcome outcome_of(const code_module& code, int gpu) {
  const auto [capability, suffix] = code.compiled_for;
  const bool needs_same_major = suffix == 'f' || code.kind == code_kind::machine_code;
  if (capability > gpu || (suffix == 'a' && capability != gpu) || (needs_same_major && capability / 10 != gpu / 10))
    return outcome::will_not_run;
  if (code.kind == code_kind::ptx) return outcome::runs_after_jit;
  if (code.kind != code_kind::machine_code) return outcome::unknown;
  return capability != gpu && (is_tegra(capability) || is_tegra(gpu)) ? outcome::unknown : outcome::runs;
}

fit best_fit(const fatbin& one, int capability) {
  fit best;
  bool all_unlisted = !one.modules.empty();
  for (const code_module& code : one.modules) {
    all_unlisted &= is_unlisted(code.compiled_for.capability);
    best = preferred(best, {outcome_of(code, capability), &code});
  }
  // A target may be renumbered, as sm_101 became sm_110.
  if (best.code == nullptr && all_unlisted) return {outcome::unknown, &one.modules.front()};
  return best;
}

/// "machine code for sm_90a", or "PTX 8.5 for compute_80".
std::string words_of(const code_module& code) {
  const std::string target = to_string(code.compiled_for);
  if (code.kind == code_kind::ptx)
    return fmt::format("PTX {} for compute{}", to_string(code.ptx_version), target.substr(2));
  return fmt::format("{} for {}", code.kind == code_kind::unknown ? "code" : to_string(code.kind), target);
}

/// Why the fit is unknown.
obstacle doubt_about(const code_module& code, int capability) {
  const std::string add = "add " + gencode_for(capability);
  if (is_unlisted(code.compiled_for.capability))
    return {fmt::format("it holds {}, a target that is not listed", words_of(code)), {}, "to be sure, " + add};
  if (code.kind == code_kind::machine_code) {
    return {fmt::format("NVIDIA does not promise that {} runs on sm_{}, since one of them is a Jetson", words_of(code),
                        capability),
            {},
            add};
  }
  if (code.kind == code_kind::lto_ir)
    return {words_of(code) + " becomes machine code only when it is linked", {}, "ask about the linked file"};
  return {"it holds a kind of code that is not listed", {}, "to be sure, " + add};
}

/// Works out one verdict: first which code fits the GPU, and then what that code asks of the driver.
class verdict_builder {
public:
  verdict_builder(const survey& facts, int capability) : facts_(facts), capability_(capability) {}

  verdict decide(int driver) && {
    verdict_.result = outcome::runs;
    if (!facts_.required.empty()) {
      judge_required();
    } else if (!facts_.embedded.empty()) {
      judge_embedded_alone();
    } else {
      verdict_.reason = "it holds no kernels";
    }
    check_ptx();
    if (find_architecture(capability_) == nullptr) allow_for_unlisted_gpu();
    judge_driver(driver);

    // A certain failure says more than a doubt.
    std::ranges::stable_partition(verdict_.obstacles, [](const obstacle& one) { return one.error.code != 0; });
    if (!verdict_.obstacles.empty()) verdict_.reason = verdict_.obstacles.front().reason;
    return std::move(verdict_);
  }

private:
  [[nodiscard]] fit fit_of(const fatbin& one) const {
    const fit own = best_fit(one, capability_);
    if (own.result != outcome::will_not_run || one.role != fatbin_role::prelinked) return own;
    fit worst{outcome::runs, nullptr};
    for (const fatbin* part : facts_.relocatable) {
      if (const fit next = best_fit(*part, capability_); !is_worse(worst.result, next.result)) worst = next;
    }
    return worst.code != nullptr ? fit{worse_of(worst.result, outcome::runs_after_jit), worst.code} : own;
  }

  void stop(obstacle found) {
    verdict_.result = worse_of(verdict_.result, found.error.code != 0 ? outcome::will_not_run : outcome::unknown);
    verdict_.obstacles.push_back(std::move(found));
  }

  /// The worst of the fits so far gives the reason.
  void accept(const fit& found) {
    if (found.result == outcome::unknown) {
      if (is_sure_to_run(verdict_.result)) stop(doubt_about(*found.code, capability_));
      return;
    }
    if (loaded_.empty() || is_worse(found.result, verdict_.result)) verdict_.reason = words_of(*found.code);
    verdict_.result = worse_of(verdict_.result, found.result);
    loaded_.push_back(found.code);
  }

  void judge_required() {
    fatbin_list unfit;
    std::vector<fit> fits;
    for (const fatbin* one : facts_.required) {
      const fit found = fit_of(*one);
      if (found.code != nullptr) {
        fits.push_back(found);
      } else {
        unfit.push_back(one);
      }
    }
    verdict_.unfit_fatbins = unfit.size();
    const bool is_library = facts_.file.format() == file_format::shared_library;
    const fit common = unfit.empty() ? fit{} : common_code_of_chooser();
    if (common.code != nullptr && is_library) {
      accept(common);
      verdict_.notes.push_back(fmt::format(
          "{} of its {} fatbins with kernels are for other GPUs. No GPU could load them all, so the library "
          "is taken to choose its kernels by the GPU.",
          unfit.size(), facts_.required.size()));
      return;
    }

    for (const fit& found : fits) accept(found);
    if (unfit.empty()) return check_embedded();
    for (const fatbin* one : std::span{unfit}.first(std::min(unfit.size(), most_named))) {
      if (std::string name = describe(facts_.file, *one); !name.empty()) verdict_.unfit.push_back(std::move(name));
    }
    obstacle missing = no_code_in(unfit, facts_.required.size());
    const bool most_fit = facts_.file.fatbins().size() >= many_fatbins && fits.size() > unfit.size();
    if (common.code != nullptr || (is_library && most_fit)) {
      missing.reason += "; the file does not show whether they are used on this GPU";
      missing.error = {};
    }
    stop(std::move(missing));
  }

  /// A library such as cuBLAS has common code for all its GPUs, and some for each. The fit of the former, if this
  /// file is of that kind.
  [[nodiscard]] fit common_code_of_chooser() const {
    if (facts_.required.size() < many_fatbins) return {};
    const auto generations = [](const fatbin* one) {
      std::set<int> majors;
      for (const code_module& code : one->modules) majors.insert(code.compiled_for.capability / 10);
      return majors.size();
    };
    const auto loads_all = [&](const architecture& gpu) {
      return std::ranges::all_of(facts_.required,
                                 [&](const fatbin* one) { return best_fit(*one, gpu.capability).code != nullptr; });
    };
    const fatbin* widest = std::ranges::max(facts_.required, {}, generations);
    if (generations(widest) < 2 || std::ranges::any_of(architectures(), loads_all)) return {};
    return best_fit(*widest, capability_);
  }

  [[nodiscard]] fit best_embedded() const {
    fit best;
    for (const fatbin* one : facts_.embedded) best = preferred(best, best_fit(*one, capability_));
    return best;
  }

  /// Each may serve one target, as in cuFFT, so one that fits is enough.
  void judge_embedded_alone() {
    const fit best = best_embedded();
    if (best.code == nullptr) return stop(no_code_in(facts_.embedded, facts_.embedded.size()));
    accept(best);
    if (facts_.embedded.size() > 1) {
      verdict_.notes.emplace_back("The program loads its fatbins itself, and is taken to choose those that fit.");
    }
  }

  void check_embedded() {
    if (facts_.embedded.empty() || best_embedded().code != nullptr) return;
    stop({"its kernels fit, but none of the fatbins that it may load by itself does", {}, gencode_remedy()});
  }

  [[nodiscard]] obstacle no_code_in(const fatbin_list& unfit, std::size_t total) const {
    std::set<std::pair<code_kind, target>> held;
    for (const fatbin* one : unfit) {
      for (const code_module& code : one->modules) held.emplace(code.kind, code.compiled_for);
    }
    std::vector<std::string> cubins, ptx;
    bool has_suffix = false;
    for (const auto& [kind, code] : held) {
      if (kind == code_kind::machine_code) cubins.push_back(to_string(code));
      if (kind == code_kind::ptx) ptx.push_back("compute" + to_string(code).substr(2));
      has_suffix |= code.suffix != 0 && code.capability <= capability_;
    }

    const std::string machine_code = fmt::format("machine code for {}", fmt::join(cubins, ", "));
    const std::string later = fmt::format("PTX for {}", fmt::join(ptx, ", "));
    std::string contents = fmt::format("only {} and {}", machine_code, later);
    if (ptx.empty()) contents = fmt::format("only {}, and no PTX", machine_code);
    if (cubins.empty()) contents = ptx.empty() ? "no machine code and no PTX" : "only " + later;
    std::string subject =
        fmt::format("{} of its {} fatbins with kernels hold{}", unfit.size(), total, unfit.size() == 1 ? "s" : "");
    if (unfit.size() == total) subject = "it holds";
    return {fmt::format("{} {}{}", subject, contents,
                        has_suffix ? "; a target that ends in a is for that GPU alone, and in f for its family" : ""),
            no_image, gencode_remedy()};
  }

  [[nodiscard]] std::string gencode_remedy() const {
    std::string remedy = "build with " + gencode_for(capability_);
    const architecture* gpu = find_architecture(capability_);
    if (capability_ < oldest_of_cuda_13) {
      const version last = capability_ < 50 ? version{11, 8} : version{12, 9};
      if (facts_.toolkit > last) remedy += fmt::format(" and CUDA {} or earlier", to_string(last));
    } else if (gpu != nullptr && facts_.toolkit != version{}) {
      const version first = std::ranges::find(toolkits(), gpu->first_driver, &toolkit::driver)->cuda;
      if (facts_.toolkit < first) remedy += fmt::format(" and CUDA {} or later", to_string(first));
    }
    return fmt::format("{0}; for later GPUs too, add -gencode arch=compute_{1},code=compute_{1}", remedy, capability_);
  }

  /// PTX that was edited may name a target that its version does not know.
  void check_ptx() {
    for (const code_module* code : loaded_) {
      const architecture* named = find_architecture(code->compiled_for.capability);
      if (code->kind != code_kind::ptx || named == nullptr) continue;
      version first = named->first_ptx;
      if (code->compiled_for.suffix == 'a') first = std::max(first, version{8, 0});
      if (code->compiled_for.suffix == 'f') first = std::max(first, version{8, 8});
      if (code->ptx_version >= first) continue;
      return stop({fmt::format("PTX {} does not know the target {}", to_string(code->ptx_version),
                               to_string(code->compiled_for)),
                   invalid_ptx, fmt::format("write .version {} or later", to_string(first))});
    }
  }

  /// Code that was made for it fits, but nothing else is certain.
  void allow_for_unlisted_gpu() {
    const auto is_for_it = [&](const code_module* code) { return code->compiled_for.capability == capability_; };
    if (verdict_.result == outcome::runs && !loaded_.empty() && std::ranges::all_of(loaded_, is_for_it)) return;
    const std::string reason = verdict_.obstacles.empty() ? verdict_.reason : verdict_.obstacles.front().reason;
    verdict_.obstacles = {{fmt::format("sm_{} is not listed; by the rules for those that are: {} ({})", capability_,
                                       to_string(verdict_.result), reason),
                           {},
                           "to be sure, " + gencode_remedy()}};
    verdict_.result = outcome::unknown;
  }

  void judge_driver(int driver) {
    const bool code_fits = is_sure_to_run(verdict_.result);
    const std::vector<obstacle> of_code = std::exchange(verdict_.obstacles, {});
    const std::vector<requirement> all = requirements(facts_, capability_, loaded_);
    int oldest = 0;
    for (const requirement& one : all) {
      oldest = std::max(oldest, one.oldest);
      const bool is_met = driver == 0 || (driver >= one.oldest && (one.newest == 0 || driver <= one.newest));
      if (one.oldest == 0 || !is_met) stop(one.otherwise);
    }
    for (const requirement& one : all) {
      if (one.newest == 0 || oldest <= one.newest) continue;
      stop({fmt::format("it needs driver {} or later, but the last for sm_{} is {}", oldest, capability_, one.newest),
            no_device, "build with an older CUDA"});
      oldest = 0;
    }
    const bool is_known =
        std::ranges::count(all, 0, &requirement::oldest) == 0 && find_architecture(capability_) != nullptr;
    if (code_fits && is_known && oldest > 1) verdict_.oldest_driver = oldest;
    verdict_.obstacles.insert(verdict_.obstacles.end(), of_code.begin(), of_code.end());
  }

  const survey& facts_;
  int capability_;
  verdict verdict_;
  std::vector<const code_module*> loaded_;
};

}  // namespace
}  // namespace compat

std::string_view to_string(outcome result) {
  switch (result) {
    case outcome::runs: return "runs";
    case outcome::runs_after_jit: return "runs after JIT";
    case outcome::unknown: return "unknown";
    case outcome::will_not_run: return "will not run";
  }
  return {};
}

compatibility::compatibility(code_file file) : survey_(std::make_shared<compat::survey>(std::move(file))) {}

version compatibility::built_with() const { return survey_->toolkit; }

verdict compatibility::on(int capability, int driver) const {
  return compat::verdict_builder{*survey_, capability}.decide(driver);
}

}  // namespace lockstep::inspect
