#include "inspect/ptx/syntax/scopes.hpp"

#include <numeric>
#include <utility>

namespace lockstep::inspect::ptx {
namespace {

constexpr int plain(int scope) { return 2 * scope; }
constexpr int family(int scope) { return 2 * scope + 1; }

symbol register_named(std::string_view name, const data_type* type) {
  return {.name = name, .type = type, .is = symbol::kind::reg, .in = space::reg};
}

}  // namespace

void scopes::begin(function& to, const module& in) {
  function_ = &to;
  module_ = &in;
  scopes_.assign(1, {none, 0});
  current_ = 0;
  table_.assign(256, {});
  used_ = member_slots_ = 0;
  families_.clear();
  pending_.clear();
}

void scopes::open() {
  scopes_.push_back({current_, depth() + 1});
  current_ = static_cast<int>(scopes_.size()) - 1;
}

void scopes::close() { current_ = scopes_[current_].parent; }

scopes::entry& scopes::slot(int scope, std::string_view name) {
  const std::size_t mask = table_.size() - 1;
  for (std::size_t at = name_hash{}(name) + static_cast<std::size_t>(scope) * 0x9E3779B9;; ++at) {
    entry& here = table_[at & mask];
    if (here.scope == none || (here.scope == scope && here.name == name)) return here;
  }
}

scopes::entry& scopes::insert(int scope, std::string_view name) {
  if (2 * ++used_ > table_.size()) {
    for (const entry& old : std::exchange(table_, std::vector<entry>(4 * table_.size()))) {
      if (old.scope != none) slot(old.scope, old.name) = old;
    }
  }
  entry& added = slot(scope, name);
  added = {.name = name, .scope = scope};
  return added;
}

int scopes::add(int scope, const symbol& added) {
  const int index = static_cast<int>(function_->symbols.size());
  function_->symbols.push_back(added);
  insert(plain(scope), added.name).symbol = index;
  return index;
}

int scopes::declare(const symbol& declared) {
  const int known = slot(plain(current_), declared.name).symbol;
  if (known == none) return add(current_, declared);
  if (function_->symbols[known].is != symbol::kind::outside) return none;
  function_->symbols[known] = declared;
  return known;
}

void scopes::declare_family(std::string_view prefix, const data_type* type) {
  insert(family(current_), prefix).symbol = static_cast<int>(families_.size());
  families_.push_back({type, {}});
}

/// A number far beyond the others goes into the table of names, so that memory stays in proportion to the text.
int scopes::member_of(numbered& group, int scope, std::string_view name, std::size_t number) {
  if (number >= group.members.size()) {
    const std::size_t more = number + 1 - group.members.size();
    if (member_slots_ + more > 16 * function_->symbols.size() + 65536)
      return add(scope, register_named(name, group.type));
    member_slots_ += more;
    group.members.resize(number + 1, none);
  }
  int& member = group.members[number];
  if (member == none) {
    member = static_cast<int>(function_->symbols.size());
    function_->symbols.push_back(register_named(name, group.type));
  }
  return member;
}

int scopes::find_declared(std::string_view name) {
  std::string_view prefix = name;
  std::size_t number = 0;
  for (std::size_t place = 1;
       place < 1'000'000'000 && prefix.size() > 1 && prefix.back() >= '0' && prefix.back() <= '9'; place *= 10) {
    number += place * (prefix.back() - '0');
    prefix.remove_suffix(1);
  }
  for (int scope = current_; scope != none; scope = scopes_[scope].parent) {
    // A label of an outer scope does not count yet: this scope may define its own further on.
    if (const int known = slot(plain(scope), name).symbol; known != none) {
      const symbol::kind is = function_->symbols[known].is;
      if (scope == current_ || (is != symbol::kind::label && is != symbol::kind::outside)) return known;
    }
    if (prefix.size() == name.size()) continue;
    if (const int group = slot(family(scope), prefix).symbol; group != none)
      return member_of(families_[group], scope, name, number);
  }
  return none;
}

int scopes::resolve(std::string_view name) {
  if (const int known = find_declared(name); known != none) return known;
  if (const auto found = module_->variables.find(name); found != module_->variables.end()) {
    return add(0, found->second.declared);
  }
  if (name.starts_with('%')) {
    return add(0, find_special(name) != nullptr ? symbol{.name = name, .is = symbol::kind::special}
                                                : register_named(name, nullptr));
  }
  const int unknown = add(current_, {.name = name});
  pending_.emplace_back(unknown, current_);
  return unknown;
}

void scopes::finish() {
  std::vector<int> meaning(function_->symbols.size());
  std::iota(meaning.begin(), meaning.end(), 0);
  for (const auto& [unknown, used_in] : pending_) {
    const symbol& use = function_->symbols[unknown];
    for (int scope = used_in; use.is == symbol::kind::outside && scope != none; scope = scopes_[scope].parent) {
      const int found = slot(plain(scope), use.name).symbol;
      if (found == none) continue;
      meaning[unknown] = found;
      if (function_->symbols[found].is != symbol::kind::outside) break;
    }
  }
  for (operand& one : function_->operands) {
    if (one.is == operand::kind::name) one.index = meaning[one.index];
  }
  for (auto& [table, labels] : function_->jump_tables) {
    for (int& label : labels) label = meaning[label];
  }

  for (instruction& one : function_->instructions) {
    if (one.guard != none) one.guard = meaning[one.guard];
    if (one.count == 0 || one.form->row->writes == outcome::nothing || one.form->code == op::call) continue;
    const operand& first = function_->operands[one.first];
    if (first.is != operand::kind::name) continue;
    if (symbol& written = function_->symbols[first.index]; written.is == symbol::kind::outside) {
      written = register_named(written.name, nullptr);
    }
  }
}

}  // namespace lockstep::inspect::ptx
