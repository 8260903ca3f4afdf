// lockstep compat
#include <lockstep/device.hpp>
#include <lockstep/inspect/compat.hpp>

#include <algorithm>

#include "commands.hpp"
#include "compat_report.hpp"
#include "json.hpp"

namespace lockstep::cli {
namespace {

using inspect::outcome;

std::vector<machine> local_machines() {
  std::vector<machine> local;
  for (const device& one : devices()) {
    if (one.api() != "cuda") continue;
    const device_properties properties = one.properties();
    const int capability = inspect::parse_gpu(properties.architecture);
    if (std::ranges::count(local, capability, &machine::capability) > 0) continue;
    local.push_back({capability, inspect::parse_driver(properties.driver), one.name(), /*is_local=*/true});
  }
  return local;
}

std::vector<machine> every_generation() {
  std::vector<machine> all = local_machines();
  for (const inspect::architecture& known : inspect::architectures()) {
    if (std::ranges::count(all, known.capability, &machine::capability) > 0) continue;
    all.push_back({known.capability, 0, std::string{known.examples}, /*is_local=*/false});
  }
  std::ranges::sort(all, {}, &machine::capability);
  return all;
}

std::vector<machine> machines_for(const compat_options& options) {
  std::vector<machine> machines = options.gpus.empty() ? every_generation() : std::vector<machine>{};
  for (const std::string& name : options.gpus) {
    const int capability = inspect::parse_gpu(name);
    const inspect::gpu_model* model = inspect::find_gpu(name);
    const inspect::architecture* known = inspect::find_architecture(capability);
    const std::string_view label = model != nullptr ? model->name : known != nullptr ? known->examples : "";
    machines.push_back({capability, 0, std::string{label}, /*is_local=*/false});
  }
  if (options.driver) {
    for (machine& one : machines) one.driver = inspect::parse_driver(*options.driver);
  }
  return machines;
}

/// The worst on the GPUs that were named, or else on the local ones. With neither, the best on any.
outcome overall(const compat_report& report) {
  outcome worst = outcome::runs, best = outcome::will_not_run;
  bool has_question = false;
  for (const auto& [where, verdict] : report.answers) {
    best = std::min(best, verdict.result);
    if (report.is_table && !where.is_local) continue;
    worst = std::max(worst, verdict.result);
    has_question = true;
  }
  return has_question ? worst : best;
}

}  // namespace

int compat(const compat_options& options) {
  const std::vector<machine> machines = machines_for(options);
  const inspect::code_file file = open_as_built(options.file, options.source);
  const inspect::compatibility rules{file};

  compat_report report{file, rules.built_with(), {}, options.gpus.empty()};
  for (const machine& one : machines) report.answers.push_back({one, rules.on(one.capability, one.driver)});
  report.result = overall(report);
  if (options.json) {
    print_json(report);
  } else {
    print_text(report, options.list);
  }
  return report.result == outcome::will_not_run ? 1 : report.result == outcome::unknown ? 3 : 0;
}

}  // namespace lockstep::cli
