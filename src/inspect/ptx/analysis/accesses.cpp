// What each load and store touches, and how its addresses lie across a warp.
#include <algorithm>
#include <set>

#include "inspect/ptx/analysis/warp_sample.hpp"

namespace lockstep::inspect::ptx {
namespace {

using kind = value::kind;
using offsets = std::array<std::int64_t, warp_size>;

constexpr int sector_bytes = 32, banks = 32, bank_bytes = 4;
constexpr std::int64_t far = std::int64_t{1} << 40;  // further than two addresses in one array lie apart
constexpr std::int64_t least_stand_in = 1 << 14;     // for a value that a sample does not know

/// An access of 8 or 16 bytes is served to a half or a quarter of the warp at a time.
int bank_conflict(const offsets& from_lowest, int bytes) {
  const int together = std::clamp(banks * bank_bytes / bytes, 1, warp_size);
  int worst = 1;
  for (int first = 0; first + together <= warp_size; first += together) {
    std::set<std::int64_t> words;
    std::array<int, banks> load{};
    for (int lane = first; lane < first + together; ++lane) words.insert(from_lowest[lane] / bank_bytes);
    for (const std::int64_t word : words) worst = std::max(worst, ++load[word % banks]);
  }
  return worst;
}

class access_finder {
public:
  explicit access_finder(analysis& facts)
      : facts_(facts), values_(facts.values), first_(facts, 0, 0), second_(facts, 1, 1) {
    for (int id = 0; id < values_.size(); ++id) {
      if (values_[id].code != op::cvta) continue;
      const polynomial& converted = facts.sums.of[id];
      if (converted.terms.size() == 1) converted_.insert(converted.terms[0].atoms[0]);
    }
    for (const int b : facts.flow.order) {
      for (int at = facts.flow.blocks[b].begin; at < facts.flow.blocks[b].end; ++at) survey(at);
    }
    compare();
  }

private:
  void survey(int at) {
    const instruction& one = facts_.code.instructions[at];
    const mnemonic& form = *one.form;
    if (!is_any_of(form.code, {op::ld, op::st, op::atom, op::red, op::copy_async, op::matrix_load, op::matrix_store}))
      return;
    access found{.at = at, .in = form.code == op::copy_async ? space::global : form.in};
    found.reads = form.code != op::st && form.code != op::matrix_store;
    found.writes = !found.reads || form.code == op::atom || form.code == op::red;
    found.address = values_.read[one.first + (form.code == op::red || !found.reads ? 0 : 1)];
    found.bytes = bytes_of(one);
    if (found.address == none || found.bytes == 0 || form.in == space::param) return;

    found.base = base_of(facts_.sums.of[found.address]);
    if (found.in == space::generic) found.in = space_of(found);
    if (found.base != none && values_[found.base].is == kind::address) {
      const auto variable = facts_.unit.variables.find(facts_.code.symbols[values_[found.base].symbol].name);
      found.is_table =
          !found.writes && variable != facts_.unit.variables.end() && !variable->second.initialiser.empty();
    }
    if (form.row->kind != category::tensor && found.in != space::local) find_pattern(found);
    facts_.accesses[at] = std::move(found);
  }

  [[nodiscard]] int bytes_of(const instruction& one) const {
    const mnemonic& form = *one.form;
    if (form.code == op::copy_async) {
      const int size = values_.read[one.first + 2];
      return size == none ? 0 : static_cast<int>(values_.integer(size).value_or(0) & 31);
    }
    if (form.row->kind != category::tensor) return form.type.bytes() * form.vector;
    if (!form.text.starts_with("wmma"))
      return 4 * facts_.code.operands[one.first + (form.code == op::matrix_load ? 0 : 1)].parts;
    const matrix_shape shape = shape_of(form);
    const int rows = form.has("b") ? shape.k : shape.m, columns = form.has("a") ? shape.k : shape.n;
    return rows * columns * form.type.bits / 8 / warp_size;
  }

  /// A variable's address is the surest pointer, then a value that a `cvta` converts, then an argument of 64 bits.
  [[nodiscard]] int pointer_likeness(int atom) const {
    if (values_[atom].is == kind::address) return 3;
    if (converted_.contains(atom)) return 2;
    return values_[atom].is_wide_parameter() ? 1 : 0;
  }

  /// The term that is most like a pointer, unless two are equally so.
  [[nodiscard]] int base_of(const polynomial& address) const {
    int base = none, best = 0;
    for (const term& one : address.terms) {
      if (one.degree() != 1 || one.factor != 1 || one.atoms[0] >= values_.size()) continue;
      const int likeness = pointer_likeness(one.atoms[0]);
      if (likeness >= best) base = likeness > best ? one.atoms[0] : none;
      best = std::max(best, likeness);
    }
    return base;
  }

  [[nodiscard]] space space_of(const access& one) const {
    const unsigned bits = facts_.depends[one.address];
    if (one.base != none && values_[one.base].is == kind::address)
      return facts_.code.symbols[values_[one.base].symbol].in;
    if (one.base != none && values_[one.base].is == kind::parameter && facts_.code.is_kernel) return space::global;
    const unsigned origins = bits & (on::local_address | on::shared_address);
    if (origins == on::local_address) return space::local;
    return origins == on::shared_address ? space::shared : space::generic;
  }

  /// From one thread to the next, if the address is linear in `threadIdx.x`.
  [[nodiscard]] polynomial stride_of(const polynomial& address) const {
    std::set<int> varying;
    for (const term& one : address.terms) {
      for (const int atom : one.atoms) {
        if (atom >= 0 && atom < values_.size() && (facts_.depends[atom] & on::lane) != 0) varying.insert(atom);
      }
    }
    polynomial stride;
    for (const int atom : varying) {
      if (!facts_.sums.grid_indices.contains(atom) && axis_of(facts_.code, values_[atom], "%tid") != 0) return {};
      stride = stride + address.slope(atom);
    }
    return std::ranges::any_of(varying, [&](int atom) { return stride.has(atom); }) ? polynomial{} : stride;
  }

  void find_pattern(access& one) {
    const unsigned bits = facts_.depends[one.address];
    if ((bits & (on::lane | on::unknown)) == 0) one.lies = pattern::same;
    if ((bits & on::lane) == 0) return;
    const std::optional<lanes>&first = first_.of(one.address), &second = second_.of(one.address);
    if (!first || !second) {
      if ((bits & on::lane_data) != 0) one.lies = pattern::by_data;
      return;
    }
    const offsets places = first->offsets(), others = second->offsets();
    if (places == others) return measure(one, places);
    const std::int64_t step = places[1], other = others[1];
    if (step == other) {
      if ((bits & on::run_time & ~on::launch) == 0 && !first->is_typical) measure(one, places);
    } else if (std::min(std::abs(step % far), std::abs(other % far)) >= least_stand_in) {
      one.lies = pattern::strided_at_run_time;
      one.stride = stride_of(facts_.sums.of[one.address]);
    }
  }

  static void measure(access& one, offsets places) {
    const auto [lowest, highest] = std::ranges::minmax(places);
    if (lowest < -far || highest > far) return;
    bool is_even = true;
    for (int lane = 0; lane < warp_size; ++lane) is_even = is_even && places[lane] == lane * places[1];
    if (is_even) one.stride = polynomial::constant(places[1]);

    std::set<std::int64_t> starts, sectors;
    for (std::int64_t& place : places) {
      place -= lowest;
      starts.insert(place);
      sectors.insert({place / sector_bytes, (place + one.bytes - 1) / sector_bytes});
    }
    one.sectors = static_cast<int>(sectors.size());
    one.least_sectors = (static_cast<int>(starts.size()) * one.bytes + sector_bytes - 1) / sector_bytes;
    one.lies = is_even ? pattern::strided : pattern::uneven;
    if (one.sectors <= one.least_sectors) one.lies = pattern::dense;
    if (starts.size() == 1) one.lies = pattern::same;
    if (one.in == space::shared) one.bank_conflict = bank_conflict(places, one.bytes);
  }

  /// Relates the global accesses that differ only by a constant.
  void compare() {
    constexpr unsigned position = on::thread | on::block;
    std::map<std::pair<polynomial, bool>, std::vector<access*>> groups;
    unsigned owns = 0;  // the coordinates by which threads store to places of their own
    for (auto& [at, one] : facts_.accesses) {
      if (!one.may_be_global()) continue;
      groups[{facts_.sums.of[one.address].variable_part(), one.writes}].push_back(&one);
      if (one.writes) owns |= facts_.depends[one.address] & position;
    }
    for (const auto& [key, group] : groups) {
      std::multimap<std::int64_t, const access*> earlier;
      for (access* one : group) {
        const std::int64_t offset = facts_.sums.of[one->address].constant_part() % far;
        if (!one->writes) find_reuse(*one, offset, earlier);
        if (!one->writes && (owns & ~facts_.depends[one->address] & ~(on::lane | on::warp)) != 0)
          one->is_shared_with_others = true;
        earlier.emplace(offset, one);
      }
      std::int64_t covered = 0;
      for (auto at = earlier.begin(); at != earlier.end(); at = earlier.upper_bound(at->first))
        covered += at->second->bytes;
      for (access* one : group) {
        const std::int64_t stride = std::abs(one->stride.constant_part());
        one->fills_gaps = one->lies == pattern::strided && 2 * covered > stride &&
                          earlier.rbegin()->first - earlier.begin()->first < 2 * stride;
      }
    }
  }

  void find_reuse(access& one, std::int64_t offset, const std::multimap<std::int64_t, const access*>& earlier) const {
    const flow_graph& flow = facts_.flow;
    if (const auto same = earlier.find(offset); same != earlier.end() && same->second->bytes >= one.bytes) {
      one.is_repeat = flow.dominates(flow.block_of[same->second->at], flow.block_of[one.at]) &&
                      flow.loop_of(same->second->at) == flow.loop_of(one.at);
    }
    if (one.lies != pattern::dense) return;
    const std::int64_t reach = std::int64_t{one.bytes} * warp_size / 2;
    one.is_shared_with_others = earlier.lower_bound(offset - reach) != earlier.upper_bound(offset + reach);
    if (const int loop = flow.loop_of(one.at); loop != none) {
      const std::optional<std::int64_t> step =
          facts_.sums.of[one.address].slope(facts_.sums.iteration(loop)).as_constant();
      if (step && *step != 0 && *step <= reach && *step >= -reach) one.is_shared_with_others = true;
    }
  }

  analysis& facts_;
  const value_graph& values_;
  warp_sample first_, second_;
  std::set<int> converted_;  ///< atoms that a `cvta` shows to be pointers
};

}  // namespace

void find_accesses(analysis& facts) { access_finder{facts}; }

}  // namespace lockstep::inspect::ptx
