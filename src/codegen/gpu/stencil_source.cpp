#include "codegen/gpu/stencil_source.hpp"

#include "ir/kernel/expand.hpp"

#include <algorithm>
#include <map>

namespace lockstep::compiler::stencil {
namespace {

using ir::pointer;
using ir::prim;
using ir::value;
using ir::when;

using triple = std::array<value, grid_rank>;

/// With a copy of the loop over planes for each plane of a window, the planes need not move from register to register.
struct plane_unroll_tuning {
  int most_instructions = 1200, most_copies = 3;
};
constexpr plane_unroll_tuning plane_unroll;

value always() { return ir::constant(bool_, 1); }

/// Whether `at` is in [low, low + count).
value is_among(value at, value low, int count) { return convert(uint32, at - low) < count; }

/// The kernel's parameters.
struct parameters {
  parameters(ir::procedure_builder& entry, const step& its_work) : work(its_work) {
    const auto add_array = [&](const array& each, const char* name) {
      words.push_back(entry.pointer_parameter(work.fields[each.field].type, name).address);
    };
    for (const array& each : work.arrays) add_array(each, "array");
    for (int k = 0; k < work.state; ++k) add_array(work.arrays[k], "result");
    for (std::size_t k = 0; k < work.singles.size(); ++k)
      words.push_back(entry.pointer_parameter(uint8, "single").address);
    for (const array& each : work.logs) add_array(each, "log");
    words.push_back(entry.pointer_parameter(int64, "table").address);
    words.push_back(entry.parameter(int32, "steps"));
    for (std::size_t k = 0; k < work.scalars + work.constants.size(); ++k)
      words.push_back(entry.parameter(uint64, "word"));
    for (value& each : extents) each = entry.parameter(int32, "extent");
    planes = entry.parameter(int32, "planes");
    tiles_y = entry.parameter(uint32, "tiles_y");
    tiles_x = entry.parameter(uint32, "tiles_x");
    strides.resize(work.arrays.size() + work.logs.size());
    for (triple& of_array : strides)
      for (value& each : of_array) each = entry.parameter(int64, "stride");
    is_aligned = entry.parameter(int32, "aligned") != 0;
  }

  [[nodiscard]] pointer memory(int word) const { return {words[word]}; }
  [[nodiscard]] value steps() const { return words[work.steps_word()]; }
  [[nodiscard]] value argument(int number, dtype type) const { return unpack_word(type, words[work.word_of(number)]); }
  [[nodiscard]] value low(const region& of, int axis) const { return argument(of.constants + axis, int32); }
  [[nodiscard]] value length(const region& of, int axis) const {
    return argument(of.constants + grid_rank + axis, int32);
  }
  [[nodiscard]] value has(const region& of, int axis, value at) const {
    return convert(uint32, at - low(of, axis)) < convert(uint32, length(of, axis));
  }

  const step& work;
  std::vector<value> words;  ///< a launch's, and the step's constants
  triple extents;
  value planes, tiles_y, tiles_x, is_aligned;
  std::vector<triple> strides;
};

/// Where a thread works.
struct tile_position {
  value first, last;  ///< of the planes that its tile owns
  value y, x;         ///< its first row and column, before any wrapping
  value band, lane;   ///< its warp in the block, and its place in that
};

struct shared_memory {
  /// For each stage, each of its borders: [2 turns][warps][rows][threads of a warp][cells].
  std::vector<std::vector<pointer>> borders;
  pointer step_words;  ///< [steps][see `words_of_a_step`]
};

/// For each `table` of a stage's program: whether all cells of all planes read the same element.
std::vector<bool> uniform_tables(const ir::program& code) {
  std::vector<bool> varies, uniform;
  for (const ir::instruction& each : code.code) {
    const bool is_a_coordinate =
        each.code == prim::parameter || (each.code == prim::argument && each.immediate < iteration_argument);
    const bool depends = std::ranges::any_of(each.in, [&](std::int32_t in) { return in >= 0 && varies[in]; });
    varies.push_back(is_a_coordinate || each.code == prim::load || depends);
    if (each.code == prim::table) uniform.push_back(!depends);
  }
  return uniform;
}

int count_of_tables(const stage& of) {
  const auto in = [](const ir::program& code) {
    return std::ranges::count(code.code, prim::table, &ir::instruction::code);
  };
  return static_cast<int>(std::max(in(of.plain), in(of.anywhere)));
}

/// Writes the loop over a tile's planes. A *plain* tile lies inside the grid and each large region, and outside each
/// small one, so it needs no tests. A *patch* is a thread's cells of one plane, row by row.
class tile_writer {
public:
  tile_writer(const parameters& given, const simt_layout& layout, const tile_position& own, const shared_memory& shared,
              bool is_plain)
      : given_(given),
        work_(given.work),
        layout_(layout),
        own_(own),
        shared_(shared),
        is_plain_(is_plain),
        patch_(layout.rows * layout.cells),
        depths_(window_depths(work_)),
        begin_(own.first - layout.halo(work_).before[z_axis]),
        end_(own.last + layout.depth * work_.lag) {
    const margin halo = layout.halo(work_);
    const value owns_columns = is_among(own.lane * layout.cells, halo.before[x_axis], layout.owned(work_, x_axis));
    for (int row = 0; row < layout.rows; ++row) {
      written_.y.push_back(own.y + row);
      read_y_.push_back(variable(wrapped(y_axis, own.y + row), "y"));
      owns_row_.push_back(owns_columns &
                          is_among(own.band * layout.rows + row, halo.before[y_axis], layout.owned(work_, y_axis)));
    }
    for (int cell = 0; cell < layout.cells; ++cell) {
      written_.x.push_back(own.x + cell);
      read_x_.push_back(variable(wrapped(x_axis, own.x + cell), "x"));
    }
    const int levels = streams(work_) ? layout.depth : 1;
    for (std::size_t field = 0; field < depths_.size(); ++field)
      windows_.push_back(ir::local_array(work_.fields[field].type, levels * depths_[field] * patch_, "window"));
    for (const array& each : work_.arrays)
      next_.push_back(ir::local_array(work_.fields[each.field].type, patch_, "next"));
  }

  /// The next plane is loaded while this one goes through the steps. The loop is unrolled by an inner one, past its end
  /// if need be, since the compiler makes no remainder loop around a shuffle.
  void write() {
    const int copies = plane_copies();
    load_next(begin_);
    if (words_of_a_step(work_) > 0) share_step_words();
    for (const value first : ir::range{.from = begin_, .to = end_, .step = copies, .unroll = 1})
      for (const value copy : ir::unrolled(copies)) write_plane(first + copy);
  }

private:
  struct coordinates {
    std::vector<value> y, x;
  };

  /// One step of one plane.
  struct moment {
    value z, step;
    value level;  ///< of the windows
  };

  /// A patch, and its place in an array.
  struct transfer {
    pointer patch;
    const array& of;
    std::vector<pointer> rows;  ///< where column 0 is
    value z, x_stride;
    const coordinates& at;
    bool stores;
  };

  /// Is called outside the branches that use its result, so that all rows share the arithmetic of the plane.
  [[nodiscard]] transfer locate(pointer patch, pointer memory, const array& of, const triple& strides, value z,
                                const coordinates& at, bool stores) const {
    transfer made{patch, of, {}, z, strides[x_axis], at, stores};
    const pointer plane = memory + index_in(of, z_axis, z) * strides[z_axis];
    for (const value y : at.y)
      made.rows.push_back(layout_.extent(y_axis) > 1 ? plane + index_in(of, y_axis, y) * strides[y_axis] : plane);
    return made;
  }

  [[nodiscard]] value index_in(const array& of, int axis, value at) const {
    return convert(int64, steps_to(work_.regions[of.region].cells, axis, at));
  }

  /// Whether the array has cells at this coordinate. Not for a small array in a plain tile.
  [[nodiscard]] value has(const array& of, int axis, value at) const {
    const region& where = work_.regions[of.region];
    const value inside = is_plain_ ? always() : given_.has(where, axis, at);
    return where.cells.step[axis] > 1 ? inside & is_in_step(where.cells, axis, at) : inside;
  }

  [[nodiscard]] const ir::program& program_of(const stage& of) const { return is_plain_ ? of.plain : of.anywhere; }

  [[nodiscard]] ir::place step_word(value step, int number, dtype type) const {
    return (shared_.step_words + (step * words_of_a_step(work_) + number)).as(type)[0];
  }

  [[nodiscard]] value load_shift(const array& log, value step) const {
    return given_.memory(work_.table_word()).read_constant(given_.argument(log.moved_by, int32) + step);
  }

  /// See `stage` for the operands.
  [[nodiscard]] value load_table(const ir::instruction& each, std::span<const value> in) const {
    const auto k = static_cast<int>(each.immediate);
    if (k == 0) return (given_.memory(work_.table_word()) + in[0]).as(each.type).read_constant();
    const pointer table = given_.memory(work_.single_word(k - 1)).as(each.type);
    if (in.size() == 1) return table.read_constant(in[0]);
    const ir::place found = variable(ir::constant(each.type, 0), "found");
    ir::when_rarely(in[1], [&] { found = table.read_constant(in[0]); });
    return found;
  }

  /// Thread t loads the words of step t. In the loop over planes, each such load would wait for the next plane's.
  void share_step_words() const {
    const value thread = ir::thread_index(int32);
    when(thread < layout_.depth, [&] {
      const moment now{own_.first, lesser(thread, given_.steps() - 1), {}};
      int first = 0;
      for (const array& each : work_.logs) {
        if (each.moves()) step_word(thread, first, int64) = load_shift(each, now.step);
        ++first;
      }
      for (const stage& of : work_.stages) {
        const std::vector<bool> uniform = uniform_tables(program_of(of));
        int table = 0;
        ir::expand(program_of(of), 1, [&](const ir::instruction& each, int, std::span<const value> in) {
          if (each.code == prim::argument) return read_argument(each, of, own_.y, now);
          const int number = each.code == prim::table ? table++ : -1;
          if (number < 0 || !uniform[number]) return ir::constant(each.type, 0);
          const value word = load_table(each, in);
          step_word(thread, first + number, each.type) = word;
          return word;
        });
        first += count_of_tables(of);
      }
    });
    ir::block_barrier();
  }

  [[nodiscard]] int plane_copies() const {
    int instructions = 0;
    for (const stage& each : work_.stages) instructions += each.plain.cost() * layout_.depth * patch_;
    if (!is_plain_ || !streams(work_) || instructions > plane_unroll.most_instructions) return 1;
    return std::min(std::ranges::max(depths_), plane_unroll.most_copies);
  }

  [[nodiscard]] value wrapped(int axis, value at) const {
    if (is_plain_ || !work_.periodic[axis]) return at;
    const value n = given_.extents[axis];
    return axis == z_axis ? at + select(at < 0, n, select(at < n, 0, -n)) : (at % n + n) % n;
  }

  [[nodiscard]] coordinates read_coordinates() const {
    return {{read_y_.begin(), read_y_.end()}, {read_x_.begin(), read_x_.end()}};
  }

  /// The patch of a field that is `lag` planes behind the step's arrays.
  [[nodiscard]] pointer plane_of(int field, int lag, const moment& now) const {
    return windows_[field] + now.level * (depths_[field] * patch_) + (lag - work_.fields[field].lag) * patch_;
  }

  [[nodiscard]] std::vector<value> read_patch(pointer from) const {
    std::vector<value> cells;
    for (int k = 0; k < patch_; ++k) cells.push_back(from[k]);
    return cells;
  }

  static void write_patch(pointer to, std::span<const value> cells) {
    for (int k = 0; k < std::ssize(cells); ++k) to[k] = cells[k];
  }

  /// Makes room for the newest plane by dropping the oldest.
  void push(int field, std::span<const value> cells, const moment& now) const {
    const pointer window = plane_of(field, work_.fields[field].lag, now);
    for (int k = depths_[field] * patch_ - 1; k >= patch_; --k) window[k] = window[k - patch_];
    write_patch(window, cells);
  }

  void write_plane(value z) {
    std::vector<pointer> current;
    for (const pointer each : next_) {
      current.push_back(ir::local_array(each.type(), patch_, "current"));
      write_patch(current.back(), read_patch(each));
    }
    if (streams(work_)) load_next(lesser(z + 1, end_ - 1));
    for (const value t : streams(work_) ? ir::unrolled(layout_.depth) : ir::range{.to = given_.steps(), .unroll = 1})
      write_step({z, t, streams(work_) ? t : ir::constant(int32, 0)}, current);

    const value finished = z - layout_.depth * work_.lag;
    std::vector<transfer> results;
    for (int k = 0; k < work_.state; ++k)
      results.push_back(locate(current[k], given_.memory(work_.result_word(k)), work_.arrays[k], given_.strides[k],
                               finished, written_, /*stores=*/true));
    // One branch for all arrays: the compiler does not always merge several.
    for (int row = 0; row < layout_.rows; ++row)
      when((finished >= own_.first) & (z < end_) & owns_row_[row], [&] {
        for (const transfer& each : results) move_row(each, row);
      });
  }

  void load_next(value z) const {
    const coordinates at = read_coordinates();
    for (int k = 0; k < std::ssize(work_.arrays); ++k) {
      const transfer what = locate(next_[k], given_.memory(k), work_.arrays[k], given_.strides[k], wrapped(z_axis, z),
                                   at, /*stores=*/false);
      for (int row = 0; row < layout_.rows; ++row) move_row(what, row);
    }
  }

  /// Takes each array's `current` patch one step on.
  void write_step(const moment& now, std::span<const pointer> current) const {
    if (!is_plain_) {
      // Or the compiler makes one loop for the lanes inside a region and one for the others, which meet at each
      // shuffle.
      for (const ir::place& each : read_y_) each = opaque(each);
      for (const ir::place& each : read_x_) each = opaque(each);
    }
    for (std::size_t k = 0; k < current.size(); ++k) push(work_.arrays[k].field, read_patch(current[k]), now);
    auto first_word = static_cast<int>(work_.logs.size());
    for (std::size_t k = 0; k < work_.stages.size(); ++k) {
      write_stage(work_.stages[k], shared_.borders[k], first_word, now);
      first_word += count_of_tables(work_.stages[k]);
    }
    for (int k = 0; k < std::ssize(work_.logs); ++k) write_log(k, now);
    for (std::size_t k = 0; k < current.size(); ++k) {
      const array& each = work_.arrays[k];
      std::vector<value> cells = read_patch(plane_of(each.next < 0 ? each.field : each.next, work_.lag, now));
      // In a last, shorter temporal block the steps that are left over hand the state on as it is.
      for (int cell = 0; cell < patch_ && each.next >= 0 && !is_plain_; ++cell)
        cells[cell] = select(now.step < given_.steps(), cells[cell], plane_of(each.field, work_.lag, now)[cell]);
      write_patch(current[k], cells);
    }
  }

  void write_log(int k, const moment& now) const {
    const array& each = work_.logs[k];
    if (is_plain_ && !work_.regions[each.region].large) return;
    const value z = now.z - (now.step + 1) * work_.lag;
    pointer patch = plane_of(each.field, work_.lag, now);
    if (each.piece > 1) patch = reduce_pieces(each, patch);
    pointer memory = given_.memory(work_.log_word(k));
    const auto move_memory = [&] {
      const value shift = streams(work_) ? step_word(now.step, k, int64) : load_shift(each, now.step);
      memory = memory + shift * each.parts;
    };
    const value is_due = (z >= own_.first) & (z < own_.last) & (is_plain_ ? always() : now.step < given_.steps());
    if (each.places < 0) {
      when(is_due, [&] {
        if (each.moves()) move_memory();
        const transfer what =
            locate(patch, memory, each, given_.strides[work_.arrays.size() + k], z, written_, /*stores=*/true);
        for (int row = 0; row < layout_.rows; ++row) when(owns_row_[row], [&] { move_row(what, row); });
      });
      return;
    }
    // Few cells have a place, and the bits that all places have in common say whether any does.
    const std::vector<value> places = read_patch(plane_of(each.places, work_.lag, now));
    value common = places[0];
    for (const value place : places) common = common & place;
    ir::when_rarely(is_due & (common >= 0), [&] {
      move_memory();
      for (int cell = 0; cell < patch_; ++cell) {
        const int row = cell / layout_.cells;
        const value inside = has(each, z_axis, z) & has(each, y_axis, written_.y[row]) &
                             has(each, x_axis, written_.x[cell % layout_.cells]);
        when(owns_row_[row] & inside & (places[cell] >= 0), [&] { memory[places[cell] * each.parts] = patch[cell]; });
      }
    });
  }

  /// A patch in which the first cell of each piece has the piece's result. Neighbours combine first, as in any
  /// reduction.
  [[nodiscard]] pointer reduce_pieces(const array& log, pointer terms) const {
    std::vector<value> cells = read_patch(terms);
    for (int half = 1; half < log.piece; half *= 2)
      for (int cell = 0; cell < patch_; cell += std::min(2 * half, layout_.cells)) {
        const value next = half < layout_.cells ? cells[cell + half] : shuffle_by(cells[cell], half / layout_.cells);
        cells[cell] = ir::call_inline(log.combine, std::array{cells[cell], next})[0];
      }
    const pointer results = ir::local_array(terms.type(), patch_, "pieces");
    write_patch(results, cells);
    return results;
  }

  /// Moves the cells that the array has of one row of a patch.
  void move_row(const transfer& what, int row) const {
    const array& of = what.of;
    if (is_plain_ && !work_.regions[of.region].large) return;
    const value x = what.at.x.front(), last_x = what.at.x.back(), y = what.at.y[row];
    value as_one = ir::constant(bool_, layout_.packs(work_, of) ? 1 : 0);
    if (!is_plain_)
      as_one = as_one & given_.is_aligned & ((x & (layout_.cells - 1)) == 0) & (last_x == x + (layout_.cells - 1)) &
               has(of, x_axis, x) & has(of, x_axis, last_x);

    const pointer held = what.patch + row * layout_.cells, memory = what.rows[row];
    const auto move_as_one = [&] {
      copy_aligned(what.stores ? memory + x : held, what.stores ? held : memory + x, layout_.cells);
    };
    const auto move_each = [&] {
      const value stride = has_unit_stride(of) ? 1 : what.x_stride;
      for (int k = 0; k < layout_.cells; k += of.piece)
        when(has(of, x_axis, what.at.x[k]), [&] {
          const ir::place cell = memory[index_in(of, x_axis, what.at.x[k]) * stride];
          if (what.stores)
            cell = held[k];
          else
            held[k] = cell;
        });
    };
    when(has(of, z_axis, what.z) & has(of, y_axis, y), [&] { when(as_one, move_as_one, move_each); });
  }

  /// Row `k` of what the warp `band` puts in a border. Its last rows come first, for the warp after it. Steps take
  /// turns with two copies, so that a step's one barrier also keeps the next but one from overwriting what a slow warp
  /// still reads.
  [[nodiscard]] pointer border_row(pointer shared, const border& of, value band, int k, const moment& now) const {
    const value turn = ((now.z - begin_) * layout_.depth + now.step) & 1;
    const value row = (turn * layout_.warps + band) * (of.before + of.after) + k;
    return shared + (row * layout_.warp + own_.lane) * layout_.cells;
  }

  void publish_borders(const stage& of, std::span<const pointer> shared, const moment& now) const {
    const std::vector<border> borders = borders_of(of);
    for (std::size_t b = 0; b < borders.size(); ++b) {
      const border& each = borders[b];
      for (int k = 0; k < each.before + each.after; ++k) {
        const int row = k < each.before ? layout_.rows - each.before + k : k - each.before;
        copy_aligned(border_row(shared[b], each, own_.band, k, now),
                     plane_of(each.field, of.lag - each.plane, now) + row * layout_.cells, layout_.cells);
      }
    }
    if (!borders.empty()) ir::block_barrier();
  }

  /// The cells of this thread's columns in a row that may be another warp's.
  [[nodiscard]] pointer fetch_row(const stage& of, std::span<const pointer> shared, const tap& from, int row,
                                  const moment& now) const {
    if (row >= 0 && row < layout_.rows)
      return plane_of(from.field, of.lag - from.by[z_axis], now) + row * layout_.cells;
    const std::vector<border> borders = borders_of(of);
    const auto found = std::ranges::find_if(borders, [&](const border& each) { return each.serves(from); });
    const value band = row < 0 ? greater(own_.band - 1, 0) : lesser(own_.band + 1, layout_.warps - 1);
    const int k = found->before + (row < 0 ? row : row - layout_.rows);
    const pointer cells = ir::local_array(work_.fields[from.field].type, layout_.cells, "border");
    copy_aligned(cells, border_row(shared[found - borders.begin()], *found, band, k, now), layout_.cells);
    return cells;
  }

  [[nodiscard]] value read_argument(const ir::instruction& each, const stage& of, value y, const moment& now) const {
    switch (each.immediate) {
      case plane_argument: return wrapped(z_axis, now.z - now.step * work_.lag - of.lag);
      case row_argument: return y;
      case iteration_argument: return is_plain_ ? now.step : lesser(now.step, given_.steps() - 1);
      default: return given_.argument(static_cast<int>(each.immediate), each.type);
    }
  }

  void write_stage(const stage& of, std::span<const pointer> shared, int first_word, const moment& now) const {
    publish_borders(of, shared, now);
    const coordinates at = read_coordinates();
    // Each row and each cell is fetched once. The keys are the field, the plane, the row and the column.
    std::map<std::array<int, 3>, pointer> rows;
    std::map<std::array<int, 4>, value> cells;
    const auto neighbour = [&](const tap& from, int row, int column) {
      const std::array row_key{from.field, from.by[z_axis], row};
      if (!rows.contains(row_key)) rows[row_key] = fetch_row(of, shared, from, row, now);
      const int within = column & (layout_.cells - 1);
      value& cell = cells[{from.field, from.by[z_axis], row, column}];
      if (cell.id < 0) cell = shuffle_by(rows[row_key][within], (column - within) / layout_.cells);
      return cell;
    };

    std::vector<std::vector<value>> patches(of.results.size());
    const std::vector<bool> uniform = uniform_tables(program_of(of));
    for (int row = 0; row < layout_.rows; ++row) {
      int table = -1;
      const auto access = [&](const ir::instruction& each, int cell, std::span<const value> in) {
        const auto k = static_cast<int>(each.immediate);
        if (each.code == prim::parameter) return at.x[cell];
        if (each.code == prim::argument) return read_argument(each, of, at.y[row], now);
        if (each.code == prim::load)
          return neighbour(of.taps[k], row + of.taps[k].by[y_axis], cell + of.taps[k].by[x_axis]);
        if (cell == 0) ++table;
        if (!streams(work_) || !uniform[table]) return load_table(each, in);
        return static_cast<value>(step_word(now.step, first_word + table, each.type));
      };
      for (const std::vector<value>& results : ir::expand(program_of(of), layout_.cells, access))
        for (std::size_t k = 0; k < results.size(); ++k) patches[k].push_back(results[k]);
    }
    for (std::size_t k = 0; k < patches.size(); ++k) push(of.results[k], patches[k], now);
  }

  const parameters& given_;
  const step& work_;
  const simt_layout& layout_;
  const tile_position& own_;
  const shared_memory& shared_;
  bool is_plain_;
  int patch_;                ///< cells
  std::vector<int> depths_;  ///< of each field's window
  value begin_, end_;        ///< of the planes that the loop goes through
  coordinates written_;
  std::vector<ir::place> read_y_, read_x_;  ///< wrapped round
  std::vector<value> owns_row_;
  std::vector<pointer> windows_;  ///< for each field: [steps][its last planes, the newest first][patch]
  std::vector<pointer> next_;     ///< for each array, the patch that is loaded ahead
};

/// Of the tile whose cells, with its halo, are in [low, high).
value is_plain(const parameters& given, const simt_layout& layout, const triple& low, const triple& high) {
  value plain = given.is_aligned;
  if (streams(given.work)) plain = plain & (given.steps() == layout.depth);
  for (int axis = 0; axis < grid_rank; ++axis) plain = plain & (low[axis] >= 0) & (high[axis] <= given.extents[axis]);
  for (const region& each : given.work.regions) {
    value inside = always(), overlaps = always();
    for (int axis = 0; axis < grid_rank; ++axis) {
      const value from = given.low(each, axis), to = from + given.length(each, axis);
      inside = inside & (low[axis] >= from) & (high[axis] <= to);
      overlaps = overlaps & (high[axis] > from) & (low[axis] < to);
    }
    plain = plain & (each.large ? inside : !overlaps);
  }
  return plain;
}

}  // namespace

margin simt_layout::halo(const step& work) const {
  margin all;
  for (int axis = 0; axis < grid_rank; ++axis) {
    const int unit = axis == x_axis ? cells : 1;
    all.before[axis] = (depth * work.reach.before[axis] + unit - 1) / unit * unit;
    all.after[axis] = (depth * work.reach.after[axis] + unit - 1) / unit * unit;
  }
  const int own = extent(x_axis) - all.before[x_axis] - all.after[x_axis];
  all.after[x_axis] += std::max(own, 0) % work.longest_piece();
  return all;
}

bool simt_layout::packs(const step& work, const array& of) const {
  const std::int64_t bytes = ir::bytes_of(work.fields[of.field].type);
  return has_unit_stride(of) && work.regions[of.region].cells.step[x_axis] == 1 && of.strides[y_axis] % cells == 0 &&
         of.strides[z_axis] % cells == 0 && of.origin % (cells * bytes) == 0;
}

bool has_unit_stride(const array& of) { return !of.moves() && of.strides[x_axis] == 1; }

std::vector<int> window_depths(const step& work) {
  std::vector<int> depths(work.fields.size(), 1);
  const auto read = [&](int field, int lag) {
    depths[field] = std::max(depths[field], lag - work.fields[field].lag + 1);
  };
  for (const stage& each : work.stages)
    for (const tap& from : each.taps) read(from.field, each.lag - from.by[z_axis]);
  for (const array& each : work.arrays) {
    read(each.field, work.lag);
    if (each.next >= 0) read(each.next, work.lag);
  }
  for (const array& each : work.logs) read(each.field, work.lag);
  return depths;
}

bool streams(const step& work) { return work.grid.extent(z_axis) > 1; }

int words_of_a_step(const step& work) {
  int tables = 0;
  for (const stage& each : work.stages) tables += count_of_tables(each);
  const bool has_any = tables > 0 || std::ranges::any_of(work.logs, &array::moves);
  return streams(work) && has_any ? static_cast<int>(work.logs.size()) + tables : 0;
}

std::vector<border> borders_of(const stage& of) {
  std::vector<border> borders;
  for (const tap& from : of.taps) {
    if (from.by[y_axis] == 0) continue;
    auto known = std::ranges::find_if(borders, [&](const border& each) { return each.serves(from); });
    if (known == borders.end()) known = borders.insert(known, {from.field, from.by[z_axis]});
    known->before = std::max(known->before, -from.by[y_axis]);
    known->after = std::max(known->after, from.by[y_axis]);
  }
  return borders;
}

ir::kernel_module write_simt_kernel(const step& work, const simt_layout& layout) {
  ir::kernel_module module;
  ir::procedure_builder entry{module, "lockstep_run", ir::linkage::exported, layout.threads()};
  const parameters given{entry, work};
  shared_memory shared{std::vector<std::vector<pointer>>(work.stages.size()), {}};
  if (words_of_a_step(work) > 0)
    shared.step_words = ir::shared_array(uint64, layout.depth * words_of_a_step(work), "step_words");
  for (std::size_t k = 0; k < work.stages.size(); ++k)
    for (const border& each : borders_of(work.stages[k]))
      shared.borders[k].push_back(ir::shared_array(
          work.fields[each.field].type, 2 * (each.before + each.after) * layout.threads() * layout.cells, "borders"));

  const margin halo = layout.halo(work);
  const value block = ir::block_index(uint32), thread = ir::thread_index(uint32);
  const value first = convert(int32, block / given.tiles_x / given.tiles_y) * given.planes;
  const value last = lesser(first + given.planes, given.extents[z_axis]);
  const value top =
      convert(int32, block / given.tiles_x % given.tiles_y) * layout.owned(work, y_axis) - halo.before[y_axis];
  const value left = convert(int32, block % given.tiles_x) * layout.owned(work, x_axis) - halo.before[x_axis];
  const value band = convert(int32, thread / layout.warp), lane = convert(int32, thread % layout.warp);
  const tile_position own{first, last, top + band * layout.rows, left + lane * layout.cells, band, lane};
  const triple low{first - halo.before[z_axis], top, left};
  const triple high{last + layout.depth * work.lag, top + layout.extent(y_axis), left + layout.extent(x_axis)};
  when(
      is_plain(given, layout, low, high), [&] { tile_writer{given, layout, own, shared, /*is_plain=*/true}.write(); },
      [&] { tile_writer{given, layout, own, shared, /*is_plain=*/false}.write(); });
  entry.finish();
  return module;
}

}  // namespace lockstep::compiler::stencil
