// Puts an explanation together: the header, and each kernel's declarations, loops and other parts.
#include <fmt/core.h>

#include <algorithm>

#include "inspect/ptx/analysis/cost.hpp"
#include "inspect/ptx/explain/parts.hpp"
#include "inspect/ptx/explain/selection.hpp"
#include "inspect/ptx/words.hpp"

namespace lockstep::inspect::ptx {
namespace {

std::string version_words(const module& unit) {
  if (unit.is_fragment()) return "a fragment, without .version";
  const toolkit* release = find_toolkit(unit.ptx_version);
  if (release == nullptr) {
    const bool is_new = unit.ptx_version > toolkits().back().ptx;
    return is_new ? fmt::format("newer than CUDA {}, the last in Lockstep's tables; it needs a driver newer than {}",
                                to_string(toolkits().back().cuda), toolkits().back().driver)
                  : "of a toolkit that is not in Lockstep's tables";
  }
  std::vector<std::string> releases;
  for (const toolkit& one : toolkits()) {
    if (one.ptx == unit.ptx_version) releases.push_back(to_string(one.cuda));
  }
  std::string_view writer = has(unit.preamble, "NVIDIA") ? "written by" : "that of";
  if (has(unit.preamble, "NVPTX")) writer = "written by LLVM (as in clang or Triton) for";
  return fmt::format("{} CUDA {}; to compile it a driver must be {} or newer", writer, join(releases, " or "),
                     release->driver);
}

std::string target_words(target code) {
  if (code == target{}) return "";
  const architecture* known = find_architecture(code.capability);
  const std::string name = known != nullptr
                               ? fmt::format("{} ({})", known->name, known->examples)
                               : fmt::format("compute capability {}.{}", code.capability / 10, code.capability % 10);
  if (code.suffix == 'a') return fmt::format("for {} alone", name);
  return fmt::format("for {} and {}", name, code.suffix == 'f' ? "later GPUs of its family" : "every later GPU");
}

std::string use_of(const analysis& facts, int parameter) {
  bool reads = false, writes = false, is_atomic = false;
  for (const auto& [at, one] : facts.accesses) {
    if (one.base == none || facts.values[one.base].is != value::kind::parameter ||
        facts.values[one.base].symbol != parameter)
      continue;
    reads = reads || one.reads;
    writes = writes || one.writes;
    is_atomic = is_atomic || one.is_atomic();
  }
  const std::string pointer = facts.code.symbols[parameter].is_array ? "holds pointers" : "points";
  if (is_atomic) return pointer + " to memory that is updated atomically";
  if (reads || writes)
    return pointer + " to memory that is " + join({reads ? "read" : "", writes ? "written" : ""}, " and ");
  const auto names_it = [&](const operand& one) { return one.is == operand::kind::name && one.index == parameter; };
  return std::ranges::any_of(facts.code.operands, names_it) ? "" : "is not used";
}

/// PTX declares every integer and pointer as unsigned.
std::string type_words(const symbol& parameter, std::string_view use) {
  if (parameter.is_array) return "structure";
  if (parameter.is_pointer || use.starts_with("points")) return "pointer";
  return parameter.type->is_integer() ? fmt::format("{} bits", parameter.type->bits)
                                      : std::string{parameter.type->words};
}

std::vector<explained_parameter> parameters_of(const subject& kernel, std::string_view signature) {
  const function& code = kernel.facts.code;
  const std::vector types = parameter_types(signature);
  std::vector<explained_parameter> all;
  for (int at = 0; at < std::ssize(code.parameters); ++at) {
    const symbol& one = code.symbols[code.parameters[at]];
    const std::string use = use_of(kernel.facts, code.parameters[at]);
    const std::string type = types.size() == code.parameters.size() ? std::string{types[at]} : type_words(one, use);
    all.push_back({kernel.phrases.parameter_name(at), type, one.bytes, use});
  }
  return all;
}

std::vector<std::string> declarations_of(const function& code) {
  constexpr std::pair<std::string_view, std::string_view> directives[] = {
      {".maxntid", "at most {} threads in a block"},    {".reqntid", "exactly {} threads in a block"},
      {".minnctapersm", "room for {} blocks on an SM"}, {".maxnreg", "at most {} registers"},
      {".reqnctapercluster", "clusters of {} blocks"},  {".maxclusterrank", "at most {} blocks in a cluster"},
  };
  std::vector<std::string> all;
  for (const auto& [directive, words] : directives) {
    std::vector<std::string> numbers;
    for (const int number : code.tuned(directive)) numbers.push_back(figure(number));
    while (numbers.size() > 1 && numbers.back() == "1") numbers.pop_back();
    if (!numbers.empty()) all.push_back(fmt::format(fmt::runtime(words), join(numbers, " x ")));
  }
  for (const symbol& one : code.symbols) {
    if (one.is != symbol::kind::variable || one.in == space::param) continue;
    std::string size = one.in == space::shared ? "the dynamic part" : "an array";
    if (one.bytes > 0) size = counted(static_cast<double>(one.bytes), "byte");
    const std::string name = one.name.starts_with("__local_depot") ? "stack" : short_name(one.name);
    all.push_back(fmt::format("{}: {} of {} memory", name, size, to_string(one.in)));
  }
  return all;
}

std::string iterations_words(const subject& kernel, const loop_facts& loop) {
  if (loop.iterations) return counted(static_cast<double>(*loop.iterations), "iteration");
  if (loop.remainder_of != none) {
    return fmt::format("up to {} that loop {} leaves over",
                       counted(static_cast<double>(loop.most_iterations.value_or(0)), "iteration"),
                       kernel.phrases.number_of(loop.remainder_of));
  }
  std::string vague = loop.most_iterations
                          ? "at most " + counted(static_cast<double>(*loop.most_iterations), "iteration")
                          : "its iterations are known only at run time";
  if (loop.step.terms.empty() || (loop.most_iterations && loop.distance.as_constant())) return vague;
  const std::string distance = kernel.phrases.of_sum(loop.distance);
  const std::string count =
      loop.step.as_constant() == 1 ? distance : enclosed(distance) + " / " + enclosed(kernel.phrases.of_sum(loop.step));
  if (has(count, "%r") || has(count, "?") || (loop.most_iterations && has(count, "trip"))) return vague;
  return fmt::format("{}{} iterations{}", loop.leaves_early ? "at most " : "", count,
                     loop.is_exact ? "" : ", rounded up");
}

std::vector<explained_loop> loops_of(const subject& kernel, const cost_model& costs) {
  const flow_graph& flow = kernel.facts.flow;
  std::vector<explained_loop> all;
  for (int at = 0; at < std::ssize(flow.loops); ++at) {
    const loop_facts& known = kernel.facts.loops[at];
    const block& header = flow.blocks[flow.loops[at].header];
    const int closing =
        flow.blocks[flow.loops[at].exits.empty() ? flow.loops[at].latches.back() : flow.loops[at].exits.back()].end - 1;
    std::vector parts{iterations_words(kernel, known)};
    if (known.unrolled > 1) parts.push_back(fmt::format("unrolled {} times", known.unrolled));
    if (known.iterations && known.splits_iteration)
      parts[0] += known.tests_last ? ", the last in part" : " and part of another";
    if (known.unrolled > 1 && known.iterations && !known.splits_iteration)
      parts.back() +=
          fmt::format(", so {} of the source's", figure(static_cast<double>(*known.iterations) * known.unrolled));
    if (known.strides_over_grid) parts.emplace_back("it strides over the grid");
    if (!kernel.facts.is_usual(header.begin)) parts.emplace_back("on a rare path, and not counted");
    all.push_back({.number = at + 1,
                   .parent = flow.loops[at].parent + 1,
                   .line = kernel[header.begin].line,
                   .source = kernel.sources.line_of(kernel[closing].source),
                   .trips = known.iterations,
                   .unrolled = known.unrolled,
                   .summary = join(parts, "; "),
                   .per_trip = costs.of(at, 0).done});
  }
  return all;
}

/// The numbers that the loops of `own` have among those of `whole`, which is the same with its calls expanded.
std::vector<int> loop_numbers(const analysis& own, const analysis& whole) {
  const auto identity = [](const analysis& facts, const loop& one) {
    return facts.code.instructions[facts.flow.blocks[one.header].begin].text.data();
  };
  std::map<const char*, int> numbers;
  for (int number = 0; const loop& one : whole.flow.loops) numbers.try_emplace(identity(whole, one), ++number);
  std::vector<int> found;
  for (const loop& one : own.flow.loops)
    found.push_back(&own == &whole ? static_cast<int>(found.size()) + 1 : numbers[identity(own, one)]);
  return found;
}

explained_kernel explain_function(module& unit, const function& code, source_files& sources, const gpu_model* gpu,
                                  const resources* assembled) {
  const analysis own{unit, code};
  const std::optional<function> expanded = inline_calls(unit, code);
  const std::unique_ptr<analysis> with_callees = expanded ? std::make_unique<analysis>(unit, *expanded) : nullptr;
  const analysis& facts = expanded ? *with_callees : own;
  const value_printer own_phrases{own, sources, loop_numbers(own, facts)},
      phrases{facts, sources, loop_numbers(facts, facts)};
  const subject whole{facts, phrases, sources};
  const cost_model costs{facts, route::longest};

  explained_kernel kernel;
  kernel.mangled = code.name;
  kernel.signature = demangled(code.name);
  kernel.name = qualified_name(kernel.signature);
  kernel.kind = code.is_kernel ? "kernel" : "function";
  if (code.is_fragment) kernel.kind = "fragment";
  kernel.line = code.line;
  kernel.parameters = parameters_of(whole, kernel.signature);
  for (const register_family& one : code.registers)
    kernel.registers.push_back({std::string{one.prefix}, std::string{one.type->words}, one.count});
  kernel.declarations = declarations_of(code);
  kernel.groups = listing_of({own, own_phrases, sources});
  kernel.instructions = static_cast<int>(code.instructions.size());
  for (const instruction& one : code.instructions) kernel.unknown_instructions += one.form->code == op::unknown ? 1 : 0;
  kernel.loops = loops_of(whole, costs);
  kernel.per_thread = costs.of(none, 0).done;
  kernel.has_open_loop = costs.has_open_loop();
  if (gpu != nullptr && (code.is_kernel || code.is_fragment)) kernel.limit = roofline_of(facts, *gpu);
  if (assembled != nullptr) kernel.assembled = *assembled;
  kernel.findings = findings_of(whole, assembled);
  return kernel;
}

}  // namespace

explained_module explain_module(chosen_module& chosen, std::span<const function* const> functions,
                                const std::string& file, const explain_options& options) {
  module& unit = chosen.unit;
  explained_module found;
  found.name = chosen.name;
  found.ptx_version = unit.ptx_version;
  found.compiled_for = unit.compiled_for;
  found.debug = unit.debug;
  found.version_words = version_words(unit);
  found.target_words = target_words(unit.compiled_for);
  constexpr int usual_capability = 90;
  const int own = unit.compiled_for.capability;
  int capability = own != 0 ? own : usual_capability;
  if (!options.gpu.empty()) capability = parse_gpu(options.gpu);
  const gpu_model* named = options.gpu.empty() ? nullptr : find_gpu(options.gpu);
  const gpu_model* gpu = named != nullptr ? named : typical_gpu(capability);
  const assembly assembled =
      assemble(unit, functions, capability == own ? unit.compiled_for : target{capability}, options);

  if (unit.debug)
    found.notes.emplace_back("built with -G, without optimisation: its costs say little about a release build");
  if (unit.locations.empty() && !unit.is_fragment())
    found.notes.emplace_back("it names no source lines; build with -lineinfo to see them");
  if (gpu == nullptr)
    found.notes.push_back(
        fmt::format("no GPU of sm_{} is in Lockstep's tables; name one with --gpu for a roofline", capability));
  if (capability < own)
    found.notes.push_back(fmt::format("it cannot run on sm_{}, which is older than its target", capability));
  if (!assembled.failure.empty())
    found.notes.push_back(
        fmt::format("no registers or occupancy, since ptxas refuses it for sm_{}: {}", capability, assembled.failure));
  if (!chosen.other_targets.empty()) {
    std::vector<std::string> others;
    for (const target other : chosen.other_targets) others.push_back(to_string(other));
    found.notes.push_back(fmt::format("there is PTX for {} too; --gpu chooses", listed(others)));
  }

  source_files sources{unit, file};
  for (const function* code : functions) {
    const auto used = assembled.kernels.find(code->name);
    found.kernels.push_back(
        explain_function(unit, *code, sources, gpu, used == assembled.kernels.end() ? nullptr : &used->second));
  }
  return found;
}

}  // namespace lockstep::inspect::ptx

namespace lockstep::inspect {

std::string_view to_string(bound limit) {
  if (limit == bound::memory) return "memory";
  return limit == bound::arithmetic ? "arithmetic" : "unknown";
}

std::string_view to_string(finding::level severity) {
  if (severity == finding::level::warning) return "warning";
  return severity == finding::level::note ? "note" : "difference";
}

explanation explain(const code_file& file, const explain_options& options) {
  ptx::selection chosen = ptx::select(file, options);
  explanation found{file.name(), {}, std::move(chosen.too_many)};
  for (ptx::chosen_module& one : chosen.modules)
    found.modules.push_back(ptx::explain_module(one, one.functions, file.name(), options));
  return found;
}

}  // namespace lockstep::inspect
