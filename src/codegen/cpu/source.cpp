#include "codegen/cpu/source.hpp"

#include "codegen/emit/emit.hpp"

#include <fmt/format.h>

namespace lockstep::compiler {
namespace {

using ir::prim;

constexpr std::string_view moving_access = R"(
template <class V, class T> LS_INLINE V load_at(const char* data, i64 mode, int way, i64 offset) {
  if (mode == 1) return ls::load<V>((const T*)data + way * lanes + offset);
  if (mode == 0) return ((const T*)data)[offset] - V{};
  LS_EACH_LANE(V, ((T* const*)data)[way * lanes + l][offset])
}
// Through memory, which is quicker than taking vectors apart in registers.
template <class V, class T, class I>
static __attribute__((noinline)) V load_each(const char* data, i64 mode, int way, I offsets) {
  volatile const auto* at = (const decltype(+offsets[0])*)&offsets;
  T found[lanes];
  if (mode == 0) { _Pragma("GCC unroll 16") for (int l = 0; l < lanes; ++l) found[l] = ((const T*)data)[at[l]]; }
  else if (mode == 1) for (int l = 0; l < lanes; ++l) found[l] = ((const T*)data + way * lanes + l)[at[l]];
  else for (int l = 0; l < lanes; ++l) found[l] = ((T* const*)data)[way * lanes + l][at[l]];
  return ls::load<V>(found);
}
// The lanes of a roll or a pad lie side by side, except at its seams.
template <class V, class T, class I, class = decltype(I{}[0])>
LS_INLINE V load_at(const char* data, i64 mode, int way, I offsets) {
  static constexpr decltype(+offsets[0]) numbers[64] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
  const I apart = (offsets - offsets[0]) ^ (mode == 0 ? ls::load<I>(numbers) : I{});
  if (lanes > 16 || mode > 1 || ls::any(apart != 0)) return load_each<V, T>(data, mode, way, offsets);
  return ls::load<V>((const T*)data + (mode == 1 ? way * lanes : 0) + offsets[0]);
}
template <class T, class V> LS_INLINE void store_at(char* data, i64 mode, int way, i64 offset, V a) {
  if (mode == 1) ls::store((T*)data + way * lanes + offset, a);
  else if (mode == 0) ((T*)data)[offset] = a[0];
  else for (int l = 0; l < lanes; ++l) ((T* const*)data)[way * lanes + l][offset] = a[l];
}
)";

constexpr std::string_view plain_join = R"(
typedef part saved;
LS_INLINE part join(const part& a, const part& b) { return combine(a, b); }
)";

// The stack's traffic bounds the speed, so it holds only the parts that are read again. Finishing makes the others.
constexpr std::string_view join_by_shortcut = R"(
struct saved {{
 {members}
  void operator=(const part& a) {{{save} }}
  operator part() const {{ part a = {{}};{restore} return a; }}
}};
typedef {mask} mask;
LS_INLINE part shortcut(const part& a, const part& b, mask& failed) {{
{body}  failed |= ~{holds};
  return {{{results}}};
}}
LS_INLINE part join(const part& a, const part& b) {{
  mask failed = {{}};
  const part c = shortcut(a, b, failed);
  return __builtin_expect(ls::any(failed), 0) ? combine(a, b) : c;
}}
)";

// A vector holds partial results of neighbouring ranges. Folding two vectors halves their number.
constexpr std::string_view rows_helpers = R"(
template <int first, class V> LS_INLINE V alternate(V a, V b) {{
#ifdef __clang__
  return __builtin_shufflevector(a, b, {indices});
#else
  return __builtin_shuffle(a, b, decltype(a < a){{{indices}}});
#endif
}}
template <int first> LS_INLINE part alternate(const part& a, const part& b) {{ return {{{alternate}}}; }}
LS_INLINE part fold(const part& a, const part& b) {{ return join(alternate<0>(a, b), alternate<1>(a, b)); }}
static __attribute__((noinline)) part padded(part a, i64 valid) {{
  const part padding = identity();
  for (i64 l = valid < 0 ? 0 : valid; l < lanes; ++l) {{{pad} }}
  return a;
}}

extern "C" void lockstep_finish(char* const* results, i64, i64 done, saved* stack) {{
  part total = identity();
  for (; done != 0; done >>= 1, ++stack) total = done & 1 ? fold(*stack, total) : fold(total, identity());
  for (int width = lanes; width > 1; width /= 2) total = fold(total, identity());
 {store}
}}
)";

// One test serves the whole tree of a group. It guards the block that follows.
constexpr std::string_view rows_attempt = R"(  mask failed = {{}};
  {{
    const auto fold = [&](const part& a, const part& b) __attribute__((always_inline)) {{
      return shortcut(alternate<0>(a, b), alternate<1>(a, b), failed);
    }};
    const part leaves[ways] = {{{leaves}}};
    total = {tree};
  }}
  if (__builtin_expect(is_partial || ls::any(failed), 0))
)";

constexpr std::string_view rows_push = R"(  const bool is_partial = extra < (group + 1) * ways * lanes;
  part total;
{attempt}  {{
    part leaves[ways] = {{{leaves}}};
    if (__builtin_expect(is_partial, 0)) {{{pad} }}
    total = {tree};
  }}
  saved* level = stack;
  for (i64 bits = done + group; bits & 1; bits >>= 1) total = fold(*level++, total);
  *level = total;
)";

constexpr std::string_view columns_helpers = R"(
extern "C" void lockstep_finish(char* const* results, i64 vectors, i64 done, saved* stack) {{
  for (i64 v = 0; v < vectors; ++v) {{
    part total = identity();
    for (i64 level = 0; done >> level != 0; ++level)
      if (done >> level & 1) total = join(stack[level * {slots} + v], total);
   {store}
  }}
}}
)";

constexpr std::string_view columns_push = R"(  part leaves[ways] = {{{leaves}}};
  saved* level = stack + extra + group * ways;
  for (i64 bits = done; bits & 1; bits >>= 1, level += {slots}) {{{merge} }}
 {keep}
)";

template <class Spell>
std::string each_of(int count, std::string_view separator, Spell spell) {
  std::string text;
  for (int k = 0; k < count; ++k) text += (k > 0 ? std::string{separator} : "") + spell(k);
  return text;
}

/// `pattern` with {0} = 0, 1, 2, ...
std::string numbered(int count, std::string_view pattern, std::string_view separator = "") {
  return each_of(count, separator, [&](int k) { return fmt::format(fmt::runtime(pattern), k); });
}

std::string tree_of(int first, int count) {
  if (count == 1) return fmt::format("leaves[{}]", first);
  return fmt::format("fold({}, {})", tree_of(first, count / 2), tree_of(first + count / 2, count / 2));
}

std::string spell_outside(const kernel& code, const ir::instruction& each, int way, std::span<const std::string> in) {
  const std::string_view type = type_name(each.type);
  const ir::word k = each.immediate;
  switch (each.code) {
    case prim::argument: return fmt::format("s{}", k);
    case prim::table: return fmt::format("ls::load<{}>(table + {})", type, in[0]);
    case prim::load: return fmt::format("ls::load<v{0}>(a{1} + {2} * sizeof(v{0}))", type, k, way);
    case prim::load_at: return fmt::format("load_at<v{0}, {0}>(a{1}, mode{1}, {2}, {3})", type, k, way, in[0]);
    case prim::store_at: return fmt::format("store_at<{0}>(a{1}, mode{1}, {2}, {4}, {3});", type, k, way, in[0], in[1]);
    default:
      const std::string operands = fmt::format("(a{1} + {2} * sizeof(v{0}), {3})", type, k, way, in[0]);
      if (code.count(prim::loop) > 0) return fmt::format("ls::store{};", operands);
      return fmt::format("if (mode{0} == 2) ls::stream{1}; else ls::store{1};", k, operands);
  }
}

/// Defines `join`, which gives what `combine` does, and `saved`, which is a partial result on the stack.
std::string join_text(emitter& file, const kernel& code) {
  if (code.shortcut.results.empty()) return std::string{plain_join};
  const int parts = code.parts();
  std::vector<bool> is_read(parts);
  const emitter::text body = file.write(code.shortcut, 1, [&](const ir::instruction& each, int, auto) {
    const auto parameter = static_cast<int>(each.immediate);
    is_read[parameter % parts] = true;
    return fmt::format("{}.p{}", parameter < parts ? 'a' : 'b', parameter % parts);
  });
  const auto each_read = [&](std::string_view pattern) {
    return each_of(parts, "", [&](int k) { return is_read[k] ? fmt::format(fmt::runtime(pattern), k) : ""; });
  };
  const std::span<const std::string> results = body.results[0];
  return fmt::format(join_by_shortcut, fmt::arg("mask", file.varying_type(bool_)), fmt::arg("body", body.statements),
                     fmt::arg("holds", results.back()), fmt::arg("results", fmt::join(results.first(parts), ", ")),
                     fmt::arg("members", each_read(" decltype(part::p{0}) p{0};")),
                     fmt::arg("save", each_read(" p{0} = a.p{0};")), fmt::arg("restore", each_read(" a.p{0} = p{0};")));
}

/// The helpers of a reduction, and what the kernel does with each group's leaves.
std::pair<std::string, std::string> reduction_text(const kernel& code, const simd_tuning& tuning,
                                                   const emitter::text& body) {
  const int parts = code.parts(), ways = tuning.ways;
  const std::string leaves =
      each_of(ways, ", ", [&](int way) { return fmt::format("{{{}}}", fmt::join(body.results[way], ", ")); });
  const std::string tree = tuning.shape == form::rows ? tree_of(0, ways) : "";
  const std::string attempt = code.shortcut.results.empty()
                                  ? ""
                                  : fmt::format(rows_attempt, fmt::arg("leaves", leaves), fmt::arg("tree", tree));
  if (tuning.shape == form::rows)
    return {fmt::format(rows_helpers, fmt::arg("indices", numbered(tuning.lanes, "first + 2 * {0}", ", ")),
                        fmt::arg("alternate", numbered(parts, "alternate<first>(a.p{0}, b.p{0})", ", ")),
                        fmt::arg("pad", numbered(parts, " a.p{0}[l] = padding.p{0}[l];")),
                        fmt::arg("store", numbered(parts, " ls::store(results[{0}], total.p{0}[0]);"))),
            fmt::format(
                rows_push, fmt::arg("leaves", leaves), fmt::arg("tree", tree), fmt::arg("attempt", attempt),
                fmt::arg("pad",
                         numbered(ways, " leaves[{0}] = padded(leaves[{0}], extra - (group * ways + {0}) * lanes);")))};
  const int slots = slots_per_level(tuning);
  return {
      fmt::format(columns_helpers, fmt::arg("slots", slots),
                  fmt::arg("store", numbered(parts, " ls::store(results[{0}] + v * sizeof total.p{0}, total.p{0});"))),
      fmt::format(columns_push, fmt::arg("leaves", leaves), fmt::arg("slots", slots),
                  fmt::arg("merge", numbered(ways, " leaves[{0}] = join(level[{0}], leaves[{0}]);")),
                  fmt::arg("keep", numbered(ways, " level[{0}] = leaves[{0}];")))};
}

}  // namespace

std::string simd_source(const kernel& code, const simd_tuning& tuning, math_mode mode) {
  emitter file{vector_dialect, mode, tuning.lane_bytes};
  const emitter::text body =
      file.write(code.body, tuning.ways, [&](auto&&... what) { return spell_outside(code, what...); });
  std::string helpers{code.count(prim::load_at) + code.count(prim::store_at) > 0 ? moving_access : ""}, push;
  if (tuning.shape == form::map) {
    helpers += "struct saved;\n";
  } else {
    const auto [own_helpers, own_push] = reduction_text(code, tuning, body);
    helpers += file.write_reduction(code.combine, code.identity, fmt::format("alignas({}) ", tuning.vector_bytes));
    helpers += join_text(file, code) + own_helpers;
    push = own_push;
  }

  std::string opening = "  const u64* const table = (const u64*)words[0];\n", advance, prefetch;
  for (std::size_t k = 0; k < code.arguments.size(); ++k)
    opening += fmt::format("  const {0} s{1} = ls::load<{0}>(words + {2});\n", type_name(code.arguments[k]), k, k + 1);
  for (std::size_t k = 0; k < code.accesses.size(); ++k) {
    const int bytes = tuning.group() * ir::bytes_of(code.accesses[k].type);
    const std::string listed = code.accesses[k].moves ? fmt::format("mode{} == 3 ? {} : ", k, tuning.group() * 8) : "";
    opening += fmt::format(
        "  char* a{0} = data[{0}]; const i64 mode{0} = modes[{0}], ahead{0} = aheads[{0}], step{0} = mode{0} == 0 ? 0 "
        ": {1}{2};\n",
        k, listed, bytes);
    advance += fmt::format(", a{0} += step{0}", k);
    // The hardware's own prefetcher stops at each page.
    if (code.count(prim::loop) == 0 && !code.accesses[k].written && !code.accesses[k].index && !code.accesses[k].moves)
      for (int line = 0; line < bytes; line += 64)
        prefetch += fmt::format("  __builtin_prefetch(a{0} + ahead{0} + {1}, 0, 2);\n", k, line);
  }
  return fmt::format(
      "constexpr int lanes = {}, ways = {};\n{}{}\n"
      "extern \"C\" void lockstep_run(char* const* data, const i64* modes, const i64* aheads, const u64* words,\n"
      "                             i64 groups, i64 done, i64 extra, saved* stack) {{\n{}"
      "  for (i64 group = 0; group < groups; ++group{}) {{\n{}{}  }}\n}}\n",
      tuning.lanes, tuning.ways, file.preamble(), helpers, opening, advance, prefetch + body.statements, push);
}

}  // namespace lockstep::compiler
