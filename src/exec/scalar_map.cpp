#include "exec/scalar_map.hpp"

#include <unordered_map>

namespace lockstep::compiler {

std::string key_with_scalars(const ir::graph& graph, std::span<const ir::word> scalars) {
  std::vector<char> may_change(scalars.size());
  for (const ir::operand& each : graph.operands)
    if (each.from == ir::source::scalar) may_change[each.id] = ir::is_inexact(each.type) || each.type == uint64;
  std::string key = graph.key();
  for (std::size_t k = 0; k < scalars.size(); ++k)
    if (may_change[k] == 0) ir::append_key(key, scalars[k]);
  ir::append_key(key, scalars.size());
  return key;
}

scalar_map::scalar_map(scalar_sample model) : model_(std::move(model)), first_equal_(model_.given.size(), fixed) {}

void scalar_map::generalise(const scalar_sample& earlier) {
  if (earlier.given.size() != model_.given.size() || earlier.words.size() != model_.words.size()) return;
  /// The scalars that have one value in the model.
  struct group {
    int first;
    bool is_free;  ///< they have all changed, from one value
  };
  std::unordered_map<ir::word, group> groups;
  for (int k = 0; k < std::ssize(model_.given); ++k) {
    group& own = groups.try_emplace(model_.given[k], group{k, true}).first->second;
    own.is_free = own.is_free && earlier.given[k] != model_.given[k] && earlier.given[k] == earlier.given[own.first];
  }
  for (std::size_t k = 0; k < model_.words.size(); ++k) {
    const auto source = groups.find(model_.words[k]);
    if (source == groups.end()) {
      if (earlier.words[k] != model_.words[k]) return;  // a pass has computed it
    } else if (earlier.words[k] != earlier.given[source->second.first]) {
      source->second.is_free = false;  // the word may be a copy, or have this value by chance
    }
  }
  for (std::size_t k = 0; k < model_.given.size(); ++k)
    if (const group& own = groups.at(model_.given[k]); own.is_free) first_equal_[k] = own.first;
  for (int k = 0; k < std::ssize(model_.words); ++k)
    if (const auto source = groups.find(model_.words[k]); source != groups.end() && source->second.is_free)
      copies_.emplace_back(k, source->second.first);
}

bool scalar_map::fits(std::span<const ir::word> given) const {
  for (std::size_t k = 0; k < given.size(); ++k)
    if (given[k] != (first_equal_[k] == fixed ? model_.given[k] : given[first_equal_[k]])) return false;
  return true;
}

void scalar_map::update(std::span<const ir::word> given, std::span<ir::word> words) const {
  for (const auto& [word, scalar] : copies_) words[word] = given[scalar];
}

}  // namespace lockstep::compiler
