#include "inspect/compat/drivers.hpp"

#include <lockstep/error.hpp>
#include <lockstep/inspect/terminal.hpp>

#include <fmt/core.h>

#include <algorithm>
#include <cctype>
#include <charconv>

#include "inspect/binary/ptx_header.hpp"

namespace lockstep::inspect {
namespace compat {
namespace {

constexpr int first_zstd_driver = 550;

/// From CUDA 11 on, a program runs on any driver of its major release. 0 for a release that is not listed.
int first_driver_for(version cuda) {
  const version needed = cuda.major >= 11 ? version{cuda.major, 0} : std::max(cuda, toolkits().front().cuda);
  const auto found = std::ranges::find(toolkits(), needed, &toolkit::cuda);
  return found != toolkits().end() ? found->driver : 0;
}

requirement of_toolkit(const survey& facts) {
  const int oldest = first_driver_for(facts.toolkit);
  const std::string release = "CUDA " + to_string(facts.toolkit);
  if (oldest == 0)
    return {0, 0, {fmt::format("it was built with {}, which is not listed", release), {}, "use that release's driver"}};
  return {oldest,
          0,
          {fmt::format("{} of {} needs driver {} or later", facts.uses_runtime ? "the runtime" : "machine code",
                       release, oldest),
           facts.uses_runtime ? insufficient_driver : invalid_image,
           fmt::format("install driver {} or later, or build with an older CUDA", oldest)}};
}

requirement of_ptx(version ptx, const survey& facts, int capability) {
  const toolkit* writer = find_toolkit(std::max(ptx, toolkits().front().ptx));
  const std::string gencode = gencode_for(capability);
  if (writer == nullptr) {
    const toolkit& last = toolkits().back();
    return {0,
            0,
            {fmt::format("PTX {} is not listed; the latest that is, {}, needs driver {}", to_string(ptx),
                         to_string(last.ptx), last.driver),
             {},
             "use the driver of the toolkit that wrote it, or add machine code with " + gencode}};
  }
  // Machine code is no way out if it would need the same driver.
  const bool machine_code_helps = first_driver_for(facts.toolkit) < writer->driver;
  return {
      writer->driver,
      0,
      {fmt::format("PTX {} needs driver {} or later to compile it", to_string(ptx), writer->driver), unsupported_ptx,
       fmt::format("install driver {} or later, or {}", writer->driver,
                   machine_code_helps ? "add machine code with " + gencode : "build with an older CUDA")}};
}

requirement of_gpu(const architecture& gpu) {
  std::string span = fmt::format("{} to {}", gpu.first_driver, gpu.last_driver);
  if (gpu.first_driver == 0) span = fmt::format("{} or earlier", gpu.last_driver);
  if (gpu.last_driver == 0) span = fmt::format("{} or later", gpu.first_driver);
  return {std::max(gpu.first_driver, 1),
          gpu.last_driver,
          {fmt::format("sm_{} needs driver {}", gpu.capability, span), no_device, "install driver " + span}};
}

}  // namespace

std::string gencode_for(int capability) { return fmt::format("-gencode arch=compute_{0},code=sm_{0}", capability); }

std::vector<requirement> requirements(const survey& facts, int capability,
                                      const std::vector<const code_module*>& loaded) {
  version ptx;
  bool has_zstd = false, has_machine_code = false;
  for (const code_module* code : loaded) {
    ptx = std::max(ptx, code->ptx_version);
    has_zstd |= code->codec == compression::zstd;
    has_machine_code |= code->kind == code_kind::machine_code;
  }

  std::vector<requirement> all;
  if (facts.toolkit != version{} && (facts.uses_runtime || has_machine_code)) all.push_back(of_toolkit(facts));
  // A Jetson's driver comes with its system, and is numbered apart.
  if (const architecture* gpu = find_architecture(capability); gpu != nullptr && !gpu->is_tegra)
    all.push_back(of_gpu(*gpu));
  if (ptx != version{}) all.push_back(of_ptx(ptx, facts, capability));
  // With CUDA 13, whose default it is, another codec would not help.
  if (has_zstd && facts.toolkit.major < 13) {
    all.push_back({first_zstd_driver,
                   0,
                   {fmt::format("code compressed with zstd needs driver {} or later", first_zstd_driver), invalid_image,
                    fmt::format("install driver {} or later, or build without --compress-mode", first_zstd_driver)}});
  }
  return all;
}

}  // namespace compat

int parse_driver(std::string_view name) {
  const std::string_view digits = name.substr(std::min(name.find_first_of("0123456789"), name.size()));
  std::string lead{name.substr(0, name.size() - digits.size())};
  std::erase_if(lead, [](unsigned char c) { return c == ' '; });
  std::ranges::transform(lead, lead.begin(), [](unsigned char c) { return static_cast<char>(std::tolower(c)); });

  int branch = 0;
  std::from_chars(digits.begin(), digits.end(), branch);
  const bool is_numeric = digits.find_first_not_of("0123456789.") == std::string_view::npos;
  if (is_numeric && (lead.empty() || lead == "r") && branch >= 300 && branch <= 9999) return branch;
  if (is_numeric && (lead.empty() || lead == "cuda")) {
    const version cuda = binary::version_at(digits);
    const auto found = std::ranges::find(toolkits(), cuda, &toolkit::cuda);
    if (found != toolkits().end()) return found->driver;
    if (cuda > toolkits().back().cuda && cuda.major < 30) return toolkits().back().driver;  // at the least
  }
  throw value_error{
      fmt::format("'{}' is no driver; write what nvidia-smi shows, such as 535, 535.104.05 or the CUDA version 12.2",
                  printable(name))};
}

}  // namespace lockstep::inspect
