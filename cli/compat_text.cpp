#include <lockstep/inspect/terminal.hpp>

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <tuple>

#include "compat_report.hpp"

namespace lockstep::cli {
namespace {

using namespace inspect;

std::string counted(std::size_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

std::string size_text(std::size_t bytes) {
  const auto size = static_cast<double>(bytes);
  return bytes < (1 << 20) ? fmt::format("{:.1f} KiB", size / 1024) : fmt::format("{:.1f} MiB", size / (1 << 20));
}

std::string kind_and_target(code_kind kind, version ptx, target code) {
  if (kind != code_kind::ptx) return fmt::format("{:<13} {:<13}", to_string(kind), to_string(code));
  return fmt::format("PTX {:<9} compute{:<6}", to_string(ptx), to_string(code).substr(2));
}

ink ink_of(outcome result) {
  return result == outcome::will_not_run ? ink::red : result == outcome::unknown ? ink::yellow : ink::green;
}

void print_totals(const code_file& file) {
  struct total {
    std::size_t modules = 0, bytes = 0;
  };
  std::map<std::tuple<code_kind, target, version>, total> totals;
  for (const fatbin& one : file.fatbins()) {
    for (const code_module& code : one.modules) {
      total& sum = totals[{code.kind, code.compiled_for, code.ptx_version}];
      ++sum.modules;
      sum.bytes += code.bytes;
    }
  }
  for (const auto& [key, sum] : totals) {
    const auto& [kind, code, ptx] = key;
    fmt::print("  {} {:>13} {:>12}\n", kind_and_target(kind, ptx, code), counted(sum.modules, "module"),
               size_text(sum.bytes));
  }
}

void print_modules(const code_file& file) {
  for (const fatbin& one : file.fatbins()) {
    if (!one.section.empty()) {
      fmt::print("  fatbin at offset {} in {}{}{}, {}\n", one.offset, printable(one.member),
                 one.member.empty() ? "" : " ", printable(one.section), to_string(one.role));
    }
    for (const code_module& code : one.modules) {
      std::string remarks;
      if (code.codec != compression::none) remarks += fmt::format("  {}", to_string(code.codec));
      if (code.debug) remarks += "  debug";
      if (!code.source.empty()) remarks += "  " + printable(code.source);
      fmt::print("    {} {:>12}{}\n", kind_and_target(code.kind, code.ptx_version, code.compiled_for),
                 size_text(code.bytes), remarks);
    }
  }
}

void print_answer(const machine& where, const verdict& found, const painter& paint) {
  constexpr std::size_t longest_name = 160;
  const auto row = [](std::string_view label, std::string_view text) { fmt::print("  {:<7} {}\n", label, text); };
  const std::string_view answer = found.result == outcome::runs ? "runs as it is"
                                  : found.result == outcome::runs_after_jit
                                      ? "runs after the driver compiles its PTX (JIT)"
                                      : to_string(found.result);
  fmt::print("\nsm_{}{}{}: {}\n", where.capability, where.gpus.empty() ? "" : fmt::format(" ({})", where.gpus),
             where.driver != 0 ? fmt::format(" with driver {}", where.driver) : "",
             paint(ink_of(found.result), answer));
  if (found.obstacles.empty()) {
    row("code", found.reason);
    if (found.oldest_driver != 0) row("driver", fmt::format("{} or later", found.oldest_driver));
  }
  for (const obstacle& one : found.obstacles) {
    row(&one == found.obstacles.data() ? "why" : "also", one.reason);
    if (one.error.code != 0) row("error", fmt::format("{} ({}, {})", one.error.text, one.error.name, one.error.code));
    row("fix", paint(ink::bold, one.remedy));
  }
  for (const std::string& name : found.unfit) {
    row(&name == found.unfit.data() ? "such as" : "",
        printable(name.substr(0, longest_name)) + (name.size() > longest_name ? "..." : ""));
  }
  for (const std::string& note : found.notes) row("note", note);
}

void print_table(const compat_report& report, const painter& paint) {
  fmt::print("\n{}\n", paint(ink::bold, fmt::format("  {:<7} {:<23} {:<15} {:<7} {}", "GPU", "such as", "verdict",
                                                    "driver", "code, or error")));
  for (const auto& [where, found] : report.answers) {
    const int error = found.obstacles.empty() ? 0 : found.obstacles.front().error.code;
    const std::string remark =
        error != 0 ? fmt::format("{} {}", error, found.obstacles.front().error.text) : found.reason;
    fmt::print("{} sm_{:<4} {:<23} {} {:<7} {}\n", where.is_local ? '*' : ' ', where.capability, where.gpus,
               paint(ink_of(found.result), fmt::format("{:<15}", to_string(found.result))),
               found.oldest_driver != 0 ? fmt::format("{}+", found.oldest_driver) : "", remark);
  }
  const bool has_local = std::ranges::any_of(report.answers, [](const auto& one) { return one.where.is_local; });
  fmt::print("\n{} For the reason and the fix on one GPU, add --gpu.\n",
             has_local ? "* is in this machine." : "This machine has no NVIDIA GPU.");
}

}  // namespace

void print_text(const compat_report& report, bool each_module) {
  const painter paint = painter::for_standard_output();
  const code_file& file = report.file;
  std::string summary{to_string(file.format())};
  if (file.format() != file_format::ptx && file.format() != file_format::cubin) {
    if (file.format() != file_format::fatbin || file.fatbins().size() > 1)
      summary += ", " + counted(file.fatbins().size(), "fatbin");
  }
  if (report.toolkit != version{}) summary += ", of CUDA " + to_string(report.toolkit);
  fmt::print("{}: {}\n", paint(ink::bold, printable(file.name())), summary);
  if (each_module) {
    print_modules(file);
  } else {
    print_totals(file);
  }

  if (report.is_table) print_table(report, paint);
  for (const auto& [where, found] : report.answers) {
    if (!report.is_table || where.is_local) print_answer(where, found, paint);
  }
}

}  // namespace lockstep::cli
