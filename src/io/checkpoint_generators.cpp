#include "io/checkpoint_generators.hpp"

#include "numpy/random/draw.hpp"

#include <algorithm>

namespace lockstep::io {
namespace {

using random::generator;

constexpr const char* call = "checkpoint";

const detail::generator_state* stream_in(const generator& rng) { return random::stream_of(call, rng).get(); }

/// The rows of each draw that a partition's generator computes.
std::optional<std::array<std::int64_t, 3>> rows_in(const generator& rng) {
  const auto& rows = detail::access::state(rng)->rows;
  return rows ? std::optional{std::array{rows->first, rows->count, rows->total}} : std::nullopt;
}

/// On the stream of `source`, and with the rows of `model`.
generator drawing_like(const generator& source, const generator& model) {
  if (const auto rows = rows_in(model)) return random::rows_of(call, source, (*rows)[0], (*rows)[1], (*rows)[2]);
  return detail::access::make<generator>(random::stream_of(call, source));
}

}  // namespace

checkpoint_generators::checkpoint_generators(const std::vector<checkpoint::variable>& variables)
    : generators_{{own("random"), nullptr, false, random::global_generator()}},
      first_global_state_(random::global_generator().state()) {
  for (const checkpoint::variable& each : variables) {
    if (const auto* const fixed = std::get_if<generator>(&each.place))
      generators_.push_back({each.name, nullptr, each.is_optional, *fixed});
    if (generator* const* const place = std::get_if<generator*>(&each.place))
      generators_.push_back({each.name, *place, each.is_optional, **place});
  }
}

void checkpoint_generators::add_entries(std::vector<named_array>& entries, detail::checkpoint_store& store,
                                        const subject& about) const {
  const generator& global = random::global_generator();
  if (store.differs(global.state())) {
    if (store.any(!store.leads() && global.state() != first_global_state_))
      about.refuse<value_error>(
          "the processes draw from random::rand or its like with different states, and only one can be saved; seed "
          "them alike, or draw from a partition's local(rng)");
    entries.push_back({own("random_of_process_0"), from_number(true)});
  }
  for (const tracked& each : generators_) {
    const detail::generator_state* const stream = stream_in(each.now());
    const bool is_rebound = stream != stream_in(each.first);
    if (each.is_optional && !is_rebound && stream == stream_in(global)) continue;
    if (rows_in(each.now()) != rows_in(each.first))
      about.refuse<value_error>("the generator '{}' draws other rows than at first; make it with the same partition",
                                each.name);
    entries.push_back({each.name, from_text(each.now().state())});
    if (!is_rebound) continue;
    const auto sharer =
        std::ranges::find(generators_, stream, [](const tracked& other) { return stream_in(other.now()); });
    entries.push_back({own("stream/", each.name), from_text(sharer->name)});
    const auto home =
        std::ranges::find(generators_, stream, [](const tracked& other) { return stream_in(other.first); });
    if (home != generators_.end()) entries.push_back({own("home/", each.name), from_text(home->name)});
  }
}

void checkpoint_generators::read(saved_run& saved, const detail::checkpoint_store& store, changes& to_apply) {
  std::map<std::string, generator> new_streams;
  for (const tracked& each : generators_) {
    if (each.is_optional && !saved.contains(each.name)) continue;
    const std::string state = saved.text(each.name);
    const generator fresh = random::default_rng(0, stream_in(each.first)->on);
    try {
      fresh.set_state(state);
    } catch (const value_error& refused) {
      saved.about().refuse("'{}' is no generator's state ({})", each.name, refused.what());
    }
    if (each.name == own("random") && saved.contains(own("random_of_process_0")) && !store.leads()) continue;

    generator target = each.first;
    if (each.place != nullptr && saved.contains(own("stream/", each.name))) {
      const std::string sharer = saved.text(own("stream/", each.name));
      const auto home = std::ranges::find(generators_, saved.text_if_any(own("home/", each.name)), &tracked::name);
      const generator& source =
          home != generators_.end() ? home->first : new_streams.emplace(sharer, fresh).first->second;
      target = drawing_like(source, each.first);
    }
    to_apply.emplace_back([target, state, place = each.place] {
      target.set_state(state);
      if (place != nullptr) *place = target;
    });
  }
  to_apply.emplace_back([this] { first_global_state_ = random::global_generator().state(); });
}

}  // namespace lockstep::io
