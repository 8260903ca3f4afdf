#include "ir/graph/routine.hpp"

#include "ir/kernel/program.hpp"

namespace lockstep::ir {

void routine::append_key(std::string& key) const {
  ir::append_key(key, prepare, results.size(), parameters.size());
  key += updates ? 'u' : 'n';
  for (const value_type& each : results) ir::append_key(key, each.type, each.shape);
  for (const std::int64_t each : parameters) ir::append_key(key, each);
}

std::string_view name_of(const routine& called) { return called.name; }
std::string to_string(const routine& called) { return std::string{called.name}; }
bool is_matmul(const routine& called) { return called.name == "matmul"; }

}  // namespace lockstep::ir
