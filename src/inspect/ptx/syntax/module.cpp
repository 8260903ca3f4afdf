#include "inspect/ptx/syntax/module.hpp"

namespace lockstep::inspect::ptx {

call_site call_of(const function& in, const instruction& call) {
  call_site site;
  for (const operand& part : in.operands_of(call)) {
    if (part.is == operand::kind::list) {
      (site.callee == nullptr ? site.results : site.arguments) = in.parts_of(part);
    } else if (site.callee == nullptr) {
      site.callee = in.symbol_of(part);
    }
  }
  return site;
}

const function* module::find(std::string_view name) const {
  const auto found = function_indices.find(name);
  return found == function_indices.end() ? nullptr : &functions[found->second];
}

}  // namespace lockstep::inspect::ptx
