// Numbers, lists and C++ names as the inspector says them.
#pragma once

#include <set>
#include <string>
#include <string_view>
#include <vector>

namespace lockstep::inspect::ptx {

/// "12", "0.25", "3.2e+15": whole numbers in full, others to three digits.
[[nodiscard]] std::string figure(double number);
/// "1 load", "2 loads"
[[nodiscard]] std::string counted(double number, std::string_view noun);
/// Leaves out the empty parts.
[[nodiscard]] std::string join(const std::vector<std::string>& parts, std::string_view separator);
/// "a, b and c", or "a, b and 7 more" if there are more than `most`.
[[nodiscard]] std::string listed(std::vector<std::string> parts, std::size_t most = 6);
[[nodiscard]] std::string listed(const std::set<std::string>& parts, std::size_t most = 6);

/// "void ns::scale<float>(float*, int)". A name that is not mangled stays as it is.
[[nodiscard]] std::string demangled(std::string_view name);
/// "ns::scale", from that.
[[nodiscard]] std::string qualified_name(std::string_view signature);
/// "scale", from a name that may be mangled. Of a variable inside a function, its own name.
[[nodiscard]] std::string short_name(std::string_view name);
/// What stands between the commas of the list whose parenthesis opens at the start of `text`.
[[nodiscard]] std::vector<std::string_view> items_of(std::string_view text);
/// "float*" and "int", from the signature above.
[[nodiscard]] std::vector<std::string_view> parameter_types(std::string_view signature);

[[nodiscard]] std::string_view trimmed(std::string_view text);
[[nodiscard]] inline bool has(std::string_view text, std::string_view part) {
  return text.find(part) != std::string_view::npos;
}

}  // namespace lockstep::inspect::ptx
