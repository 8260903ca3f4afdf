#include "codegen/cpu/stencil_source.hpp"

#include "codegen/emit/emit.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace lockstep::compiler::stencil {
namespace {

using ir::prim;

constexpr std::string_view helpers = R"(
struct patch {
  char* const* planes;
  const u64* words;
  const i32 *rows, *columns;
  i64 pitch;
  struct { i64 top, bottom, left, right; } all, plain;
  i32 plane, iteration;
};
// No store changes it, so what follows from it can leave the loops.
template <class T> static __attribute__((const, noinline)) T steady(u64 address) { return ls::load<T>((const void*)address); }
)";

constexpr std::string_view stage_frame = R"(
static void {name}(const patch& at) {{
  const i32 plane = at.plane, iteration = at.iteration;
  const i32* const columns = at.columns;
  const i64 pitch = at.pitch;
  const auto all = at.all, plain = at.plain;
{arguments}  for (i64 y = all.top; y < all.bottom; ++y) {{
  const i32 row = at.rows[y];
{pointers}  for (i64 x = all.left, stop = y >= plain.top && y < plain.bottom ? plain.left : all.right;; stop = all.right) {{
  #pragma GCC unroll 1
  for (; x < stop; x += lanes) {{
{anywhere}  }}
  if (x == all.right) break;
  #pragma GCC unroll {unroll}
  for (; x < plain.right; x += lanes) {{
{plain}  }}
  }}
  }}
}}
)";

tap plane_of(const tap& each) { return {each.field, {each.by[z_axis], 0, 0}}; }

std::string stage_text(emitter& file, const step& work, const stage& of, std::string_view name) {
  const std::vector<tap> planes = planes_read(of);
  std::string arguments, pointers;
  const auto declare = [](std::string& into, std::string_view type, std::string variable, std::string_view content) {
    const std::string line = fmt::format("  {} const {} = {};\n", type, variable, content);
    if (into.find(line) == std::string::npos) into += line;
    return variable;
  };
  const auto word = [&](dtype type, int number) {
    return declare(arguments, type_name(type), fmt::format("{}_{}", type_name(type), number),
                   fmt::format("ls::load<{}>(at.words + {})", type_name(type), number));
  };
  const auto row_of = [&](std::size_t plane, int field, int down) {
    const std::string type = fmt::format("{}*", type_name(work.fields[field].type));
    return declare(pointers, type, fmt::format("row{}_{}", plane, down + widest_radius),
                   fmt::format("({})at.planes[{}] + (y + {}) * pitch", type, plane, down));
  };

  const auto outside = [&](const ir::instruction& each, int, std::span<const std::string> in) {
    const auto k = static_cast<int>(each.immediate);
    const std::string_view type = type_name(each.type);
    if (each.code == prim::parameter) return std::string{"ls::load<vi32>(columns + x)"};
    if (each.code == prim::argument)
      return k < first_word_argument ? std::array{"plane", "row", "iteration"}[k] : word(each.type, work.word_of(k));
    if (each.code == prim::table)
      return fmt::format("steady<{}>({} + {} * i64({}))", type,
                         word(uint64, k == 0 ? work.table_word() : work.single_word(k - 1)),
                         k == 0 ? sizeof(ir::word) : itemsize(each.type), in[0]);
    const tap& from = of.taps[k];
    const std::size_t plane = std::ranges::find(planes, plane_of(from)) - planes.begin();
    return fmt::format("ls::load<v{}>({} + x + {})", type, row_of(plane, from.field, from.by[y_axis]), from.by[x_axis]);
  };
  const auto text_of = [&](const ir::program& code) {
    emitter::text body = file.write(code, 1, outside);
    for (std::size_t k = 0; k < of.results.size(); ++k)
      body.statements +=
          fmt::format("  ls::store({} + x, {});\n", row_of(planes.size() + k, of.results[k], 0), body.results[0][k]);
    return body.statements;
  };
  const std::string anywhere = text_of(of.anywhere), plain = text_of(of.plain);
  return fmt::format(stage_frame, fmt::arg("name", name), fmt::arg("arguments", arguments),
                     fmt::arg("pointers", pointers), fmt::arg("unroll", of.plain.cost() <= 24 ? 2 : 1),
                     fmt::arg("anywhere", anywhere), fmt::arg("plain", plain));
}

}  // namespace

std::vector<tap> planes_read(const stage& of) {
  std::vector<tap> planes;
  for (const tap& each : of.taps)
    if (std::ranges::find(planes, plane_of(each)) == planes.end()) planes.push_back(plane_of(each));
  return planes;
}

int lane_bytes_of(const step& work) {
  int bytes = ir::bytes_of(int32);
  for (const stage& each : work.stages) bytes = std::max(bytes, widest_lane(each.anywhere));
  return bytes;
}

std::string simd_source(const step& work, int lanes, math_mode mode) {
  emitter file{vector_dialect, mode, lane_bytes_of(work)};
  std::string functions, names;
  for (std::size_t k = 0; k < work.stages.size(); ++k) {
    const std::string name = fmt::format("stage{}", k);
    functions += stage_text(file, work, work.stages[k], name);
    names += fmt::format("(void*){}, ", name);
  }
  return fmt::format(
      "constexpr int lanes = {};\n{}{}{}\n"
      "extern \"C\" void* lockstep_run(int number) {{\n  void* const all[] = {{{}nullptr}};\n  return "
      "all[number];\n}}\n",
      lanes, file.preamble(), helpers, functions, names);
}

}  // namespace lockstep::compiler::stencil
