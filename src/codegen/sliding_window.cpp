#include "codegen/sliding_window.hpp"

#include <algorithm>

namespace lockstep::compiler {
namespace {

/// A value from more iterations back than this is loaded again, to spare registers.
constexpr int longest_carry = 4;

}  // namespace

sliding_window::key sliding_window::key_of(const slice& each, int copy) {
  return {each.slot, each.view.layout, each.view.moved_by, each.view.offset + copy * each.step};
}

bool sliding_window::is_accessed(const key& wanted) const {
  return std::ranges::find(accessed_, wanted) != accessed_.end();
}

ir::element sliding_window::load(const slice& from, int copy) {
  return writer_.load(from.slot, {from.view.layout, from.view.offset}, from.type, moved_(from.view.moved_by, copy));
}

void sliding_window::declare(const slice& each, bool is_read) {
  if (is_accessed(key_of(each, 0))) return;
  accessed_.push_back(key_of(each, 0));
  if (is_read) first_reads_.push_back(each);
}

void sliding_window::start() {
  for (const slice& read : first_reads_) {
    int distance = 1;
    while (distance <= longest_carry && !is_accessed(key_of(read, distance))) ++distance;
    if (distance > longest_carry) {
      loaded_.push_back(read);
      continue;
    }
    // These lie between two slices of the first iteration, and so inside the array however short the loop is.
    for (int ahead = 0; ahead < distance; ++ahead) {
      variables_.push_back({read, ahead});
      carried_.push_back(load(read, ahead));
    }
  }
}

void sliding_window::begin_group(int copies) {
  known_.clear();
  for (std::size_t k = 0; k < variables_.size(); ++k)
    known_[key_of(variables_[k].read, variables_[k].ahead)] = carried_[k];
  // A store that comes between one of these loads and its reader replaces the entry.
  for (int copy = 0; copy < copies && copies > 1; ++copy)
    for (const slice& each : loaded_) static_cast<void>(read(each, copy));
}

ir::element sliding_window::read(const slice& from, int copy) {
  const auto [known, is_new] = known_.try_emplace(key_of(from, copy));
  if (is_new) known->second = load(from, copy);
  return known->second;
}

void sliding_window::write(const slice& to, int copy, ir::element content) {
  writer_.store(to.slot, {to.view.layout, to.view.offset}, to.type, content, moved_(to.view.moved_by, copy));
  known_[key_of(to, copy)] = content;
}

std::vector<ir::element> sliding_window::end_group(int copies) const {
  std::vector<ir::element> next;
  for (const variable& each : variables_) next.push_back(known_.at(key_of(each.read, each.ahead + copies)));
  return next;
}

}  // namespace lockstep::compiler
