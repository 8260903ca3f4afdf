#include "codegen/gpu/stencil_source.hpp"

#include "codegen/emit/emit.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

namespace lockstep::compiler::stencil {
namespace {

using ir::prim;

constexpr std::string_view helpers = R"(
#define LS_EACH(i, count) _Pragma("unroll") for (int i = 0; i < (count); ++i)
struct parameters { u64 words[word_count]; };
template <class T> LS_INLINE T word(const parameters& p, int k) { const u64 bits = p.words[k]; return ls::bit_cast<T>(bits); }
template <class T> struct alignas(sizeof(T) * cells < 16 ? sizeof(T) * cells : 16) pack { T at[cells]; };
template <class T> struct patch { pack<T> row[rows]; };
template <class T, int n> LS_INLINE void push(patch<T> (&window)[n], const patch<T>& newest) {
  LS_EACH(age, n - 1) window[n - 1 - age] = window[n - 2 - age];
  window[0] = newest;
}
using ls::from_lane;

// A thread's first row and column, before any wrapping, and the planes that its tile owns.
struct place { int first, last, y, x; };
struct coordinates { int y[rows], x[cells]; };
// Or the compiler makes one loop for the lanes inside a region and one for the others, and they meet at each shuffle.
LS_INLINE void forget(coordinates& at) {
  LS_EACH(r, rows) ls::forget(at.y[r]);
  LS_EACH(c, cells) ls::forget(at.x[c]);
}
LS_INLINE int extent(const parameters& p, int axis) { return word<int>(p, geometry + axis); }
LS_INLINE bool has(const parameters& p, int region, int axis, int at) {
  return u32(at - word<int>(p, region + axis)) < word<u32>(p, region + 3 + axis);
}
LS_INLINE int wrapped(const parameters& p, int axis, int at) {
  const int n = extent(p, axis);
  if (!(periodic >> axis & 1)) return at;
  return axis == 0 ? at + (at < 0 ? n : at < n ? 0 : -n) : (at % n + n) % n;
}
template <bool plain> LS_INLINE int coordinate(const parameters& p, int axis, int at) { return plain ? at : wrapped(p, axis, at); }
LS_INLINE bool is_plain(const parameters& p, const int* low, const int* high, int region, bool large) {
  bool inside = true, apart = false;
  LS_EACH(axis, 3) {
    const int from = word<int>(p, region + axis), to = from + word<int>(p, region + 3 + axis);
    inside = inside && low[axis] >= from && high[axis] <= to;
    apart = apart || high[axis] <= from || low[axis] >= to;
  }
  return large ? inside : apart;
}

// Moves a thread's cells of one plane between an array and its registers. `along` is the stride of a row, if known.
template <bool plain, bool stores, bool packs, int along, class T>
LS_INLINE void move(const parameters& p, patch<T>& held, int address, int strides, int region, int z, const coordinates& at, u32 wanted_rows, i64 moved = 0) {
  const i64 step = along != 0 ? along : word<i64>(p, strides + 2);
  const bool whole = plain || (word<int>(p, aligned) && at.x[0] % cells == 0 && at.x[cells - 1] == at.x[0] + cells - 1 &&
                               has(p, region, 2, at.x[0]) && has(p, region, 2, at.x[cells - 1]));
  LS_EACH(r, rows) {
    if (!(wanted_rows >> r & 1) || !(plain || (has(p, region, 0, z) && has(p, region, 1, at.y[r])))) continue;
    T* const row = (T*)p.words[address] + moved + z * word<i64>(p, strides) + (warps * rows > 1 ? at.y[r] * word<i64>(p, strides + 1) : 0);
    if (packs && whole) {
      if (stores) *(pack<T>*)(row + at.x[0]) = held.row[r];
      else held.row[r] = *(const pack<T>*)(row + at.x[0]);
      continue;
    }
    LS_EACH(c, cells) {
      if (!plain && !has(p, region, 2, at.x[c])) continue;
      if (stores) row[at.x[c] * step] = held.row[r].at[c];
      else held.row[r].at[c] = row[at.x[c] * step];
    }
  }
}
)";

// The next plane is loaded while this one goes through the steps. The loop is unrolled here, past its end if need be,
// since the compiler makes no remainder loop around a shuffle.
constexpr std::string_view pass_frame = R"(
LS_INLINE void {name}(const parameters& p, const place& own{shared_parameter}) {{
  constexpr bool plain = {plain};
  const int lane = threadIdx.x % warp, band = threadIdx.x / warp, steps = word<int>(p, {steps_word});
  coordinates read, written;
  LS_EACH(r, rows) read.y[r] = coordinate<plain>(p, 1, written.y[r] = own.y + r);
  LS_EACH(c, cells) read.x[c] = coordinate<plain>(p, 2, written.x[c] = own.x + c);
  u32 owned = 0;
  LS_EACH(r, rows) owned |= u32(u32(band * rows + r - {halo_y}) < {owned_y} && u32(lane * cells - {halo_x}) < {owned_x}) << r;
  const int begin = own.first - {halo_z}, end = own.last + depth * lag;
{declarations}  const auto load = [&](int z) {{
    z = coordinate<plain>(p, 0, z);
{loads}  }};
  load(begin);
  #pragma unroll 1
  for (int first = begin; first < end; first += {unroll}) LS_EACH(copy, {unroll}) {{
    const int z = first + copy;
{take}    if (streams) load(min(z + 1, end - 1));
    #pragma unroll {unroll_steps}
    for (int t = 0; t < (streams ? depth : steps); ++t) {{
      const int level = streams ? t : 0, iteration = plain ? t : min(t, steps - 1);
      if (!plain) forget(read);
{step}    }}
    const u32 wanted = z - depth * lag >= own.first && z < end ? owned : 0;
{stores}  }}
}}
)";

constexpr std::string_view entry_frame = R"(
extern "C" __global__ void __launch_bounds__(warps * warp) lockstep_run(const parameters p) {{
  const u32 tiles_y = word<u32>(p, {tiles_y}), tiles_x = word<u32>(p, {tiles_x}), planes = word<u32>(p, {planes});
  const int first = blockIdx.x / tiles_x / tiles_y * planes, last = min(first + int(planes), extent(p, 0));
  const int low[] = {{first - {halo_z}, int(blockIdx.x / tiles_x % tiles_y) * {owned_y} - {halo_y}, int(blockIdx.x % tiles_x) * {owned_x} - {halo_x}}};
  const int high[] = {{last + depth * lag, low[1] + warps * rows, low[2] + warp * cells}};
  const place own{{first, last, low[1] + int(threadIdx.x / warp) * rows, low[2] + int(threadIdx.x % warp) * cells}};
  bool plain = word<int>(p, aligned) && (!streams || word<int>(p, {steps_word}) == depth);
  LS_EACH(axis, 3) plain = plain && low[axis] >= 0 && high[axis] <= extent(p, axis);
{tests}{shared}  if (plain) run_plain(p, own{shared_argument});
  else run_anywhere(p, own{shared_argument});
}}
)";

class source_writer {
public:
  source_writer(const step& work, const simt_layout& layout, const dialect& language, math_mode mode)
      : work_(work), layout_(layout), file_(language, mode), windows_(window_depths(work)) {}

  std::string write() && {
    std::string members, tests;
    for (std::size_t s = 0; s < work_.stages.size(); ++s)
      for (const border& each : borders_of(work_.stages[s]))
        members += fmt::format("  pack<{}> {}[2][warps][{}][warp];\n", type_of(each.field), name_of(s, each),
                               each.before + each.after);
    shares_ = !members.empty();
    for (const region& each : work_.regions)
      tests += fmt::format("  plain = plain && is_plain(p, low, high, {}, {});\n", work_.word_of(each.constants),
                           each.large);
    const std::string passes = pass_text(true) + pass_text(false);
    const margin halo = layout_.halo(work_);
    return fmt::format(
        "{}\nconstexpr int depth = {}, cells = {}, rows = {}, warps = {}, warp = {}, lag = {}, periodic = {};\n"
        "constexpr int geometry = {}, aligned = {}, word_count = {};\nconstexpr bool streams = {};\n{}\nstruct borders "
        "{{\n{}}};\n{}{}",
        file_.preamble(), layout_.depth, layout_.cells, layout_.rows, layout_.warps, layout_.warp, work_.lag,
        int{work_.periodic[z_axis]} + 2 * int{work_.periodic[y_axis]} + 4 * int{work_.periodic[x_axis]},
        geometry(extent_words), geometry(aligned_word),
        geometry(stride_words) + grid_rank * (work_.arrays.size() + work_.logs.size()), streams(work_), helpers,
        members, passes,
        fmt::format(entry_frame, fmt::arg("tiles_y", geometry(tiles_y_word)),
                    fmt::arg("tiles_x", geometry(tiles_x_word)), fmt::arg("planes", geometry(planes_word)),
                    fmt::arg("steps_word", work_.steps_word()), fmt::arg("halo_z", halo.before[z_axis]),
                    fmt::arg("halo_y", halo.before[y_axis]), fmt::arg("halo_x", halo.before[x_axis]),
                    fmt::arg("owned_y", layout_.owned(work_, y_axis)),
                    fmt::arg("owned_x", layout_.owned(work_, x_axis)), fmt::arg("tests", tests),
                    fmt::arg("shared", shares_ ? "  __shared__ borders shared;\n" : ""),
                    fmt::arg("shared_argument", shares_ ? ", shared" : "")));
  }

private:
  [[nodiscard]] int geometry(int word) const {
    return work_.word_of(first_word_argument + work_.scalars) + static_cast<int>(work_.constants.size()) + word;
  }
  [[nodiscard]] std::string_view type_of(int field) const { return type_name(work_.fields[field].type); }
  static std::string name_of(std::size_t stage, const border& each) {
    return fmt::format("stage{}_field{}_plane{}", stage, each.field, each.plane + widest_radius);
  }
  /// The plane of a field that is `lag` behind the step's arrays.
  [[nodiscard]] std::string plane_of(int field, int lag) const {
    return fmt::format("field{}[level][{}]", field, lag - work_.fields[field].lag);
  }

  [[nodiscard]] std::string move_text(int k, bool stores, bool plain) const {
    const array& each = work_.arrays[k];
    if (plain && !work_.regions[each.region].large) return "";
    return fmt::format("    move<plain, {}, {}, {}>(p, {}{}, {}, {}, {}, {});\n", stores, layout_.packs(work_, each),
                       each.strides[x_axis] == 1 ? 1 : 0, stores ? "now" : "next", k, stores ? work_.result_word(k) : k,
                       geometry(stride_words) + grid_rank * k, work_.word_of(work_.regions[each.region].constants),
                       stores ? "z - depth * lag, written, wanted" : "z, read, ~0u");
  }

  [[nodiscard]] std::string log_text(int k, bool plain) const {
    const array& each = work_.logs[k];
    if (plain && !work_.regions[each.region].large) return "";
    return fmt::format(
        "      if (const int at = z - (t + 1) * lag; at >= own.first && at < own.last && t < steps)\n"
        "        move<plain, true, false, 0>(p, {}, {}, {}, {}, at, written, owned, {} * ((const "
        "i64*)p.words[{}])[word<int>(p, {}) + t]);\n",
        plane_of(each.field, work_.lag), work_.log_word(k),
        geometry(stride_words) + grid_rank * (work_.arrays.size() + k),
        work_.word_of(work_.regions[each.region].constants), each.parts, work_.table_word(), work_.word_of(each.shift));
  }

  std::string pass_text(bool plain) {
    std::string declarations, loads, take, step, advance, stores;
    for (std::size_t field = 0; field < windows_.size(); ++field)
      declarations += fmt::format("  patch<{}> field{}[streams ? depth : 1][{}] = {{}};\n",
                                  type_of(static_cast<int>(field)), field, windows_[field]);
    for (int k = 0; k < std::ssize(work_.arrays); ++k) {
      const array& each = work_.arrays[k];
      declarations += fmt::format("  patch<{}> next{} = {{}};\n", type_of(each.field), k);
      loads += move_text(k, false, plain);
      take += fmt::format("    patch<{0}> now{1} = next{1};\n", type_of(each.field), k);
      step += fmt::format("      push(field{}[level], now{});\n", each.field, k);
      // In a last, shorter pass the steps that are left over hand the state on as it is.
      const std::string same = plane_of(each.field, work_.lag);
      advance += each.next < 0
                     ? fmt::format("      now{} = {};\n", k, same)
                     : fmt::format(
                           "      LS_EACH(r, rows) LS_EACH(c, cells) now{0}.row[r].at[c] = plain || t < steps ? "
                           "{1}.row[r].at[c] : {2}.row[r].at[c];\n",
                           k, plane_of(each.next, work_.lag), same);
      if (each.next >= 0) stores += move_text(k, true, plain);
    }
    for (std::size_t s = 0; s < work_.stages.size(); ++s) step += stage_text(s, plain);
    for (int k = 0; k < std::ssize(work_.logs); ++k) step += log_text(k, plain);

    int instructions = 0;
    for (const stage& each : work_.stages)
      instructions += each.plain.cost() * layout_.depth * layout_.rows * layout_.cells;
    // With a copy of the loop for each plane of a window, the planes need not move from register to register.
    const int unroll = plain && streams(work_) && instructions <= 1200 ? std::min(std::ranges::max(windows_), 3) : 1;
    const margin halo = layout_.halo(work_);
    return fmt::format(pass_frame, fmt::arg("name", plain ? "run_plain" : "run_anywhere"), fmt::arg("plain", plain),
                       fmt::arg("shared_parameter", shares_ ? ", borders& shared" : ""),
                       fmt::arg("steps_word", work_.steps_word()), fmt::arg("halo_z", halo.before[z_axis]),
                       fmt::arg("halo_y", halo.before[y_axis]), fmt::arg("halo_x", halo.before[x_axis]),
                       fmt::arg("owned_y", layout_.owned(work_, y_axis)),
                       fmt::arg("owned_x", layout_.owned(work_, x_axis)), fmt::arg("declarations", declarations),
                       fmt::arg("loads", loads), fmt::arg("take", take), fmt::arg("unroll", unroll),
                       fmt::arg("unroll_steps", streams(work_) ? layout_.depth : 1), fmt::arg("step", step + advance),
                       fmt::arg("stores", stores));
  }

  /// A warp's last rows come first in its border, for the warp after it. Steps take turns with two copies, so that a
  /// step's one barrier also keeps the next but one from overwriting what a slow warp still reads.
  [[nodiscard]] std::string exchange_text(std::size_t s) const {
    const stage& of = work_.stages[s];
    std::string text;
    for (const border& each : borders_of(of))
      for (int k = 0; k < each.before + each.after; ++k)
        text += fmt::format("      shared.{}[turn][band][{}][lane] = {}.row[{}];\n", name_of(s, each), k,
                            plane_of(each.field, of.lag - each.plane),
                            k < each.before ? layout_.rows - each.before + k : k - each.before);
    return text.empty() ? text
                        : "      const int turn = ((z - begin) * depth + t) & 1;\n" + text + "      __syncthreads();\n";
  }

  /// Appends to `before` what fetches a cell from another thread, unless it is there already.
  std::string cell_text(std::size_t s, const tap& from, int row, int cell, std::string& before,
                        std::set<std::string>& known) const {
    const stage& of = work_.stages[s];
    const auto fetched = [&](const std::string& name, const std::string& content) {
      if (known.insert(name).second) before += fmt::format("      const auto {} = {};\n", name, content);
      return name;
    };
    row += from.by[y_axis];
    cell += from.by[x_axis];
    const std::string name =
        fmt::format("near{}_{}_{}", from.field, from.by[z_axis] + widest_radius, row + widest_radius);
    std::string cells = fmt::format("{}.row[{}]", plane_of(from.field, of.lag - from.by[z_axis]), row);
    for (const border& each : borders_of(of))
      if (each.field == from.field && each.plane == from.by[z_axis] && (row < 0 || row >= layout_.rows))
        cells = fetched(name, fmt::format("shared.{}[turn][{}][{}][lane]", name_of(s, each),
                                          row < 0 ? "max(band - 1, 0)" : "min(band + 1, warps - 1)",
                                          each.before + (row < 0 ? row : row - layout_.rows)));
    const int within = cell & (layout_.cells - 1), lanes = (cell - within) / layout_.cells;
    const std::string own = fmt::format("{}.at[{}]", cells, within);
    return lanes == 0 ? own
                      : fetched(fmt::format("{}_{}", name, cell + widest_radius),
                                fmt::format("from_lane({}, {})", own, lanes));
  }

  std::string stage_text(std::size_t s, bool plain) {
    const stage& of = work_.stages[s];
    std::string text =
        fmt::format("      {{\n      const int plane = coordinate<plain>(p, 0, z - t * lag - {});\n", of.lag) +
        exchange_text(s);
    std::string pushes;
    for (const int result : of.results) {
      text += fmt::format("      patch<{}> new{};\n", type_of(result), result);
      pushes += fmt::format("      push(field{0}[level], new{0});\n", result);
    }
    std::set<std::string> known;
    for (int row = 0; row < layout_.rows; ++row) {
      const auto outside = [&](const ir::instruction& each, int way, std::span<const std::string> in) {
        const auto k = static_cast<int>(each.immediate);
        const std::string_view type = type_name(each.type);
        if (each.code == prim::parameter) return fmt::format("read.x[{}]", way);
        if (each.code == prim::load) return cell_text(s, of.taps[k], row, way, text, known);
        if (each.code == prim::table && k == 0)
          return fmt::format("*(const {}*)((const u64*)p.words[{}] + {})", type, work_.table_word(), in[0]);
        if (each.code == prim::table)
          return fmt::format("((const {}*)p.words[{}])[{}]", type, work_.single_word(k - 1), in[0]);
        if (k >= first_word_argument) return fmt::format("word<{}>(p, {})", type, work_.word_of(k));
        return k == row_argument ? fmt::format("read.y[{}]", row) : k == plane_argument ? "plane" : "iteration";
      };
      const emitter::text body = file_.write(plain ? of.plain : of.anywhere, layout_.cells, outside);
      text += "      {\n" + body.statements;
      for (std::size_t k = 0; k < of.results.size(); ++k)
        for (int cell = 0; cell < layout_.cells; ++cell)
          text += fmt::format("  new{}.row[{}].at[{}] = {};\n", of.results[k], row, cell, body.results[cell][k]);
      text += "      }\n";
    }
    return text + pushes + "      }\n";
  }

  const step& work_;
  const simt_layout& layout_;
  emitter file_;
  std::vector<int> windows_;
  bool shares_ = false;
};

}  // namespace

margin simt_layout::halo(const step& work) const {
  margin all;
  for (int axis = 0; axis < grid_rank; ++axis) {
    const int unit = axis == x_axis ? cells : 1;
    all.before[axis] = (depth * work.reach.before[axis] + unit - 1) / unit * unit;
    all.after[axis] = (depth * work.reach.after[axis] + unit - 1) / unit * unit;
  }
  return all;
}

bool simt_layout::packs(const step& work, const array& of) const {
  const std::int64_t bytes = ir::bytes_of(work.fields[of.field].type);
  return of.strides[x_axis] == 1 && of.strides[y_axis] % cells == 0 && of.strides[z_axis] % cells == 0 &&
         of.origin % (cells * bytes) == 0;
}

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

std::vector<border> borders_of(const stage& of) {
  std::vector<border> borders;
  for (const tap& from : of.taps) {
    if (from.by[y_axis] == 0) continue;
    auto known = std::ranges::find_if(
        borders, [&](const border& each) { return each.field == from.field && each.plane == from.by[z_axis]; });
    if (known == borders.end()) known = borders.insert(known, {from.field, from.by[z_axis]});
    known->before = std::max(known->before, -from.by[y_axis]);
    known->after = std::max(known->after, from.by[y_axis]);
  }
  return borders;
}

std::string simt_source(const step& work, const simt_layout& layout, const dialect& language, math_mode mode) {
  return source_writer{work, layout, language, mode}.write();
}

}  // namespace lockstep::compiler::stencil
