#include <lockstep/inspect/compat.hpp>

#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <set>
#include <utility>

#include "inspect/compat/drivers.hpp"
#include "inspect/compat/errors.hpp"
#include "inspect/compat/fit.hpp"
#include "inspect/compat/survey.hpp"

namespace lockstep::inspect {
namespace compat {
namespace {

/// A file with fewer fatbins is not suspected of having some for each GPU on purpose.
constexpr std::size_t many_fatbins = 10;
constexpr std::size_t most_named = 5;
constexpr int oldest_of_cuda_13 = 75;

/// Works out one verdict: first which code fits the GPU, and then what that code asks of the driver.
class judge {
public:
  judge(const survey& facts, int capability) : facts_(facts), capability_(capability) {}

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
  [[nodiscard]] fit fit_of(const fatbin& one, int capability) const {
    const fit own = best_fit(one, capability);
    if (own.result != outcome::will_not_run || one.role != fatbin_role::prelinked) return own;
    fit worst{outcome::runs, nullptr};
    for (const fatbin* part : facts_.relocatable) {
      if (const fit next = best_fit(*part, capability); next.result >= worst.result) worst = next;
    }
    return worst.code != nullptr ? fit{std::max(worst.result, outcome::runs_after_jit), worst.code} : own;
  }

  void stop(obstacle found) {
    verdict_.result = std::max(verdict_.result, found.error.code != 0 ? outcome::will_not_run : outcome::unknown);
    verdict_.obstacles.push_back(std::move(found));
  }

  /// The worst of the fits so far gives the reason.
  void accept(const fit& found) {
    if (found.result == outcome::unknown) {
      if (verdict_.result < outcome::unknown) stop(doubt_about(*found.code, capability_));
      return;
    }
    if (loaded_.empty() || found.result > verdict_.result) verdict_.reason = describe(*found.code);
    verdict_.result = std::max(verdict_.result, found.result);
    loaded_.push_back(found.code);
  }

  void judge_required() {
    fatbin_list unfit;
    std::vector<fit> fits;
    for (const fatbin* one : facts_.required) {
      const fit found = fit_of(*one, capability_);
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
    for (const fatbin* one : facts_.embedded) {
      const fit found = best_fit(*one, capability_);
      if (found.code == nullptr || found.result > best.result) continue;
      if (found.result < best.result || found.code->compiled_for > best.code->compiled_for) best = found;
    }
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
    const std::string contents = cubins.empty() && ptx.empty() ? "no machine code and no PTX"
                                 : ptx.empty()                 ? fmt::format("only {}, and no PTX", machine_code)
                                 : cubins.empty()              ? "only " + later
                                                               : fmt::format("only {} and {}", machine_code, later);
    const std::string subject = unfit.size() == total ? "it holds"
                                                      : fmt::format("{} of its {} fatbins with kernels hold{}",
                                                                    unfit.size(), total, unfit.size() == 1 ? "s" : "");
    return {fmt::format("{} {}{}", subject, contents,
                        has_suffix ? "; a target that ends in a is for that GPU alone, and in f for its family" : ""),
            no_image, gencode_remedy()};
  }

  [[nodiscard]] std::string gencode_remedy() const {
    std::string remedy = fmt::format("build with -gencode arch=compute_{0},code=sm_{0}", capability_);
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
      const char suffix = code->compiled_for.suffix;
      const version first = std::max(named->first_ptx, suffix == 'f'   ? version{8, 8}
                                                       : suffix == 'a' ? version{8, 0}
                                                                       : version{});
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
    const bool code_fits = verdict_.result < outcome::unknown;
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
  constexpr std::array names{"runs", "runs after JIT", "unknown", "will not run"};
  return names.at(static_cast<std::size_t>(result));
}

compatibility::compatibility(code_file file) : survey_(std::make_shared<compat::survey>(std::move(file))) {}

version compatibility::built_with() const { return survey_->toolkit; }

verdict compatibility::on(int capability, int driver) const {
  return compat::judge{*survey_, capability}.decide(driver);
}

}  // namespace lockstep::inspect
