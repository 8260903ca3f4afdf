#include "inspect/ptx/words.hpp"

#include <cxxabi.h>
#include <fmt/core.h>

#include <cmath>
#include <cstdlib>
#include <memory>

namespace lockstep::inspect::ptx {
namespace {

constexpr auto npos = std::string_view::npos;

int nesting_of(char c) { return int{has("(<[{", {&c, 1})} - int{has(")>]}", {&c, 1})}; }

/// Where the parenthesis of a signature's parameters opens.
std::size_t start_of_parameters(std::string_view signature) {
  if (signature.ends_with(" const")) signature.remove_suffix(6);
  if (!signature.ends_with(')')) return npos;
  for (std::size_t at = signature.size(), depth = 0; at-- > 0;) {
    if (signature[at] == ')') ++depth;
    if (signature[at] == '(' && --depth == 0) return at;
  }
  return npos;
}

}  // namespace

std::string figure(double number) {
  const bool is_whole = std::abs(number) < 1e12 && (number == std::round(number) || std::abs(number) >= 100);
  return is_whole ? fmt::format("{:.0f}", number) : fmt::format("{:.3g}", number);
}

std::string counted(double number, std::string_view noun) {
  const bool takes_es = noun.ends_with('s') || noun.ends_with("ch");
  const std::string_view plural = takes_es ? "es" : "s";
  return fmt::format("{} {}{}", figure(number), noun, number == 1 ? "" : plural);
}

std::string join(const std::vector<std::string>& parts, std::string_view separator) {
  std::string text;
  for (const std::string& part : parts) {
    if (!text.empty() && !part.empty()) text += separator;
    text += part;
  }
  return text;
}

std::string listed(std::vector<std::string> parts, std::size_t most) {
  if (parts.size() < 2) return join(parts, "");
  const std::string last = parts.size() > most ? fmt::format("{} more", parts.size() - most + 1) : parts.back();
  parts.resize(std::min(parts.size(), most) - 1);
  return join(parts, ", ") + " and " + last;
}

std::string listed(const std::set<std::string>& parts, std::size_t most) {
  return listed(std::vector(parts.begin(), parts.end()), most);
}

std::string demangled(std::string_view name) {
  // With -rdc, a static function has a prefix that changes with each build.
  if (name.starts_with("__nv_static_") && has(name, "__Z")) name.remove_prefix(name.find("__Z") + 1);
  const std::string mangled{name};
  const std::unique_ptr<char, void (*)(void*)> plain{
      name.starts_with("_Z") ? abi::__cxa_demangle(mangled.c_str(), nullptr, nullptr, nullptr) : nullptr, std::free};
  std::string text = plain ? plain.get() : mangled;
  // nvcc puts what is private to a file in a namespace whose name changes with each build.
  for (std::size_t at = text.find("_INTERNAL_"); text.find("::", at) != npos; at = text.find("_INTERNAL_", at)) {
    text.erase(at, text.find("::", at) + 2 - at);
  }
  // A kernel of Lockstep goes by the name of the user's function.
  constexpr std::string_view entry = "void lockstep::detail::entry";
  if (!text.starts_with(entry)) return text;
  const std::vector arguments = items_of(std::string_view{text}.substr(entry.size()));
  if (arguments.empty()) return text;
  std::string_view kernel = arguments[0].substr(arguments[0].starts_with('&') ? 1 : 0);
  if (kernel.starts_with('(') && kernel.ends_with("))")) kernel = kernel.substr(1, kernel.size() - 2);
  if (kernel.ends_with(')')) return std::string{kernel};
  return std::string{kernel} + text.substr(std::min(start_of_parameters(text), text.size()));
}

std::string qualified_name(std::string_view signature) {
  std::string name;
  int depth = 0;
  for (const char c : signature.substr(0, start_of_parameters(signature))) {
    const int change = nesting_of(c);
    if (depth == 0 && change == 0) name += c;
    if (depth == 0 && c == ' ') name.clear();  // that was the result's type
    depth += change;
  }
  if (name.starts_with("::")) name.erase(0, 2);
  return name.empty() || name.ends_with(':') ? std::string{signature} : name;
}

std::string short_name(std::string_view name) {
  const std::string whole = qualified_name(demangled(name));
  const std::size_t last = whole.rfind("::");
  return last == npos ? whole : whole.substr(last + 2);
}

std::vector<std::string_view> items_of(std::string_view text) {
  std::vector<std::string_view> items;
  int depth = 0;
  for (std::size_t at = 0, start = 1; at < text.size(); ++at) {
    depth += nesting_of(text[at]);
    if (at == 0 || depth > 1 || (depth == 1 && text[at] != ',')) continue;
    if (const std::string_view item = trimmed(text.substr(start, at - start)); !item.empty()) items.push_back(item);
    if (depth <= 0) return items;
    start = at + 1;
  }
  return {};
}

std::vector<std::string_view> parameter_types(std::string_view signature) {
  const std::size_t start = start_of_parameters(signature);
  return items_of(start == npos ? "" : signature.substr(start));
}

std::string_view trimmed(std::string_view text) {
  constexpr std::string_view blanks = " \t\r\n";
  const std::size_t first = text.find_first_not_of(blanks);
  return first == npos ? "" : text.substr(first, text.find_last_not_of(blanks) + 1 - first);
}

}  // namespace lockstep::inspect::ptx
