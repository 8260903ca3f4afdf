// Real registers, spills and shared memory from ptxas, and the occupancy that follows from them.
#include <lockstep/error.hpp>

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <fstream>

#include "inspect/ptx/analysis/warp_sample.hpp"
#include "inspect/ptx/explain/parts.hpp"
#include "inspect/ptx/words.hpp"
#include "os/files.hpp"
#include "os/process.hpp"

namespace lockstep::inspect::ptx {
namespace {

constexpr auto npos = std::string_view::npos;
/// A warp gets registers in multiples of this, from the share of the one scheduler that runs it.
constexpr int register_unit = 256, schedulers_per_sm = 4;

/// The 14 of "Used 14 registers", or 0.
std::int64_t number_before(std::string_view text, std::string_view unit) {
  const std::size_t end = text.find(unit);
  std::int64_t number = 0;
  if (end != npos && end > 0)
    std::from_chars(text.begin() + (text.find_last_not_of("0123456789", end - 1) + 1), text.begin() + end, number);
  return number;
}

/// 0 if the kernel has no such directive.
int threads_in(const function& kernel, std::string_view directive) {
  int threads = kernel.tuned(directive).empty() ? 0 : 1;
  for (const int extent : kernel.tuned(directive))
    threads = std::min(threads * std::min(extent, largest_block), largest_block);
  return threads;
}

std::int64_t round_up(std::int64_t number, std::int64_t unit) { return (number + unit - 1) / unit * unit; }

void find_occupancy(resources& used, const function& kernel, const architecture& gpu, const explain_options& options) {
  const int required = threads_in(kernel, ".reqntid"),
            declared = required > 0 ? required : threads_in(kernel, ".maxntid");
  used.block = declared > 0 ? declared : usual_block;
  if (options.block > 0) used.block = options.block;
  const std::int64_t warps = round_up(used.block, warp_size) / warp_size;
  const std::int64_t warp_registers = round_up(std::max(used.registers, 1) * std::int64_t{warp_size}, register_unit);
  const std::int64_t shared = used.shared_bytes + options.dynamic_shared;
  const std::int64_t allotted = round_up(shared + gpu.shared_reserved, gpu.shared_unit);
  const bool breaks_bounds = declared > 0 && (used.block > declared || (required > 0 && used.block != required));

  const std::pair<std::int64_t, std::string_view> limits[] = {
      {gpu.threads_per_sm / warp_size / warps, "threads"},
      {gpu.blocks_per_sm, "blocks"},
      {gpu.registers_per_sm / schedulers_per_sm / warp_registers * schedulers_per_sm / warps, "registers"},
      {shared > gpu.shared_per_block ? 0 : gpu.shared_per_sm / std::max<std::int64_t>(allotted, 1), "shared memory"},
      {breaks_bounds ? 0 : gpu.blocks_per_sm, "launch bounds"},
  };
  const auto& [blocks, cause] = *std::ranges::min_element(limits, {}, [](const auto& limit) { return limit.first; });
  used.blocks_per_sm = static_cast<int>(blocks);
  used.limited_by = cause;
  used.occupancy = static_cast<double>(blocks * warps * warp_size) / gpu.threads_per_sm;
}

/// ptxas refuses what is not ASCII, even in a comment, and reads a lone carriage return as part of its line.
std::string plain_text(std::string_view text) {
  std::string plain{text};
  std::ranges::replace(plain, '\r', '\n');
  std::ranges::replace_if(plain, [](unsigned char c) { return c > '~'; }, ' ');
  return plain;
}

/// Its first complaint, without the name of our temporary file.
std::string complaint_in(std::string_view output) {
  const std::size_t start = std::min(output.find("error"), output.find("fatal"));
  const std::size_t colon = start == npos ? npos : output.find(':', start);
  if (colon != npos) output.remove_prefix(colon + 1);
  return std::string{trimmed(output.substr(0, output.find('\n')))};
}

}  // namespace

assembly assemble(const module& unit, std::span<const function* const> kernels, target gpu,
                  const explain_options& options) {
  std::vector<std::string> names;
  for (const function* kernel : kernels) {
    if (kernel->is_kernel) names.emplace_back(kernel->name);
  }
  if (options.ptxas.empty() || unit.is_fragment() || names.empty()) return {};

  const os::scratch_folder scratch;
  const std::filesystem::path input = scratch.path() / "module.ptx";
  if (!(std::ofstream{input, std::ios::binary} << plain_text(unit.text) << std::endl))
    throw error{fmt::format("cannot write {}", input.string())};
  std::vector<std::string> command{options.ptxas,  "--verbose",     "--gpu-name",
                                   to_string(gpu), "--output-file", scratch.path() / "module.cubin",
                                   input};
  if (std::ranges::count(unit.functions, true, &function::is_kernel) > std::ssize(names)) {
    for (const std::string& name : names) command.push_back("--entry=" + name);
  }
  if (unit.debug) command.emplace_back("--device-debug");
  const os::process_result result = os::run_process(command);
  if (result.status != 0) return {{}, complaint_in(result.output)};

  assembly found;
  const std::string_view output = result.output;
  for (const function* kernel : kernels) {
    const std::size_t start = output.find(fmt::format("Function properties for {}\n", kernel->name));
    if (!kernel->is_kernel || start == npos) continue;
    const std::string_view report = output.substr(start, output.find('\n', output.find(" registers", start)) - start);
    resources& used = found.kernels[std::string{kernel->name}];
    used.compiled_for = gpu;
    used.registers = static_cast<int>(number_before(report, " registers"));
    used.stack_bytes = number_before(report, " bytes stack frame");
    used.spill_store_bytes = number_before(report, " bytes spill stores");
    used.spill_load_bytes = number_before(report, " bytes spill loads");
    used.shared_bytes = number_before(report, " bytes smem");
    if (const architecture* known = find_architecture(gpu.capability)) find_occupancy(used, *kernel, *known, options);
  }
  return found;
}

}  // namespace lockstep::inspect::ptx
