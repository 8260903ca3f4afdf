#include "compiler/simt_source.hpp"

#include "compiler/emit.hpp"

#include <fmt/format.h>

namespace lockstep::compiler {
namespace {

using ir::prim;

constexpr std::string_view narrow_axis = R"(
typedef i32 position;
struct axis { alignas(8) position extent; alignas(8) u32 magic; alignas(8) u32 shift; };
LS_INLINE position quotient(position n, const axis& by) { return (__umulhi(n, by.magic) + n) >> by.shift; }
)";

constexpr std::string_view wide_axis = R"(
typedef i64 position;
struct axis { position extent; u64 magic, shift; };
LS_INLINE position quotient(position n, const axis& by) { return (__umul64hi(n, by.magic) + n) >> by.shift; }
)";

// Neighbouring threads take neighbouring elements, so every load is coalesced whatever the alignment. A way past the
// end repeats the last element and stores nothing.
constexpr std::string_view map_frame = R"(
  const position first = position(blockIdx.x) * ({block} * ways) + threadIdx.x;
  if (first >= p.kept) return;
  #pragma unroll
  for (int w = 0; w < ways; ++w) {{
    inside[w] = first + w * {block} < p.kept;
    locate_kept(p, inside[w] ? first + w * {block} : first, at[w]);
  }}
{body})";

// A warp reduces one chunk of one result, `ways` rows of one element a lane in each pass. Lanes trade rows as they
// combine, so that a pass takes about one shuffle a row. Lane k keeps the result of pass k.
constexpr std::string_view rows_frame = R"(
  const position unit = position(blockIdx.x) * ({block} / warp) + threadIdx.x / warp;
  const int lane = threadIdx.x % warp;
  if (unit >= p.units) return;
  position origin[walks] = {{}};
  locate_kept(p, unit % p.kept, origin);
  position first = unit / p.kept * p.passes * (ways * warp);
  part total = identity();
  for (int pass = 0; pass < p.passes && first < p.reduced; ++pass, first += ways * warp) {{
  #pragma unroll
  for (int w = 0; w < ways; ++w) inside[w] = locate_reduced(p, first + w * warp + lane, origin, at[w]);
{body}
  #pragma unroll
  for (int step = 1; step < ways; step *= 2)
    #pragma unroll
    for (int w = 0; w < ways; w += 2 * step) {{
      const bool upper = lane & step;
      leaves[w] = combine(pick(upper, leaves[w + step], leaves[w]), exchange(pick(upper, leaves[w], leaves[w + step]), step));
    }}
  #pragma unroll
  for (int step = ways; step < warp; step *= 2) leaves[0] = combine(leaves[0], exchange(leaves[0], step));
  #pragma unroll
  for (int step = 1; step < ways; step *= 2) leaves[0] = combine(leaves[0], exchange(leaves[0], step));
  total = pick(lane == pass, leaves[0], total);
  }}
  for (int step = 1; step < p.passes; step *= 2) total = combine(total, exchange(total, step));
  if (lane == 0) store(p, unit, total);
)";

// A thread reduces one chunk of one result, `ways` elements in each pass.
constexpr std::string_view columns_frame = R"(
  const position unit = position(blockIdx.x) * {block} + threadIdx.x;
  if (unit >= p.units) return;
  position origin[walks] = {{}};
  locate_kept(p, unit % p.kept, origin);
  position first = unit / p.kept * p.passes * ways;
  part stack[{levels} + 1];
  int pass = 0;
  for (; pass < p.passes && first < p.reduced; ++pass, first += ways) {{
  #pragma unroll
  for (int w = 0; w < ways; ++w) inside[w] = locate_reduced(p, first + w, origin, at[w]);
{body}
  #pragma unroll
  for (int step = 1; step < ways; step *= 2)
    #pragma unroll
    for (int w = 0; w < ways; w += 2 * step) leaves[w] = combine(leaves[w], leaves[w + step]);
  const int height = __ffs(~pass) - 1;
  #pragma unroll
  for (int level = 0; level <= {levels}; ++level) {{
    if (level < height) leaves[0] = combine(stack[level], leaves[0]);
    stack[level] = pick(level == height, leaves[0], stack[level]);
  }}
  }}
  part total = identity();
  #pragma unroll
  for (int level = 0; level <= {levels}; ++level)
    if (pass >> level & 1) total = combine(stack[level], total);
  store(p, unit, total);
)";

constexpr std::string_view reduction_helpers = R"(
LS_INLINE part pick(bool first, const part& a, const part& b) {{ return {{{pick}}}; }}
LS_INLINE part exchange(const part& a, int lanes) {{ return {{{exchange}}}; }}
LS_INLINE void store(const parameters& p, position unit, const part& a) {{{store} }}
LS_INLINE bool locate_reduced(const parameters& p, position n, const position* origin, position* at) {{
  #pragma unroll
  for (int k = 0; k < walks; ++k) at[k] = origin[k];
  locate_along_reduced(p, min(n, p.reduced - 1), at);
  return n < p.reduced;
}}
)";

class source_writer {
public:
  source_writer(const kernel& code, const simt_tuning& tuning, math_mode mode)
      : code_(code), tuning_(tuning), file_(cuda_dialect, mode) {}

  std::string write() && {
    for (std::size_t k = 0; k < code_.accesses.size(); ++k) {
      const access& each = code_.accesses[k];
      fields_ += fmt::format("  alignas(8) {}{}{} a{};\n", each.index || each.written ? "" : "const ",
                             type_name(each.type), each.index ? "" : "*", k);
    }
    for (int part = 0; part < code_.parts(); ++part)
      fields_ += fmt::format("  {}* result{};\n", type_name(code_.part_type(part)), part);
    fields_ += "  const u64* table;\n";
    for (std::size_t k = 0; k < code_.arguments.size(); ++k)
      fields_ += fmt::format("  alignas(8) {} s{};\n", type_name(code_.arguments[k]), k);

    const emitter::text body =
        file_.write(code_.body, tuning_.ways, [&](auto&&... what) { return spell_outside(what...); });
    std::string helpers = locator("locate_kept", "kept", tuning_.kept), statements = body.statements;
    if (tuning_.shape != form::map) {
      helpers += locator("locate_along_reduced", "reduced", tuning_.reduced);
      helpers += reduction();
      statements += "  part leaves[ways];\n";
      for (int way = 0; way < tuning_.ways; ++way)
        statements += fmt::format("  leaves[{0}] = pick(inside[{0}], {{{1}}}, identity());\n", way,
                                  fmt::join(body.results[way], ", "));
    }
    const std::string_view frame = tuning_.shape == form::map    ? map_frame
                                   : tuning_.shape == form::rows ? rows_frame
                                                                 : columns_frame;
    return fmt::format(
        "{}{}constexpr int ways = {}, walks = {}, warp = {};\n\nstruct parameters {{\n{}}};\n{}\n"
        "extern \"C\" __global__ void __launch_bounds__({}) lockstep_run(const parameters p) {{\n"
        "  position at[ways][walks] = {{}};\n  bool inside[ways];{}}}\n",
        file_.preamble(), tuning_.wide ? wide_axis : narrow_axis, tuning_.ways,
        std::max<std::size_t>(tuning_.kept.walks.size(), 1), tuning_.warp, fields_, helpers, simt_block,
        fmt::format(fmt::runtime(frame), fmt::arg("block", simt_block), fmt::arg("levels", column_levels),
                    fmt::arg("body", statements)));
  }

private:
  [[nodiscard]] std::string spell_outside(const ir::instruction& each, int way, std::span<const std::string> in) const {
    const ir::word k = each.immediate;
    if (each.code == prim::argument) return fmt::format("p.s{}", k);
    if (each.code == prim::table) return fmt::format("*(const {}*)(p.table + {})", type_name(each.type), in[0]);
    const std::string at = fmt::format("at[{}][{}]", way, tuning_.kept.walk_of[k]);
    if (code_.accesses[k].index) return fmt::format("p.a{} + {}", k, at);
    const std::string place =
        code_.accesses[k].moves ? fmt::format("(p.a{} + {})[{}]", k, at, in.back()) : fmt::format("p.a{}[{}]", k, at);
    return code_.accesses[k].written ? fmt::format("if (inside[{}]) {} = {};", way, place, in[0]) : place;
  }

  /// Declares the fields of an axis set, and returns a function that adds a position's offset to each walk.
  std::string locator(std::string_view name, std::string_view set, const simt_axes& axes) {
    fields_ += fmt::format("  alignas(8) position {};\n", set);
    std::string text =
        fmt::format("LS_INLINE void {}(const parameters& p, position n{}, position* at) {{\n", name, axes.rank - 1);
    for (int k = 1; k < axes.rank; ++k) fields_ += fmt::format("  axis {}_axis{};\n", set, k);
    for (int k = axes.rank - 1; k > 0; --k)
      text += fmt::format(
          "  const position n{2} = quotient(n{1}, p.{0}_axis{1}), i{1} = n{1} - n{2} * p.{0}_axis{1}.extent;\n", set, k,
          k - 1);
    text += "  const position i0 = n0;\n";
    for (std::size_t walk = 0; walk < axes.walks.size(); ++walk)
      for (int k = 0; k < axes.rank; ++k) {
        if (axes.walks[walk][k] == stride_kind::one) text += fmt::format("  at[{}] += i{};\n", walk, k);
        if (axes.walks[walk][k] != stride_kind::any) continue;
        fields_ += fmt::format("  alignas(8) position {}_stride{}_{};\n", set, walk, k);
        text += fmt::format("  at[{1}] += i{2} * p.{0}_stride{1}_{2};\n", set, walk, k);
      }
    return text + "}\n";
  }

  std::string reduction() {
    fields_ += "  alignas(8) position units;\n  alignas(8) int passes;\n";
    std::vector<std::string> pick, exchange;
    std::string store;
    for (int part = 0; part < code_.parts(); ++part) {
      fields_ += fmt::format("  alignas(8) int result_stride{};\n", part);
      pick.push_back(fmt::format("first ? a.p{0} : b.p{0}", part));
      exchange.push_back(fmt::format("ls::exchange(a.p{}, lanes)", part));
      store += fmt::format(" p.result{0}[i64(unit) * p.result_stride{0}] = a.p{0};", part);
    }
    return file_.write_reduction(code_.combine, code_.identity) +
           fmt::format(reduction_helpers, fmt::arg("pick", fmt::join(pick, ", ")),
                       fmt::arg("exchange", fmt::join(exchange, ", ")), fmt::arg("store", store));
  }

  const kernel& code_;
  const simt_tuning& tuning_;
  emitter file_;
  std::string fields_;
};

}  // namespace

std::string simt_source(const kernel& code, const simt_tuning& tuning, math_mode mode) {
  return source_writer{code, tuning, mode}.write();
}

}  // namespace lockstep::compiler
