#include "inspect/ptx/report/summary.hpp"

#include <fmt/core.h>

#include "inspect/ptx/words.hpp"

namespace lockstep::inspect::ptx {
namespace {

std::string if_any(double number, std::string words) { return number > 0 ? std::move(words) : ""; }

std::vector<std::string> parameter_words(const explained_kernel& kernel) {
  std::vector<std::string> all;
  for (const explained_parameter& one : kernel.parameters) {
    const std::string size = counted(static_cast<double>(one.bytes), "byte");
    all.push_back(fmt::format("{}: {}", one.name, join({one.type, one.bytes > 8 ? size : "", one.use}, ", ")));
  }
  return all;
}

std::string register_words(const explained_kernel& kernel) {
  std::vector<std::string> all;
  for (const declared_registers& one : kernel.registers)
    all.push_back(fmt::format("{} {} ({})", one.count, one.prefix, one.type));
  return all.empty() ? "" : listed(all, 8) + ", all virtual";
}

std::vector<std::string> assembled_words(const resources& used) {
  const auto bytes = [](std::int64_t size, std::string_view of) {
    return size > 0 ? fmt::format("{} bytes of {}", size, of) : "";
  };
  std::vector all{join({fmt::format("for {}: {}", to_string(used.compiled_for), counted(used.registers, "register")),
                        used.spill_store_bytes > 0 ? bytes(used.spill_store_bytes, "spill stores") : "no spills",
                        bytes(used.spill_load_bytes, "spill loads"), bytes(used.stack_bytes, "stack"),
                        bytes(used.shared_bytes, "static shared memory")},
                       ", ")};
  if (used.block > 0) {
    all.push_back(fmt::format("occupancy {:.0f}%: {} of {} threads on an SM, limited by {}", 100 * used.occupancy,
                              counted(used.blocks_per_sm, "block"), used.block, used.limited_by));
  }
  return all;
}

std::vector<std::string> limit_words(const roofline& limit) {
  std::vector all{limit.summary};
  for (const std::string& caveat : limit.caveats) all.push_back("but " + caveat);
  if (limit.bound_by != bound::unknown) all.push_back("assuming " + join(limit.assumptions, "; "));
  return all;
}

std::vector<topic> without_blanks(std::vector<topic> topics) {
  for (topic& one : topics) std::erase(one.sentences, "");
  std::erase_if(topics, [](const topic& one) { return one.sentences.empty(); });
  return topics;
}

/// "1 load, 1 store, 1 fma; 8 bytes of global memory; 2 float32 and 5 integer operations; 17 instructions"
std::string words_of(const work& done) {
  const auto any = [](double number, std::string_view noun, const char* rest = "") {
    return if_any(number, counted(number, noun) + rest);
  };
  const std::string events = join({any(done.loads, "load"), any(done.stores, "store"), any(done.atomics, "atomic"),
                                   if_any(done.fmas, figure(done.fmas) + " fma"), any(done.barriers, "barrier")},
                                  ", ");
  const std::string bytes =
      join({any(done.bytes(), "byte", " of global memory"), any(done.shared_bytes, "byte", " of shared"),
            any(done.local_bytes, "byte", " of local")},
           ", ");
  std::vector<std::string> operations;
  for (const auto& [count, kind] : {std::pair{done.float16_operations, "float16"},
                                    {done.float32_operations, "float32"},
                                    {done.float64_operations, "float64"},
                                    {done.tensor_operations, "tensor"},
                                    {done.integer_operations, "integer"}}) {
    if (count > 0) operations.push_back(fmt::format("{} {}", figure(count), kind));
  }
  const double total = done.flops() + done.integer_operations;
  const std::string arithmetic = if_any(total, listed(operations) + (total == 1 ? " operation" : " operations"));
  return join({events, bytes, arithmetic, counted(done.instructions, "instruction")}, "; ");
}

}  // namespace

std::vector<topic> topics_of(const explained_module& unit) {
  const bool is_fragment = unit.ptx_version == version{};
  return without_blanks({{is_fragment ? "PTX" : ".version " + to_string(unit.ptx_version), {unit.version_words}},
                         {".target " + to_string(unit.compiled_for), {unit.target_words}},
                         {"note", unit.notes}});
}

std::vector<topic> topics_of(const explained_kernel& kernel) {
  std::vector<topic> all{{"parameters", parameter_words(kernel)},
                         {"declares", kernel.declarations},
                         {"registers", {register_words(kernel)}},
                         {"ptxas", kernel.assembled ? assembled_words(*kernel.assembled) : std::vector<std::string>{}},
                         {"per thread",
                          {words_of(kernel.per_thread) +
                           (kernel.has_open_loop ? "; and the loops whose iterations are not constant" : "")}}};
  for (const explained_loop& one : kernel.loops) {
    const std::string place = join({place_of(one.source), fmt::format("PTX line {}", one.line),
                                    if_any(one.parent, fmt::format("in loop {}", one.parent))},
                                   ", ");
    all.push_back({fmt::format("loop {}", one.number),
                   {fmt::format("{} ({})", one.summary, place), "per iteration: " + words_of(one.per_trip)}});
  }
  if (kernel.limit) all.push_back({"bound", limit_words(*kernel.limit)});
  return without_blanks(std::move(all));
}

std::string place_of(const source_line& source) {
  return source.line == 0 ? ""
                          : fmt::format("{}:{}", source.file.substr(source.file.find_last_of("/\\") + 1), source.line);
}

std::string place_of(const finding& found) {
  std::vector<std::string> lines;
  for (const int line : found.lines) lines.push_back(figure(line));
  return join({place_of(found.source), fmt::format("PTX line{} {}", lines.size() > 1 ? "s" : "", listed(lines, 4))},
              ", ");
}

topic topic_of(std::string label, const std::vector<change>& changes) {
  topic all{std::move(label), {}};
  for (const change& one : changes) {
    const std::string place = join({if_any(one.line_before, fmt::format("line {} before", one.line_before)),
                                    if_any(one.line_after, fmt::format("line {} after", one.line_after))},
                                   ", ");
    const std::string where = join({if_any(one.count - 1, fmt::format("{} times", one.count)), place}, ", first at ");
    all.sentences.push_back(where.empty() ? one.summary : fmt::format("{} ({})", one.summary, where));
  }
  return all;
}

std::string note_of(const explained_instruction& one) {
  return join({one.is_inline ? "inline PTX" : "", one.note}, ": ");
}

std::string too_many(const explanation& explained) {
  return fmt::format("{} kernels; choose with --kernel NAME, or take them all with --all",
                     explained.unexplained.size());
}

}  // namespace lockstep::inspect::ptx
