#include "inspect/ptx/explain/selection.hpp"

#include <lockstep/error.hpp>

#include <fmt/core.h>

#include <algorithm>
#include <set>
#include <utility>

#include "inspect/ptx/words.hpp"

namespace lockstep::inspect::ptx {
namespace {

enum class match : std::uint8_t { no, part, whole };

match match_of(const function& code, std::string_view signature, std::string_view wanted) {
  if (wanted.empty()) return match::whole;
  if (wanted == code.name || wanted == signature || wanted == qualified_name(signature) ||
      wanted == short_name(code.name))
    return match::whole;
  return has(signature, wanted) || has(code.name, wanted) ? match::part : match::no;
}

const code_module* best_ptx(const fatbin& holder, int capability) {
  const auto rank = [&](const code_module* code) {
    return std::pair{code->compiled_for.capability <= capability, code->compiled_for};
  };
  const code_module* best = nullptr;
  for (const code_module& code : holder.modules) {
    if (code.kind == code_kind::ptx && (best == nullptr || rank(&code) > rank(best))) best = &code;
  }
  return best;
}

/// A call through a pointer may reach any function, and so may another module.
void add_callees(chosen_module& chosen, bool wants_all) {
  std::set<const function*> seen{chosen.functions.begin(), chosen.functions.end()};
  for (std::size_t at = 0; at < chosen.functions.size(); ++at) {
    const function& caller = *chosen.functions[at];
    for (const instruction& one : caller.instructions) {
      const symbol* named = callee_of(caller, one);
      const function* callee = named != nullptr ? chosen.unit.find(named->name) : nullptr;
      if (callee != nullptr && seen.insert(callee).second) chosen.functions.push_back(callee);
      wants_all = wants_all || (named != nullptr && named->in == space::reg);
    }
  }
  for (const function& other : chosen.unit.functions) {
    if (wants_all && !other.is_kernel && !seen.contains(&other)) chosen.functions.push_back(&other);
  }
}

/// Keeps only the modules with the best matches so far, and none once those are too many: a library has gigabytes.
class chooser {
public:
  chooser(const code_file& file, const explain_options& options) : file_(file), options_(options) {}

  void look_into(const fatbin& holder, const code_module& code) {
    const bool is_text = file_.format() == file_format::ptx;
    const std::string name =
        is_text ? ""
                : fmt::format("{} at offset {}",
                              join({holder.member, code.source.empty() ? "PTX" : "PTX of " + code.source}, ": "),
                              code.offset);
    const auto text = std::make_shared<const std::string>(file_.contents(code));
    std::vector<module> units = parse(*text, is_text ? file_.name() : fmt::format("{} ({})", file_.name(), name));
    for (std::size_t at = 0; at < units.size(); ++at) {
      chosen_module chosen{
          text, std::move(units[at]), units.size() > 1 ? fmt::format("module {}", at + 1) : name, {}, {}};
      for (const code_module& other : holder.modules) {
        if (other.kind == code_kind::ptx && &other != &code) chosen.other_targets.push_back(other.compiled_for);
      }
      choose_from(chosen);
      const bool is_whole_file = is_text && units.size() == 1 && options_.kernel.empty();
      if (!chosen.functions.empty() || is_whole_file) found_.modules.push_back(std::move(chosen));
      if (found_.too_many.size() > options_.most_kernels) found_.modules.clear();
    }
  }

  selection finish() && {
    if (found_.too_many.empty() && !options_.kernel.empty()) {
      throw value_error{fmt::format("{} has no kernel named '{}'; it has {}", file_.name(), printable(options_.kernel),
                                    names_.empty() ? "none" : printable(listed(names_, 12)))};
    }
    if (found_.too_many.size() <= options_.most_kernels) found_.too_many.clear();
    for (chosen_module& chosen : found_.modules) add_callees(chosen, options_.kernel.empty());
    return std::move(found_);
  }

private:
  void choose_from(chosen_module& chosen) {
    const std::vector<function>& all = chosen.unit.functions;
    const bool has_kernels = std::ranges::any_of(all, &function::is_kernel);
    for (const function& code : all) {
      if (has_kernels && !code.is_kernel && options_.kernel.empty()) continue;
      const std::string signature = demangled(code.name);
      const match found = match_of(code, signature, options_.kernel);
      if (found == match::no && code.is_kernel) names_.insert(qualified_name(signature));
      if (found == match::no || (found == match::part && has_whole_match_)) continue;
      if (found == match::whole && !has_whole_match_) {
        has_whole_match_ = true;
        found_ = {};
        chosen.functions.clear();
      }
      chosen.functions.push_back(&code);
      found_.too_many.push_back(signature);
    }
  }

  const code_file& file_;
  const explain_options& options_;
  selection found_;
  bool has_whole_match_ = false;
  std::set<std::string> names_;
};

}  // namespace

selection select(const code_file& file, const explain_options& options) {
  if (options.block < 0 || options.block > 1024)
    throw value_error{fmt::format("a block has 1 to 1024 threads, not {}", options.block)};
  if (options.dynamic_shared < 0 || options.dynamic_shared > 1 << 30) {
    throw value_error{fmt::format("no block can have {} bytes of shared memory", options.dynamic_shared)};
  }
  const int capability = options.gpu.empty() ? 0 : parse_gpu(options.gpu);
  chooser kernels{file, options};
  bool has_ptx = false;
  for (const fatbin& holder : file.fatbins()) {
    const code_module* code = best_ptx(holder, capability);
    if (code != nullptr) kernels.look_into(holder, *code);
    has_ptx = has_ptx || code != nullptr;
  }
  if (file.fatbins().empty())
    throw value_error{fmt::format("{}: this {} holds no CUDA code", file.name(), to_string(file.format()))};
  if (!has_ptx) {
    throw value_error{
        fmt::format("{}: this {} holds no PTX, only code made from it, which `lockstep compat` lists; give the source, "
                    "or build with -gencode arch=compute_N,code=compute_N",
                    file.name(), to_string(file.format()))};
  }
  return std::move(kernels).finish();
}

}  // namespace lockstep::inspect::ptx
