#include "codegen/gpu/source.hpp"

#include "codegen/emit/emit.hpp"
#include "runtime/buffer_arguments.hpp"

#include <fmt/format.h>

namespace lockstep::compiler {
namespace {

using ir::prim;

constexpr std::string_view axis_helpers = R"(
#define LS_WORD __attribute__((aligned(8)))
typedef i{0} position;
typedef struct {{ LS_WORD position extent; LS_WORD u{0} magic; LS_WORD u{0} shift; }} axis;
LS_INLINE position quotient(position n, const axis* by) {{ return (LS_MULTIPLY_HIGH(u{0}(n), by->magic) + n) >> by->shift; }}
)";

// Neighbouring threads take neighbouring elements, so every load is coalesced whatever the alignment. A way past the
// end repeats the last element and stores nothing.
constexpr std::string_view map_frame = R"(
  const position first = (position){number} * ({block} * ways) + LS_THREAD;
  if (first >= p.kept) return;
  #pragma unroll
  for (int w = 0; w < ways; ++w) {{
    inside[w] = first + w * {block} < p.kept;
    locate_kept(&p, inside[w] ? first + w * {block} : first, at[w]);
  }}
{body})";

// A warp reduces one chunk of one result, `ways` rows of one element a lane in each pass. Lanes trade rows as they
// combine, so that a pass takes about one shuffle a row. Lane k keeps the result of pass k.
constexpr std::string_view rows_frame = R"(
  const position unit = (position){number} * ({block} / warp) + LS_THREAD / warp;
  const int lane = LS_THREAD % warp;
  if (unit >= p.units) return;
  position origin[layouts] = {{0}};
  locate_kept(&p, unit % p.kept, origin);
  position first = unit / p.kept * p.passes * (ways * warp);
  part total = identity();
  for (int pass = 0; pass < p.passes && first < p.reduced; ++pass, first += ways * warp) {{
  #pragma unroll
  for (int w = 0; w < ways; ++w) inside[w] = locate_reduced(&p, first + w * warp + lane, origin, at[w]);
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
  if (lane == 0) {store}
)";

// The same without shuffles. A team has a thread for each pass, which takes neighbouring elements, and it joins them in
// local memory. A thread past the end must stay for the barriers, but read nothing: the last element may be
// overwritten.
constexpr std::string_view teams_frame = R"(
  local part totals[{block}];
  const int lane = LS_THREAD % p.passes;
  const position unit = (position){number} * ({block} / p.passes) + LS_THREAD / p.passes;
  position origin[layouts] = {{0}};
  locate_kept(&p, unit % p.kept, origin);
  const position first = (unit / p.kept * p.passes + lane) * ways;
  totals[LS_THREAD] = identity();
  if (first < p.reduced) {{
  #pragma unroll
  for (int w = 0; w < ways; ++w) inside[w] = locate_reduced(&p, first + w, origin, at[w]);
{body}
  #pragma unroll
  for (int step = 1; step < ways; step *= 2)
    #pragma unroll
    for (int w = 0; w < ways; w += 2 * step) leaves[w] = combine(leaves[w], leaves[w + step]);
  totals[LS_THREAD] = leaves[0];
  }}
  for (int step = 1; step < p.passes; step *= 2) {{
    barrier(CLK_LOCAL_MEM_FENCE);
    if ((LS_THREAD & (2 * step - 1)) == 0) totals[LS_THREAD] = combine(totals[LS_THREAD], totals[LS_THREAD + step]);
  }}
  const part total = totals[LS_THREAD];
  if (lane == 0 && unit < p.units) {store}
)";

// A thread reduces one chunk of one result, `ways` elements in each pass.
constexpr std::string_view columns_frame = R"(
  const position unit = (position){number} * {block} + LS_THREAD;
  if (unit >= p.units) return;
  position origin[layouts] = {{0}};
  locate_kept(&p, unit % p.kept, origin);
  position first = unit / p.kept * p.passes * ways;
  part stack[{levels} + 1];
  int pass = 0;
  for (; pass < p.passes && first < p.reduced; ++pass, first += ways) {{
  #pragma unroll
  for (int w = 0; w < ways; ++w) inside[w] = locate_reduced(&p, first + w, origin, at[w]);
{body}
  #pragma unroll
  for (int step = 1; step < ways; step *= 2)
    #pragma unroll
    for (int w = 0; w < ways; w += 2 * step) leaves[w] = combine(leaves[w], leaves[w + step]);
  const int height = LS_TRAILING_ONES(pass);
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
  {store}
)";

constexpr std::string_view reduction_helpers = R"(
LS_INLINE part pick(bool first, const part{0} a, const part{0} b) {{ const part c = {{{1}}}; return c; }}
LS_INLINE bool locate_reduced(const parameters* p, position n, const position* origin, position* at) {{
  #pragma unroll
  for (int k = 0; k < layouts; ++k) at[k] = origin[k];
  locate_along_reduced(p, min(n, p->reduced - 1), at);
  return n < p->reduced;
}}
)";

class source_writer {
public:
  source_writer(const kernel& code, const simt_tuning& tuning, const dialect& language, math_mode mode)
      : code_(code), tuning_(tuning), dialect_(language), file_(language, mode) {}

  std::string write() && {
    for (std::size_t k = 0; k < code_.accesses.size(); ++k) {
      const access& each = code_.accesses[k];
      if (each.index)
        add_field(type_name(each.type), fmt::format("a{}", k));
      else
        add_address(each.type, fmt::format("a{}", k), each.written);
    }
    for (int part = 0; part < code_.parts(); ++part)
      add_address(code_.part_type(part), fmt::format("result{}", part), true);
    add_address(uint64, "table", false);
    for (std::size_t k = 0; k < code_.arguments.size(); ++k)
      add_field(type_name(code_.arguments[k]), fmt::format("s{}", k));

    const emitter::text body =
        file_.write(code_.body, tuning_.ways, [&](auto&&... what) { return spell_outside(what...); });
    std::string helpers = locator("locate_kept", "kept", tuning_.kept), statements = body.statements;
    if (tuning_.shape != form::map) {
      helpers += locator("locate_along_reduced", "reduced", tuning_.reduced);
      helpers += reduction();
      statements += "  part leaves[ways];\n";
      for (int way = 0; way < tuning_.ways; ++way)
        statements +=
            fmt::format("  const part leaf{0} = {{{1}}};\n  leaves[{0}] = pick(inside[{0}], leaf{0}, identity());\n",
                        way, fmt::join(body.results[way], ", "));
    }
    if (tuning_.in_parts) add_field("u32", "first_block");
    return fmt::format(
        "{}{}enum {{ ways = {}, layouts = {}, warp = {} }};\n\ntypedef struct {{\n{}}} parameters;\n{}\n"
        "LS_KERNEL({}) lockstep_run{}{}  position at[ways][layouts] = {{{{0}}}};\n  bool inside[ways];{}}}\n",
        file_.preamble(), fmt::format(axis_helpers, tuning_.wide ? 64 : 32), tuning_.ways,
        std::max<std::size_t>(tuning_.kept.layouts.size(), 1), tuning_.warp, fields_, helpers, simt_block, opening(),
        pointers_,
        fmt::format(fmt::runtime(frame()), fmt::arg("block", simt_block), fmt::arg("levels", column_levels),
                    fmt::arg("number", tuning_.in_parts ? "(p.first_block + LS_BLOCK)" : "LS_BLOCK"),
                    fmt::arg("body", statements), fmt::arg("store", "{" + store_ + " }")));
  }

private:
  [[nodiscard]] std::string_view frame() const {
    if (tuning_.shape != form::rows) return tuning_.shape == form::map ? map_frame : columns_frame;
    return tuning_.warp > 0 ? rows_frame : teams_frame;
  }

  /// From the kernel's parameters to the end of what defines `p`.
  [[nodiscard]] std::string opening() const {
    if (!dialect_.takes_buffers) return "(const parameters p) {\n";
    std::vector<std::string> buffers = buffers_;
    if (code_.count(prim::report_unless) > 0) buffers.emplace_back("reports");
    const bool by_value = (buffers.size() + words_) * sizeof(ir::word) <= runtime::most_argument_bytes;
    return fmt::format(
        "(global char* {}, {}\n", fmt::join(buffers, ", global char* "),
        by_value ? "const parameters p) {" : "global const parameters* given) {\n  const parameters p = *given;");
  }

  void add_field(std::string_view type, std::string_view name, int words = 1) {
    fields_ += fmt::format("  LS_WORD {} {};\n", type, name);
    words_ += words;
  }

  void add_address(dtype element, const std::string& name, bool written) {
    const std::string type = fmt::format("{}{}", written ? "" : "const ", type_name(element));
    add_field(dialect_.takes_buffers ? "u64" : type + "*", name);
    if (!dialect_.takes_buffers) return;
    buffers_.push_back(name + "_buffer");
    pointers_ += fmt::format("  global {0}* const {1} = LS_AT({0}, {1}_buffer, p.{1});\n", type, name);
  }

  /// What precedes an address's name to give its pointer.
  [[nodiscard]] std::string_view owner() const { return dialect_.takes_buffers ? "" : "p."; }

  [[nodiscard]] std::string spell_outside(const ir::instruction& each, int way, std::span<const std::string> in) const {
    const ir::word k = each.immediate;
    if (each.code == prim::argument) return fmt::format("p.s{}", k);
    if (each.code == prim::table)
      return fmt::format("*(LS_GLOBAL const {}*)({}table + {})", type_name(each.type), owner(), in[0]);
    const std::string at = fmt::format("at[{}][{}]", way, tuning_.kept.layout_of[k]);
    if (code_.accesses[k].index) return fmt::format("p.a{} + {}", k, at);
    const std::string place = code_.accesses[k].moves ? fmt::format("({}a{} + {})[{}]", owner(), k, at, in.back())
                                                      : fmt::format("{}a{}[{}]", owner(), k, at);
    return code_.accesses[k].written ? fmt::format("if (inside[{}]) {} = {};", way, place, in[0]) : place;
  }

  /// Declares the fields of an axis set, and returns a function that adds a position's offset to each layout.
  std::string locator(std::string_view name, std::string_view set, const simt_axes& axes) {
    add_field("position", set);
    std::string text =
        fmt::format("LS_INLINE void {}(const parameters* p, position n{}, position* at) {{\n", name, axes.rank - 1);
    for (int k = 1; k < axes.rank; ++k) add_field("axis", fmt::format("{}_axis{}", set, k), 3);
    for (int k = axes.rank - 1; k > 0; --k)
      text += fmt::format(
          "  const position n{2} = quotient(n{1}, &p->{0}_axis{1}), k{1} = n{1} - n{2} * p->{0}_axis{1}.extent;\n", set,
          k, k - 1);
    text += "  const position k0 = n0;\n";
    for (std::size_t layout = 0; layout < axes.layouts.size(); ++layout)
      for (int k = 0; k < axes.rank; ++k) {
        if (axes.layouts[layout][k] == stride_kind::one) text += fmt::format("  at[{}] += k{};\n", layout, k);
        if (axes.layouts[layout][k] != stride_kind::any) continue;
        add_field("position", fmt::format("{}_stride{}_{}", set, layout, k));
        text += fmt::format("  at[{1}] += k{2} * p->{0}_stride{1}_{2};\n", set, layout, k);
      }
    return text + "}\n";
  }

  std::string reduction() {
    add_field("position", "units");
    add_field("int", "passes");
    std::vector<std::string> pick, exchange;
    for (int part = 0; part < code_.parts(); ++part) {
      add_field("int", fmt::format("result_stride{}", part));
      pick.push_back(fmt::format("first ? a.p{0} : b.p{0}", part));
      exchange.push_back(fmt::format("ls::exchange(a.p{}, lanes)", part));
      store_ += fmt::format(" {1}result{0}[i64(unit) * p.result_stride{0}] = total.p{0};", part, owner());
    }
    std::string text = file_.write_reduction(code_.combine, code_.identity) +
                       fmt::format(reduction_helpers, dialect_.by_reference, fmt::join(pick, ", "));
    if (tuning_.warp > 0)
      text += fmt::format("LS_INLINE part exchange(const part& a, int lanes) {{ return {{{}}}; }}\n",
                          fmt::join(exchange, ", "));
    return text;
  }

  const kernel& code_;
  const simt_tuning& tuning_;
  const dialect& dialect_;
  emitter file_;
  std::string fields_, pointers_, store_;
  std::vector<std::string> buffers_;
  std::size_t words_ = 0;  ///< in the fields
};

}  // namespace

std::string simt_source(const kernel& code, const simt_tuning& tuning, const dialect& language, math_mode mode) {
  return source_writer{code, tuning, language, mode}.write();
}

std::vector<std::size_t> address_words(const kernel& code) {
  std::vector<std::size_t> words;
  for (std::size_t k = 0; k <= code.table_word(); ++k)
    if (k >= code.accesses.size() || !code.accesses[k].index) words.push_back(k);
  return words;
}

}  // namespace lockstep::compiler
