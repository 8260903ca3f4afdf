#include "passes/loops/observations.hpp"

#include "ir/graph/rewriter.hpp"
#include "passes/loops/cell_lists.hpp"
#include "passes/loops/invariants.hpp"
#include "passes/stencil/placement.hpp"
#include "passes/stencil/shapes.hpp"

#include <algorithm>
#include <map>

namespace lockstep::compiler {
namespace {

using ir::op;
using ir::operand;
using ir::source;
using stencil::obstacle;

/// Observations are finished after each *round* of steps. A round is the longest of these whose logs fit in about one
/// field, or in `small_log_bytes`.
constexpr int round_lengths[] = {96, 48, 24, 12, 8, 4};
constexpr double fields_of_room = 1.125;
constexpr std::int64_t small_log_bytes = 4 << 20;

/// Each is tried as the longest piece of a reduction, until the device takes the loop.
constexpr std::int64_t piece_lengths[] = {stencil::longest_piece, 8, 2};

struct observation {
  enum class kind : std::uint8_t { reduction, gather, slice } is;
  operand of;     ///< what it reads of the fields
  int node = -1;  ///< none for a slice
};

/// The variables and values of a loop that depend on an observation.
struct dependence {
  explicit dependence(const ir::loop& loop) : body(loop.body), changes(find_changes(loop)), later(changes.size()) {
    for (bool again = true; again;) {
      for (int id = 0; id < body.size(); ++id)
        later[body.place_of(id)] = observes(id) || std::ranges::any_of(body.operands_of(id), [&](const operand& each) {
                                     return is_later(each);
                                   });
      again = false;
      for (int k = 0; k < loop.state; ++k)
        if (!later[k] && is_later(body.outputs[k])) later[k] = again = true;
    }
    for (int k = 0; k < loop.state; ++k) (later[k] ? observers : fields).push_back(k);
  }

  [[nodiscard]] bool is_later(const operand& each) const { return each.is_array() && later[body.place_of(each)]; }
  [[nodiscard]] bool is_of_fields(const operand& each) const {
    return each.is_array() && changes[body.place_of(each)] && !is_later(each);
  }
  [[nodiscard]] bool observes(int id) const {
    return (is_reduction(body.nodes[id].code) || body.nodes[id].code == op::gather) &&
           is_of_fields(body.operands_of(id)[0]);
  }

  const ir::graph& body;
  std::vector<bool> changes, later;
  std::vector<int> fields, observers;
};

/// Whether it reduces the last axes of its operand, so that each result has whole rows.
bool reduces_rows(const ir::graph& body, int id) {
  const std::vector<int> axes = stencil::long_axes(body.space_of(id));
  const auto is_reduced = [&](int axis) { return (body.nodes[id].attributes.reduced_axes >> axis & 1) != 0; };
  return !axes.empty() && axes.back() == body.space_of(id)->rank() - 1 && is_reduced(axes.back()) &&
         std::ranges::is_sorted(axes, {}, is_reduced);
}

class splitter {
public:
  splitter(loop_site& site, loop_draft draft)
      : site_(site), whole_(std::move(draft)), body_(whole_.loop.body), depends_(whole_.loop) {
    find_observations();
    if (!depends_.observers.empty() && !observes())
      throw obstacle{"its fields depend on a reduction or a gather of themselves"};
  }

  [[nodiscard]] bool observes() const { return !observations_.empty(); }

  /// Throws an `obstacle` unless the fields are a stencil.
  void make_loops() {
    for (const std::int64_t longest : piece_lengths) {
      if (fields_ && std::ranges::all_of(logs_, [&](const log& each) { return each.piece <= longest; })) continue;
      lay_out_logs(longest);
      add_rows();
      fields_ = site_.seal(field_loop());
      if (!fields_->is_replayed() || site_.context().is_stencil(*fields_)) return make_observers();
    }
    refusal_ = site_.context().stencil_obstacle(*fields_);
    throw obstacle{refusal_};
  }

  /// `arrays` has an operand for each input of the draft. Returns the final state.
  std::vector<operand> append(std::vector<operand> arrays) {
    const int state = whole_.loop.state;
    std::vector<operand> logs, marks, last_places(logs_.size());
    for (std::size_t k = 0; k < logs_.size(); ++k) {
      const operand zero = site_.constant(int32, 0);
      logs.push_back(site_.graph().compute(op::cast, logs_[k].whole, {&zero, 1}));
      if (observations_[k].is != observation::kind::gather) continue;
      marks.push_back(append_marks(site_, list_of(observations_[k]), arrays));
      last_places[k] = append_last_places(site_, list_of(observations_[k]), arrays, marks.back());
    }
    const std::span<const operand> invariants = std::span{arrays}.subspan(state);
    const int round = observes() ? round_ : site_.iterations();
    for (int first = 0; first < site_.iterations(); first += round) {
      // Takes the variables on by a round, and returns the loop's further ones.
      const auto advance = [&](const loop_division::piece& part, std::span<const operand> more,
                               std::span<const operand> last) {
        std::vector<operand> operands;
        for (const int k : part.variables) operands.push_back(arrays[k]);
        for (const std::span<const operand> list : {more, invariants, last})
          operands.insert(operands.end(), list.begin(), list.end());
        std::vector<operand> results =
            site_.append(part.loop, operands, draft_.scalars, first, std::min(round, site_.iterations() - first));
        for (std::size_t k = 0; k < part.variables.size(); ++k) arrays[part.variables[k]] = results[k];
        results.erase(results.begin(), results.begin() + std::ssize(part.variables));
        return results;
      };
      logs = advance({depends_.fields, fields_}, logs, marks);
      std::vector<operand> finished;
      for (std::size_t k = 0; k < logs.size(); ++k) finished.push_back(finish(k, logs[k], last_places[k]));
      for (const loop_division::piece& each : observers_) advance(each, {}, finished);
    }
    arrays.resize(state);
    return arrays;
  }

private:
  struct log {
    const ir::layout* row;  ///< what one step stores
    std::int64_t piece = 1;
    ir::value_type whole{};
  };

  /// The *observers* are the variables that depend on an observation. They may read the fields only through one.
  void find_observations() {
    std::vector<operand> outputs;
    for (const int k : depends_.observers) outputs.push_back(body_.outputs[k]);
    for_observers_.assign(body_.size(), false);
    const auto want = [&](const operand& each) {
      if (depends_.is_of_fields(each))
        add_slice(each);
      else if (each.from == source::node)
        for_observers_[each.id] = true;
    };
    std::ranges::for_each(outputs, want);
    for (int id = body_.size() - 1; id >= 0; --id) {
      if (!for_observers_[id]) continue;
      if (depends_.observes(id))
        add_observation(id);
      else
        std::ranges::for_each(body_.operands_of(id), want);
    }
  }

  [[nodiscard]] std::size_t find(int node, const operand& slice) const {
    const auto is_it = [&](const observation& each) {
      const bool same_slice = each.of.from == slice.from && each.of.id == slice.id && each.of.view == slice.view;
      return each.node == node && (node >= 0 || same_slice);
    };
    return std::ranges::find_if(observations_, is_it) - observations_.begin();
  }

  void add_slice(const operand& each) {
    constexpr int least_parts = 8;
    if (each.view.moves() || least_parts * each.view.layout->size > body_.value_of(each).shape->size)
      throw obstacle{"it combines a whole field with a reduction or a gather"};
    if (find(-1, each) == observations_.size()) observations_.push_back({observation::kind::slice, each});
  }

  void add_observation(int id) {
    const std::span<const operand> in = body_.operands_of(id);
    const bool gathers = body_.nodes[id].code == op::gather;
    if (!gathers && !(stencil::reduces_in_pieces(body_, id) && reduces_rows(body_, id)))
      throw obstacle{"it has a reduction that is no sum, minimum or maximum over the last axes"};
    if (gathers &&
        (in[1].from != source::input || in[1].id < whole_.loop.state || in[1].view.moves() || in[0].view.moves()))
      throw obstacle{"it reads at a list of cells that changes"};
    constexpr std::int64_t longest_list = 1 << 24;  // so that the places of a whole round are int32
    if (gathers && body_.nodes[id].shape->size > longest_list) throw obstacle{"a list has over 2^24 cells"};
    observations_.push_back({gathers ? observation::kind::gather : observation::kind::reduction, in[0], id});
  }

  [[nodiscard]] cell_list list_of(const observation& gather) const {
    return {body_.value_of(gather.of).shape, body_.operands_of(gather.node)[1], gather.of.view};
  }

  [[nodiscard]] const ir::layout* shape_of(const observation& each) const {
    return each.node >= 0 ? body_.nodes[each.node].shape : each.of.view.layout->dense;
  }

  [[nodiscard]] ir::value_type for_a_round(dtype type, const ir::layout* row) const {
    return {type, ir::dense_layout(shape{round_, row->size})};
  }

  void lay_out_logs(std::int64_t longest) {
    logs_.clear();
    std::int64_t bytes = 0, room = small_log_bytes;
    for (const observation& each : observations_) {
      log& made = logs_.emplace_back(log{shape_of(each)});
      if (each.is == observation::kind::reduction) {
        ir::axis_list axes = each.of.view.layout->axes();
        std::int64_t& columns = axes[axes.size() - 1].extent;
        made.piece = std::min(longest, columns & -columns);
        columns /= made.piece;
        made.row = ir::dense_layout(axes);
      }
      bytes += made.row->size * ir::bytes_of(each.of.type);
    }
    for (const int k : depends_.fields)
      room = std::max(room, static_cast<std::int64_t>(fields_of_room * static_cast<double>(body_.inputs[k].bytes())));
    for (const int length : round_lengths) {
      round_ = length;
      if (length * bytes <= room) break;
    }
    for (std::size_t k = 0; k < logs_.size(); ++k) logs_[k].whole = for_a_round(observations_[k].of.type, logs_[k].row);
  }

  /// A scalar for each length of row, which moves a slice from row to row and begins again with each round.
  void add_rows() {
    draft_ = {with_body(whole_.loop, {}), whole_.scalars};
    rows_.clear();
    for (std::size_t k = 0; k < logs_.size(); ++k)
      for (const std::int64_t length : {logs_[k].row->size, shape_of(observations_[k])->size}) {
        if (rows_.contains(length)) continue;
        std::vector<ir::word> offsets(site_.iterations());
        for (std::size_t step = 0; step < offsets.size(); ++step) offsets[step] = step % round_ * length;
        rows_[length] = site_.add_row(draft_, offsets);
      }
  }

  [[nodiscard]] operand row_of(operand array, const ir::layout* row) const {
    array.view = {row, 0, rows_.at(row->size)};
    return array;
  }

  static operand new_input(ir::graph& into, ir::value_type value) {
    return into.whole(source::input, into.add_input(value));
  }

  void keep_invariants(ir::graph& into, ir::rewriter& renamed) const {
    for (int k = whole_.loop.state; k < std::ssize(body_.inputs); ++k)
      renamed.replace(k, new_input(into, body_.inputs[k]));
  }

  /// Its inputs are the fields, the logs, the old invariants, and the marks of each gather.
  [[nodiscard]] loop_draft field_loop() const {
    ir::graph made;
    ir::rewriter renamed{body_, made};
    std::vector<operand> wanted, logs;
    for (const int k : depends_.fields) {
      renamed.replace(k, new_input(made, body_.inputs[k]));
      wanted.push_back(body_.outputs[k]);
    }
    for (const log& each : logs_) logs.push_back(new_input(made, each.whole));
    keep_invariants(made, renamed);
    for (const observation& each : observations_) wanted.push_back(each.of);
    renamed.copy_needed(wanted);
    for (std::size_t k = 0; k < logs.size(); ++k) {
      operand& output = made.outputs[depends_.fields.size() + k];
      output = write_log(made, k, logs[k], operand{output});
    }
    loop_draft result{with_body(draft_.loop, std::move(made)), draft_.scalars};
    for (const operand& each : logs) result.loop.logs.push_back(each.id);
    return result;
  }

  /// Returns the log's next version.
  operand write_log(ir::graph& into, std::size_t k, const operand& target, operand content) const {
    const auto& [row, piece, whole] = logs_[k];
    if (observations_[k].is == observation::kind::gather) {
      const ir::value_type places{int32, into.value_of(content).shape};
      const operand start{source::scalar, int32, rows_.at(row->size)};
      const operand offsets = into.compute(op::add, places, std::array{new_input(into, places), start});
      const auto scatter = std::make_shared<const ir::routine>(assignment_to(whole));
      content.view = {places.shape};
      return into.whole(source::node, into.append_routine(scatter, std::array{target, offsets, content}, 0));
    }
    if (piece > 1) {
      ir::axis_list axes = row->axes();
      axes.push_back({piece, 1});
      content.view.layout = ir::reshape(content.view.layout, ir::dense_layout(axes));
      content = reduce_last_axis(into, k, content, row);
    }
    return into.compute(op::write, whole, std::array{row_of(target, row), content});
  }

  operand reduce_last_axis(ir::graph& into, std::size_t k, const operand& terms, const ir::layout* result) const {
    ir::node reduction = body_.nodes[observations_[k].node];
    reduction.shape = result;
    reduction.attributes.reduced_axes = 1U << (terms.view.layout->rank() - 1);
    return into.whole(source::node, into.append(reduction, {&terms, 1}));
  }

  /// Appends the values of an observation in a whole round.
  operand finish(std::size_t k, operand logged, operand last_places) {
    const std::int64_t size = shape_of(observations_[k])->size, terms = logs_[k].row->size / size;
    const ir::value_type values = for_a_round(logged.type, shape_of(observations_[k]));
    if (observations_[k].is == observation::kind::gather) {
      ir::axis_list rows, columns;
      for (const ir::axis each : {ir::axis{round_, size}, ir::axis{size, 0}}) rows.push_back(each);
      for (const ir::axis each : {ir::axis{round_, 0}, ir::axis{size, 1}}) columns.push_back(each);
      logged.view = {ir::intern(rows)};
      last_places.view = {ir::intern(columns)};
      return site_.graph().compute(op::gather, values, std::array{logged, last_places});
    }
    if (terms == 1) return logged;
    logged.view = {ir::dense_layout(shape{round_, size, terms})};
    return reduce_last_axis(site_.graph(), k, logged, values.shape);
  }

  /// Their inputs are their own variables, the old invariants, and the finished observations.
  void make_observers() {
    ir::graph made;
    ir::rewriter renamed{body_, made};
    for (const int k : depends_.observers) renamed.replace(k, new_input(made, body_.inputs[k]));
    keep_invariants(made, renamed);
    std::vector<operand> rows;
    for (const observation& each : observations_)
      rows.push_back(row_of(new_input(made, for_a_round(each.of.type, shape_of(each))), shape_of(each)));
    for (int id = 0; id < body_.size(); ++id) {
      if (!for_observers_[id]) continue;
      if (depends_.observes(id)) {
        renamed.replace(body_.place_of(id), made.compute(op::cast, body_.nodes[id].value(), {&rows[find(id, {})], 1}));
        continue;
      }
      std::vector<operand> in;
      for (const operand& each : body_.operands_of(id))
        in.push_back(depends_.is_of_fields(each) ? rows[find(-1, each)] : renamed(each));
      renamed.copy(id, in);
    }
    for (const int k : depends_.observers) made.outputs.push_back(renamed(body_.outputs[k]));

    const ir::loop all = with_body(draft_.loop, std::move(made));
    for (std::vector<int>& variables : independent_sets(all)) {
      std::shared_ptr<const ir::loop> part = site_.seal({loop_of(all, variables), draft_.scalars});
      for (int& k : variables) k = depends_.observers[k];
      observers_.push_back({std::move(variables), std::move(part)});
    }
  }

  loop_site& site_;
  loop_draft whole_;
  const ir::graph& body_;
  dependence depends_;
  std::vector<observation> observations_;
  std::vector<bool> for_observers_;  ///< for each node: whether the observers compute it, or take it as an observation

  // These depend on the longest piece.
  std::vector<log> logs_;  ///< for each observation
  int round_ = 0;
  loop_draft draft_;                  ///< without a body, but with the scalars of all the new loops
  std::map<std::int64_t, int> rows_;  ///< see `add_rows`
  std::shared_ptr<const ir::loop> fields_;
  std::vector<loop_division::piece> observers_;
  std::string refusal_;
};

/// Whether the body works on much of each array that it changes and indexes. If not, the lists are quicker than a pass.
bool covers_indexed_arrays(const ir::loop& loop) {
  const ir::graph& body = loop.body;
  const std::vector<bool> changes = find_changes(loop);
  std::int64_t largest_array = 0, largest_space = 0;
  for (int id = 0; id < body.size(); ++id) {
    const op code = body.nodes[id].code;
    if (code == op::result || !changes[body.place_of(id)]) continue;
    if (const operand& first = body.operands_of(id)[0]; code != op::gather && code != op::routine)
      largest_space = std::max(largest_space, body.space_of(id)->size);
    else if (first.is_array() && changes[body.place_of(first)])
      largest_array = std::max(largest_array, body.value_of(first).shape->size);
  }
  constexpr int most_parts = 4;
  return largest_array <= most_parts * largest_space;
}

bool is_a_candidate(const loop_site& site) {
  const ir::loop& loop = site.loop();
  const auto is_an_obstacle = [](op code) { return is_reduction(code) || code == op::gather || code == op::routine; };
  return std::ranges::any_of(loop.body.nodes, is_an_obstacle, &ir::node::code) && loop.body.loops.empty() &&
         std::ranges::none_of(loop.scalars, &ir::loop_scalar::step) && site.is_fixed() && covers_indexed_arrays(loop) &&
         !site.is_stencil();
}

std::vector<operand> replace_by_stencil(loop_site& site) {
  if (!is_a_candidate(site)) return {};
  const ir::loop original = stencil::in_shape_of_views(site.loop()).value_or(site.loop());
  hoisted_loop hoisted = without_invariants(original);
  loop_draft draft = site.draft(std::move(hoisted.loop));
  std::optional<splitter> parts;  // outlives the obstacle, which may point into it
  try {
    const std::vector<cell_list> sources = spread_scatters(site, original, draft);
    parts.emplace(site, std::move(draft));
    if (sources.empty() && !parts->observes() && hoisted.nodes.empty()) throw obstacle{"it observes nothing"};
    parts->make_loops();

    std::vector<operand> arrays = site.arrays();
    std::ranges::copy(append_invariants(site, original, hoisted.nodes), std::back_inserter(arrays));
    for (const cell_list& each : sources) arrays.push_back(append_marks(site, each, arrays));
    return parts->append(std::move(arrays));
  } catch (const obstacle& found) {
    site.decline(found.why);
    return {};
  }
}

}  // namespace

bool split_observations(computation& work, const pass_context& context) {
  return replace_loops(work, context, replace_by_stencil);
}

}  // namespace lockstep::compiler
