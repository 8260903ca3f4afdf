// Each instruction in words.
#include <fmt/core.h>

#include <cctype>
#include <set>

#include "inspect/ptx/explain/parts.hpp"
#include "inspect/ptx/syntax/lexer.hpp"
#include "inspect/ptx/words.hpp"

namespace lockstep::inspect::ptx {
namespace {

struct description {
  std::string meaning, note;
};

std::string_view split_words(split how) {
  switch (how) {
    case split::never: return "the same for a whole block";
    case split::between_warps: return "the same for a whole warp";
    case split::at_edge: return "only the edge's warp diverges";
    case split::one_thread: return "it singles out one thread";
    case split::some_warps: return "some warps diverge";
    case split::every_warp: return "every warp diverges";
    case split::by_data: return "warps diverge where their data differ";
    case split::possibly: return "warps may diverge";
    default: return "";
  }
}

std::string pattern_words(const access& one, const value_printer& phrases) {
  if (one.bank_conflict > 1) return fmt::format("{}-way bank conflict", one.bank_conflict);
  if (one.lies == pattern::same) return "one address for the warp";
  if (one.lies == pattern::by_data) return "at addresses that depend on data";
  if (one.in == space::shared || one.lies == pattern::unknown) return "";
  if (one.lies == pattern::dense) return "coalesced";
  return one.stride.terms.empty() ? "not coalesced"
                                  : fmt::format("threads are {} bytes apart", phrases.of_sum(one.stride));
}

/// Describes one instruction.
class describer {
public:
  describer(const subject& kernel, int at, bool may_fuse)
      : facts_(kernel.facts),
        phrases_(kernel.phrases),
        at_(at),
        may_fuse_(may_fuse),
        one_(kernel[at]),
        form_(*one_.form) {
    if (const auto found = facts_.accesses.find(at); found != facts_.accesses.end()) access_ = &found->second;
  }

  [[nodiscard]] description describe() const {
    if (form_.code == op::unknown) return {"", "unknown instruction"};
    if (form_.code == op::bra) return branch();
    description said = unguarded();
    if (one_.guard != none) said.meaning = fmt::format("if ({}) {}", condition(true), said.meaning);
    return said;
  }

private:
  [[nodiscard]] std::string in(int at) const {
    return at < one_.count ? phrases_.of_operand(one_.first + at, form_.source_type) : "?";
  }
  [[nodiscard]] std::string raw(int at) const { return phrases_.of_target(one_.first + at); }
  [[nodiscard]] std::string assign(std::string_view result) const { return fmt::format("{} = {}", raw(0), result); }

  [[nodiscard]] std::string arguments(int from) const {
    std::vector<std::string> all;
    for (int at = from; at < one_.count; ++at) all.push_back(in(at));
    return join(all, ", ");
  }

  [[nodiscard]] std::string condition(bool truth) const {
    if (const int guard = facts_.values.guards[at_]; guard != none) return phrases_.of_condition(guard, truth);
    return fmt::format("{}{}", truth == one_.guard_negated ? "!" : "", facts_.code.symbols[one_.guard].name);
  }

  /// `lead`, and then what the suffixes ask for.
  [[nodiscard]] std::string note(std::string lead, std::string last = "") const {
    std::vector parts{std::move(lead)};
    for (const std::string_view suffix : form_.suffixes) parts.emplace_back(suffix_words(suffix));
    if (form_.saturates)
      parts.emplace_back(form_.type.is_float() ? "clamped to [0, 1]" : "clamped to the type's range");
    parts.push_back(std::move(last));
    return join(parts, ", ");
  }

  [[nodiscard]] std::string typed(std::string_view words) const {
    const bool is_plain = form_.type.words.empty() || form_.type.is == data_type::family::predicate ||
                          form_.type.is == data_type::family::bits;
    return is_plain ? std::string{words} : fmt::format("{} in {}", words, form_.type.words);
  }

  [[nodiscard]] description unguarded() const {
    switch (form_.code) {
      case op::mov: return copy();
      case op::cvt:
        return {assign(fmt::format("{}({})", form_.type.words, arguments(1))),
                note(fmt::format("convert from {}", form_.source_type.words))};
      case op::cvta:
        return {assign(in(1)), fmt::format("the same address, {} {} memory",
                                           form_.has("to") ? "as one in" : "made generic from", to_string(form_.in))};
      case op::setp: return compare();
      case op::ld:
      case op::st: return transfer();
      case op::atom:
      case op::red: return atomic();
      case op::copy_async:
        return {fmt::format("shared{} = {}", raw(0), place(1)),
                note(fmt::format("asynchronous copy of {} bytes that bypasses the registers", in(2)), pattern())};
      case op::copy_bulk: return bulk_copy();
      case op::matrix_load:
      case op::matrix_store:
      case op::mma: return tensor();
      case op::shfl: return shuffle();
      case op::barrier: return barrier();
      case op::call: return call();
      case op::brx: return {fmt::format("switch ({})", in(0)), join({"jump through a table", divergence()}, "; ")};
      case op::ret: return {"return", ""};
      case op::other:
      case op::exit:
      case op::trap: return other();
      default: return arithmetic();
    }
  }

  [[nodiscard]] std::string operation() const {
    const bool is_predicate = form_.type.is == data_type::family::predicate;
    std::string product = fmt::format(fmt::runtime(form_.high ? "mulhi({}, {})" : "{} * {}"), in(1), in(2));
    const auto plus = [](const std::string& a, const std::string& b) {
      return b.starts_with('-') ? a + " - " + b.substr(1) : a + " + " + b;
    };
    switch (form_.code) {
      case op::add: return plus(in(1), in(2));
      case op::mul: return product;
      case op::mad:
      case op::fma: return plus(product, in(3));
      case op::neg: return "-" + in(1);
      case op::bit_not: return (is_predicate ? "!" : "~") + in(1);
      case op::selp: return fmt::format("{} ? {} : {}", choice(), in(1), in(2));
      default: break;
    }
    const std::string_view sign = sign_of(form_.code, is_predicate);
    return sign.empty() ? fmt::format("{}({})", form_.row->name, arguments(1))
                        : fmt::format("{} {} {}", in(1), sign, in(2));
  }

  [[nodiscard]] std::string choice() const {
    const int chooser = facts_.values.read[one_.first + 3];
    return chooser == none ? raw(3) : phrases_.of_condition(chooser, true);
  }

  [[nodiscard]] description arithmetic() const {
    const int result = facts_.values.written[one_.first];
    if (const auto index = facts_.sums.grid_indices.find(result); index != facts_.sums.grid_indices.end()) {
      const char axis = static_cast<char>('x' + index->second.axis);
      std::string block = fmt::format("blockDim.{}", axis);
      for (const term& one : index->second.definition.terms)
        block = one.factor > 1 ? fmt::format("{}", one.factor) : block;
      return {assign(fmt::format("blockIdx.{0} * {1} + threadIdx.{0}", axis, block)),
              fmt::format("the thread's index in the grid, called {} here", phrases_.of_value(result))};
    }
    const std::string formula = result == none ? "" : phrases_.formula_of(result);
    std::string remark = may_fuse_ ? "which ptxas may fuse" : "";
    if (form_.high) remark = "the high half of the product";
    if (form_.wide) remark = "to twice the width";
    return {assign(formula.empty() ? operation() : formula),
            note(typed(form_.code == op::fma ? "fused multiply-add" : form_.row->words), remark)};
  }

  [[nodiscard]] description copy() const {
    const std::span operands = facts_.code.operands_of(one_);
    const symbol* named = facts_.code.symbol_of(operands[1]);
    std::string remark = operands[1].parts > 0 ? "pack" : "";
    if (operands[0].parts > 0) remark = "unpack";
    if (named != nullptr && named->is == symbol::kind::special) remark = find_special(named->name)->words;
    if (named != nullptr && named->is == symbol::kind::variable)
      remark = fmt::format("its address in {} memory", to_string(named->in));
    return {assign(in(1)), remark};
  }

  [[nodiscard]] description compare() const {
    std::string test = value_printer::comparison(form_, in(1), in(2), true);
    std::string_view combination = form_.has("or") ? "||" : "!=";
    if (form_.has("and")) combination = "&&";
    if (one_.count > 3) test = fmt::format("({}) {} {}", test, combination, in(3));
    return {assign(test), note(typed("compare"),
                               facts_.code.operands[one_.first].parts > 0 ? "and the second gets the opposite" : "")};
  }

  [[nodiscard]] std::string place(int operand) const {
    return access_ != nullptr ? phrases_.of_place(*access_) : std::string{to_string(form_.in)} + raw(operand);
  }
  [[nodiscard]] std::string pattern() const { return access_ != nullptr ? pattern_words(*access_, phrases_) : ""; }
  [[nodiscard]] std::string memory() const {
    const space in = access_ != nullptr ? access_->in : form_.in;
    return in == space::generic ? "a generic address" : fmt::format("{} memory", to_string(in));
  }

  [[nodiscard]] description parameter() const {
    if (form_.code == op::st) return {fmt::format("{} = {}", raw(0), in(1)), "pass a value to or from a call"};
    std::vector<std::string> parts;
    int position = none;
    for (const int leaf : leaves_of(facts_.code, one_.first)) {
      const int id = facts_.values.written[leaf];
      if (id == none || facts_.values[id].is != value::kind::parameter)
        return {assign(raw(1)), "read a parameter, or the result of a call"};
      parts.push_back(phrases_.of_value(id));
      position = facts_.code.symbols[facts_.values[id].symbol].position;
    }
    return {assign(parts.size() == 1 ? parts[0] : "{" + join(parts, ", ") + "}"),
            position == none ? "a parameter" : fmt::format("parameter {}", position)};
  }

  [[nodiscard]] description transfer() const {
    if (form_.in == space::param) return parameter();
    const std::string size = counted(form_.type.bytes() * form_.vector, "byte");
    if (form_.code == op::ld)
      return {assign(place(1)), note(fmt::format("load {} from {}", size, memory()), pattern())};
    return {fmt::format("{} = {}", place(0), in(1)), note(fmt::format("store {} to {}", size, memory()), pattern())};
  }

  [[nodiscard]] description atomic() const {
    std::string name = "atomic";
    for (const std::string_view suffix : form_.suffixes) {
      if (!has(" add min max inc dec and or xor exch cas ", fmt::format(" {} ", suffix))) continue;
      name += suffix == "cas" ? "CAS" : static_cast<char>(std::toupper(suffix[0])) + std::string{suffix.substr(1)};
    }
    const int address = form_.code == op::atom ? 1 : 0;
    const std::string update = fmt::format("{}(&{}, {})", name, place(address), arguments(address + 1));
    return {form_.code == op::atom ? assign(update) : update,
            note(fmt::format("{} in {}", join({"atomic", std::string{form_.type.words}}, " "), memory()), pattern())};
  }

  [[nodiscard]] description bulk_copy() const {
    const bool is_tile = has(form_.text, ".tensor");
    return {fmt::format("{}{} = {}{}", to_string(form_.in), raw(0), to_string(form_.from), raw(1)),
            note(std::string{form_.row->words}, is_tile ? "" : fmt::format("{} bytes", in(2)))};
  }

  [[nodiscard]] description tensor() const {
    const std::string words{form_.row->words};
    if (form_.code == op::matrix_load) return {assign("tile at " + place(1)), note(words)};
    if (form_.code == op::matrix_store) return {fmt::format("tile at {} = {}", place(0), in(1)), note(words)};
    const matrix_shape shape = shape_of(form_);
    const std::string size = shape.k == 0 ? ""
                                          : fmt::format(": {}x{} by {}x{} of {}, summed in {}", shape.m, shape.k,
                                                        shape.k, shape.n, shape.factors.words, form_.type.words);
    const bool adds_in_place = form_.text.starts_with("wgmma") || form_.text.starts_with("tcgen05");
    return {adds_in_place ? fmt::format("{} += {} x {}", raw(0), raw(1), in(2))
                          : assign(fmt::format("{} x {} + {}", raw(1), in(2), in(3))),
            note(words + size)};
  }

  [[nodiscard]] description shuffle() const {
    std::string_view way = form_.has("bfly") ? "_xor" : "";
    if (form_.has("up")) way = "_up";
    if (form_.has("down")) way = "_down";
    return {assign(fmt::format("__shfl{}_sync({}, {})", way, in(1), in(2))), std::string{form_.row->words}};
  }

  [[nodiscard]] description barrier() const {
    if (form_.row->writes != outcome::nothing) return other();
    if (form_.has("arrive")) return {fmt::format("arrive at barrier {}", in(0)), "and go on without waiting"};
    if (one_.count > 1) return {fmt::format("wait at barrier {}", in(0)), fmt::format("for {} threads", in(1))};
    return {in(0) == "0" ? "__syncthreads()" : fmt::format("wait at barrier {}", in(0)),
            "wait for all threads of the block"};
  }

  [[nodiscard]] description call() const {
    const call_site site = call_of(facts_.code, one_);
    const auto names = [&](std::span<const operand> list) {
      std::vector<std::string> all;
      for (const operand& part : list)
        all.push_back(phrases_.of_target(static_cast<int>(&part - facts_.code.operands.data())));
      return join(all, ", ");
    };
    const bool is_indirect = site.callee == nullptr || site.callee->in == space::reg;
    const std::string name = site.callee == nullptr ? "?" : short_name(site.callee->name);
    std::string remark = "call";
    if (name == "vprintf") remark = "printf";
    if (name == "__assertfail") remark = "a failed assert";
    if (is_indirect) remark = "call through a pointer";
    return {join({names(site.results), fmt::format("{}({})", name, names(site.arguments))}, " = "), remark};
  }

  [[nodiscard]] description other() const {
    if (!writes_first(facts_.code, one_)) return {std::string{form_.row->words}, note(arguments(0))};
    std::string_view name = form_.row->name;
    if (name == "ex2") name = "exp2";
    if (name == "lg2") name = "log2";
    return {assign(name == "rcp" ? "1 / " + in(1) : fmt::format("{}({})", name, arguments(1))),
            note(typed(form_.row->words))};
  }

  [[nodiscard]] std::string divergence() const {
    const auto found = facts_.splits.find(at_);
    return found == facts_.splits.end() ? "" : std::string{split_words(found->second)};
  }

  [[nodiscard]] description branch() const {
    const flow_graph& flow = facts_.flow;
    const int from = flow.block_of[at_];
    const block& here = flow.blocks[from];
    const std::string label = raw(0);
    const int goal = here.successors[0];
    const bool repeats = here.rank != none && flow.is_header(goal) && flow.dominates(goal, from);
    const std::string again =
        repeats ? fmt::format("repeat loop {}", phrases_.number_of(flow.blocks[goal].loop)) : "goto " + label;
    if (one_.guard == none) return {again, ""};
    if (repeats) return {fmt::format("{} while ({})", again, condition(true)), divergence()};
    if (!flow.in_loop(here.loop, goal)) {
      return {fmt::format("if ({}) leave loop {}", condition(true), phrases_.number_of(here.loop)), divergence()};
    }
    const block& next = flow.blocks[here.successors.back()];
    const bool skips_work =
        goal > from + 1 && !(next.end - next.begin == 1 && facts_.code.instructions[next.begin].form->code == op::bra);
    if (!skips_work) return {fmt::format("if ({}) {}", condition(true), again), divergence()};
    return {fmt::format("if ({})", condition(false)), join({"else to " + label, divergence()}, "; ")};
  }

  const analysis& facts_;
  const value_printer& phrases_;
  int at_;
  bool may_fuse_;
  const instruction& one_;
  const mnemonic& form_;
  const access* access_ = nullptr;
};

/// For each block, the loops and ifs around it.
std::vector<int> depths_of(const flow_graph& flow) {
  std::vector<int> ifs(flow.blocks.size()), depths(flow.blocks.size());
  for (const int b : flow.order) {
    const block& one = flow.blocks[b];
    if (one.dominator == none) continue;
    const block& above = flow.blocks[one.dominator];
    const bool is_side = above.successors.size() > 1 && above.post_dominator != b &&
                         flow.in_loop(above.loop, above.successors[0]) &&
                         flow.in_loop(above.loop, above.successors.back());
    depths[b] = ifs[b] = ifs[one.dominator] + (is_side ? 1 : 0);
    for (int loop = one.loop; loop != none; loop = flow.loops[loop].parent) ++depths[b];
  }
  return depths;
}

}  // namespace

std::vector<instruction_group> listing_of(const subject& kernel) {
  const function& code = kernel.facts.code;
  const flow_graph& flow = kernel.facts.flow;
  const std::vector<int> depths = depths_of(flow);
  std::vector<std::vector<std::string>> labels(kernel.size() + 1);
  for (const symbol& one : code.symbols) {
    const bool is_goal = one.is == symbol::kind::label && one.position != none &&
                         flow.blocks[flow.block_of[one.position]].begin == one.position;
    if (is_goal && !has(one.name, "tmp") && !has(one.name, "func_begin")) labels[one.position].emplace_back(one.name);
  }

  std::set<int> fusable;
  for (const instruction& one : code.instructions) fusable.insert(fusable_product(kernel.facts, one));

  std::vector<instruction_group> groups;
  std::set<std::string> inlined;
  int source = none;
  for (int at = 0; at < kernel.size(); ++at) {
    const instruction& one = kernel[at];
    // nvcc gives the conversion of a pointer the line of some earlier statement.
    if (at == 0 || (one.source != source && one.form->code != op::cvta)) {
      source = one.source;
      source_line line = kernel.sources.line_of(source);
      if (groups.empty() || (line.line != 0 && line != groups.back().source)) {
        groups.push_back({std::move(line), "", {}});
        inlined.clear();
      }
      const std::string routine = kernel.sources.library_call_at(source);
      if (!routine.empty() && inlined.insert(routine).second) groups.back().note = "inlines " + listed(inlined);
    }
    const int b = flow.block_of[at];
    description said = describer{kernel, at, fusable.contains(at)}.describe();
    if (flow.blocks[b].rank == none) said.note = join({said.note, "never reached"}, "; ");
    groups.back().instructions.push_back({
        .line = one.line,
        .labels = std::move(labels[at]),
        .text = tidy(one.text),
        .meaning = std::move(said.meaning),
        .note = std::move(said.note),
        .category = to_string(one.form->row->kind),
        .depth = depths[b],
        .begins_loop =
            flow.is_header(b) && flow.blocks[b].begin == at ? kernel.phrases.number_of(flow.blocks[b].loop) : 0,
        .is_inline = one.is_inline,
    });
  }
  return groups;
}

}  // namespace lockstep::inspect::ptx
