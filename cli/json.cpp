#include "json.hpp"

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include <cctype>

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

void print_json(device measured, std::span<const figure> figures) {
  json all{{"device", measured.id()}, {"name", measured.name()}};
  for (const auto& [key, value] : figures) all[key] = value;
  print(all);
}

}  // namespace lockstep::cli
