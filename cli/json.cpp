#include "json.hpp"

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include <cctype>
#include <cmath>

namespace lockstep::cli {
namespace {

using namespace inspect;
using json = nlohmann::ordered_json;

/// "machine_code" for "machine code".
std::string as_key(std::string_view words) {
  std::string key;
  for (const unsigned char c : words) key += c == ' ' ? '_' : static_cast<char>(std::tolower(c));
  return key;
}

json or_null(int number) { return number != 0 ? json(number) : json(); }
json or_null(const std::string& text) { return !text.empty() ? json(text) : json(); }
json or_null(version number) { return number != version{} ? json(to_string(number)) : json(); }

json describe(const code_module& code, const fatbin& holder, std::size_t index) {
  return {{"kind", as_key(to_string(code.kind))},
          {"target", to_string(code.compiled_for)},
          {"ptx_version", or_null(code.ptx_version)},
          {"compression", as_key(to_string(code.codec))},
          {"bytes", code.bytes},
          {"stored_bytes", code.stored_bytes},
          {"offset", code.offset},
          {"debug", code.debug},
          {"source", or_null(code.source)},
          {"fatbin", index},
          {"role", to_string(holder.role)},
          {"section", or_null(holder.section)},
          {"member", or_null(holder.member)}};
}

json describe(const obstacle& one) {
  const json error{{"code", one.error.code}, {"name", one.error.name}, {"text", one.error.text}};
  return {{"reason", one.reason}, {"error", one.error.code != 0 ? error : json()}, {"remedy", one.remedy}};
}

json describe(const machine& where, const verdict& found) {
  json obstacles = json::array();
  for (const obstacle& one : found.obstacles) obstacles.push_back(describe(one));
  return {{"gpu", fmt::format("sm_{}", where.capability)},
          {"name", or_null(where.gpus)},
          {"local", where.is_local},
          {"driver", or_null(where.driver)},
          {"verdict", as_key(to_string(found.result))},
          {"reason", found.reason},
          {"oldest_driver", or_null(found.oldest_driver)},
          {"obstacles", obstacles},
          {"unfit_fatbins", found.unfit_fatbins},
          {"unfit", found.unfit},
          {"notes", found.notes}};
}

json describe(const source_line& source) {
  return source.line == 0 ? json() : json{{"file", source.file}, {"line", source.line}, {"text", or_null(source.text)}};
}

json describe(const work& done) {
  json all;
  for (const auto& [key, count] : std::initializer_list<figure>{{"instructions", done.instructions},
                                                                {"loads", done.loads},
                                                                {"stores", done.stores},
                                                                {"atomics", done.atomics},
                                                                {"loaded_bytes", done.loaded_bytes},
                                                                {"stored_bytes", done.stored_bytes},
                                                                {"shared_bytes", done.shared_bytes},
                                                                {"local_bytes", done.local_bytes},
                                                                {"fmas", done.fmas},
                                                                {"float16_operations", done.float16_operations},
                                                                {"float32_operations", done.float32_operations},
                                                                {"float64_operations", done.float64_operations},
                                                                {"tensor_operations", done.tensor_operations},
                                                                {"integer_operations", done.integer_operations},
                                                                {"barriers", done.barriers}}) {
    const bool is_whole = count < 0x1p53 && count == std::floor(count);
    all[key] = is_whole ? json(static_cast<std::int64_t>(count)) : json(count);
  }
  return all;
}

json describe(const explained_instruction& one) {
  return {{"line", one.line},          {"labels", one.labels},
          {"text", one.text},          {"meaning", or_null(one.meaning)},
          {"note", or_null(one.note)}, {"category", one.category},
          {"depth", one.depth},        {"begins_loop", or_null(one.begins_loop)},
          {"inline", one.is_inline}};
}

json describe(const explained_loop& one) {
  return {{"number", one.number},
          {"parent", or_null(one.parent)},
          {"line", one.line},
          {"source", describe(one.source)},
          {"trips", one.trips ? json(*one.trips) : json()},
          {"unrolled", one.unrolled},
          {"summary", one.summary},
          {"per_trip", describe(one.per_trip)}};
}

json describe(const finding& one) {
  return {{"kind", one.kind},       {"severity", to_string(one.severity)},
          {"lines", one.lines},     {"source", describe(one.source)},
          {"message", one.message}, {"remedy", one.remedy}};
}

/// An infinite intensity becomes null.
json describe(const roofline& limit) {
  return {{"gpu", limit.gpu},
          {"bound", to_string(limit.bound_by)},
          {"intensity", limit.intensity},
          {"bytes_per_second", limit.bytes_per_second},
          {"flops_per_second", limit.flops_per_second},
          {"summary", limit.summary},
          {"caveats", limit.caveats},
          {"assumptions", limit.assumptions}};
}

json describe(const resources& used) {
  return {{"target", to_string(used.compiled_for)},
          {"registers", used.registers},
          {"stack_bytes", used.stack_bytes},
          {"spill_store_bytes", used.spill_store_bytes},
          {"spill_load_bytes", used.spill_load_bytes},
          {"shared_bytes", used.shared_bytes},
          {"block", or_null(used.block)},
          {"blocks_per_sm", used.blocks_per_sm},
          {"occupancy", used.occupancy},
          {"limited_by", used.limited_by}};
}

json describe(const explained_parameter& one) {
  return {{"name", one.name}, {"type", one.type}, {"bytes", one.bytes}, {"use", or_null(one.use)}};
}

json describe(const declared_registers& one) {
  return {{"prefix", one.prefix}, {"type", one.type}, {"count", one.count}};
}

json describe(const change& one) {
  return {{"kind", one.kind},
          {"before", or_null(one.before)},
          {"after", or_null(one.after)},
          {"summary", one.summary},
          {"count", one.count},
          {"line_before", or_null(one.line_before)},
          {"line_after", or_null(one.line_after)}};
}

json describe(const diff_side& side) {
  json all = describe(side.instruction);
  all["source"] = describe(side.source);
  return all;
}

json describe(const instruction_group& group);
json describe(const explained_kernel& kernel);
json describe(const explained_module& unit);
json describe(const diff_row& row);
json describe(const kernel_diff& kernel);

template <class Part>
json describe(const std::optional<Part>& part) {
  return part ? describe(*part) : json();
}

template <class Part>
json describe(const std::vector<Part>& parts) {
  json all = json::array();
  for (const Part& one : parts) all.push_back(describe(one));
  return all;
}

json describe(const instruction_group& group) {
  return {{"source", describe(group.source)},
          {"note", or_null(group.note)},
          {"instructions", describe(group.instructions)}};
}

json describe(const explained_kernel& kernel) {
  return {{"name", kernel.name},
          {"signature", kernel.signature},
          {"mangled", kernel.mangled},
          {"kind", kernel.kind},
          {"line", kernel.line},
          {"parameters", describe(kernel.parameters)},
          {"registers", describe(kernel.registers)},
          {"declarations", kernel.declarations},
          {"instructions", kernel.instructions},
          {"unknown_instructions", kernel.unknown_instructions},
          {"per_thread", describe(kernel.per_thread)},
          {"has_open_loop", kernel.has_open_loop},
          {"loops", describe(kernel.loops)},
          {"roofline", describe(kernel.limit)},
          {"ptxas", describe(kernel.assembled)},
          {"findings", describe(kernel.findings)},
          {"groups", describe(kernel.groups)}};
}

json describe(const explained_module& unit) {
  return {{"name", or_null(unit.name)},
          {"ptx_version", or_null(unit.ptx_version)},
          {"target", unit.compiled_for != target{} ? json(to_string(unit.compiled_for)) : json()},
          {"debug", unit.debug},
          {"version_words", unit.version_words},
          {"target_words", or_null(unit.target_words)},
          {"notes", unit.notes},
          {"kernels", describe(unit.kernels)}};
}

json describe(const diff_row& row) {
  return {{"state", to_string(row.is)}, {"before", describe(row.before)}, {"after", describe(row.after)}};
}

json describe(const kernel_diff& kernel) {
  return {{"signature", kernel.signature},
          {"changes", describe(kernel.changes)},
          {"effects", describe(kernel.effects)},
          {"roofline_before", describe(kernel.limit_before)},
          {"roofline_after", describe(kernel.limit_after)},
          {"rows", describe(kernel.rows)}};
}

/// Names in a file need not be UTF-8.
void print(const json& all) {
  fmt::print("{}\n", all.dump(2, ' ', /*ensure_ascii=*/true, json::error_handler_t::replace));
}

}  // namespace

void print_json(const compat_report& report) {
  json verdicts = json::array(), modules = json::array();
  for (const auto& [where, found] : report.answers) verdicts.push_back(describe(where, found));
  const auto fatbins = report.file.fatbins();
  for (std::size_t i = 0; i < fatbins.size(); ++i) {
    for (const code_module& code : fatbins[i].modules) modules.push_back(describe(code, fatbins[i], i));
  }

  json all{{"file", report.file.name()},
           {"format", as_key(to_string(report.file.format()))},
           {"toolkit", or_null(report.toolkit)},
           {"verdict", as_key(to_string(report.result))}};
  all["gpus"] = std::move(verdicts);
  all["modules"] = std::move(modules);
  print(all);
}

void print_json(const explanation& explained) {
  print({{"file", explained.file}, {"modules", describe(explained.modules)}, {"unexplained", explained.unexplained}});
}

void print_json(const difference& found) {
  print({{"before", found.before},
         {"after", found.after},
         {"same", found.is_same()},
         {"summary", found.summary},
         {"changes", describe(found.changes)},
         {"kernels", describe(found.kernels)}});
}

void print_json(device measured, std::span<const figure> figures) {
  json all{{"device", measured.id()}, {"name", measured.name()}};
  for (const auto& [key, value] : figures) all[key] = value;
  print(all);
}

}  // namespace lockstep::cli
