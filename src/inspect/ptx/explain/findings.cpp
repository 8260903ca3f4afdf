// What may be slow or wrong in a kernel, and what may give other bits than a CPU.
#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "inspect/ptx/explain/parts.hpp"
#include "inspect/ptx/report/summary.hpp"
#include "inspect/ptx/words.hpp"

namespace lockstep::inspect::ptx {
namespace {

using enum finding::level;

/// In instructions. Over fewer, ptxas predicates and does not branch.
constexpr int least_divergent_work = 8;

bool is_float64(const data_type& type) { return type.is_float() && type.bits == 64; }
bool is_float32(const data_type& type) { return type.is_float() && type.bits == 32; }

class finding_list {
public:
  explicit finding_list(const subject& kernel) : kernel_(kernel), facts_(kernel.facts), values_(facts_.values) {
    for (auto b = facts_.flow.order.rbegin(); b != facts_.flow.order.rend(); ++b) {
      const block& one = facts_.flow.blocks[*b];
      if (one.begin == one.end || !facts_.is_usual(one.begin)) continue;
      const int size = one.end - one.begin + std::min(decided_[*b], least_divergent_work);
      for (const int branch : one.decided_by) decided_[branch] += size;
    }
  }

  std::vector<finding> examine(const resources* assembled) && {
    if (kernel_.size() == 0 || facts_.code.name.starts_with("__internal_")) return {};  // NVIDIA's math library
    find_float64();
    find_local_memory();
    if (assembled != nullptr) judge(*assembled);
    for (const auto& [at, one] : facts_.accesses) {
      if (facts_.is_usual(at) && !is_for_one_thread(at)) judge(one);
    }
    for (const auto& [at, how] : facts_.splits) {
      if (facts_.is_usual(at)) judge_branch(at, how);
    }
    const std::vector<int> dividers = find_dividers();
    for (const int at : where([](const instruction& one) { return one.form->code == op::barrier; })) {
      judge_barrier(at, dividers);
    }
    find_differences();
    find_unknown();
    for (finding& one : found_) {
      const std::set lines(one.lines.begin(), one.lines.end());
      one.lines.assign(lines.begin(), lines.end());
    }
    constexpr std::array order{warning, note, difference};
    std::ranges::stable_sort(found_, {}, [&](const finding& one) { return std::ranges::find(order, one.severity); });
    return std::move(found_);
  }

private:
  template <class Test>
  [[nodiscard]] std::vector<int> where(Test test) const {
    std::vector<int> places;
    for (int at = 0; at < kernel_.size(); ++at) {
      if (facts_.is_usual(at) && test(kernel_[at])) places.push_back(at);
    }
    return places;
  }

  /// Findings of one kind at one line of source are one, as are the copies in an unrolled loop.
  void add(std::string_view kind, finding::level severity, const std::vector<int>& places, std::string message,
           std::string remedy) {
    if (places.empty()) return;
    source_line source;
    std::set<std::pair<std::string, int>> seen;
    std::vector<std::string> others;
    for (const int at : places) {
      source_line line = kernel_.sources.line_of(kernel_[at].source);
      if (line.line == 0 || !seen.emplace(line.file, line.line).second) continue;
      if (source.line == 0) {
        source = std::move(line);
      } else {
        others.push_back(place_of(line));
      }
    }
    if (!others.empty()) message += fmt::format(" (also at {})", listed(others));
    const auto [known, is_new] =
        seen_.try_emplace({kind, severity, source.file, source.line, source.line == 0 ? remedy : ""}, found_.size());
    if (is_new) found_.push_back({kind, severity, {}, source, std::move(message), std::move(remedy)});
    for (const int at : places) found_[known->second].lines.push_back(kernel_[at].line);
  }

  [[nodiscard]] std::string names_of(const std::vector<int>& places) const {
    std::set<std::string> names;
    for (const int at : places) names.emplace(kernel_[at].form->text);
    return listed(names, 4);
  }

  [[nodiscard]] std::vector<int> inputs_of(const instruction& one) const {
    std::vector<int> inputs;
    for (int index = one.first; index < one.first + one.count; ++index) {
      for (const int leaf : leaves_of(facts_.code, index)) {
        if (values_.read[leaf] != none) inputs.push_back(values_.read[leaf]);
      }
    }
    return inputs;
  }

  /// Whether the kernel's arrays hold float64, so that it means to compute in it.
  [[nodiscard]] bool has_float64_data() const {
    const auto is_array = [&](int at) {
      const auto found = facts_.accesses.find(at);
      return found != facts_.accesses.end() && !found->second.is_table && found->second.in != space::local;
    };
    for (int at = 0; at < kernel_.size(); ++at) {
      const mnemonic& form = *kernel_[at].form;
      if (is_array(at) && is_float64(form.type)) return true;
      // From sm_100 on, loads and stores name no type.
      for (const int id : is_array(at) || is_float64(form.source_type) ? inputs_of(kernel_[at]) : std::vector<int>{}) {
        const value& input = values_[id];
        if (input.is == value::kind::result && (is_array(at) ? is_float64(input.form->type) : is_array(input.at)))
          return true;
      }
    }
    return false;
  }

  void find_float64() {
    const std::vector wide = where([](const instruction& one) {
      return is_float64(one.form->type) && (one.form->row->kind == category::arithmetic || one.form->code == op::setp);
    });
    const std::vector conversions = where([](const instruction& one) {
      const mnemonic& form = *one.form;
      return form.code == op::cvt && ((is_float64(form.type) && is_float32(form.source_type)) ||
                                      (is_float32(form.type) && is_float64(form.source_type)));
    });
    if (wide.empty() || conversions.empty() || has_float64_data()) return;
    std::vector<std::string> causes;
    for (const int id : wide.size() < 16 ? inputs_of(kernel_[wide[0]]) : std::vector<int>{}) {
      if (values_[id].is == value::kind::parameter || values_[id].is == value::kind::constant)
        causes.push_back(kernel_.phrases.of_value(id, kernel_[wide[0]].form->type));
    }
    std::string remedy = "write literals with an f, as in 0.5f, make parameters float, and call sinf for sin";
    if (!causes.empty())
      remedy =
          fmt::format("see why {} {}; {}", listed(causes), causes.size() == 1 ? "is a double" : "are doubles", remedy);
    add("float64-in-float32", warning, wide,
        fmt::format("a kernel on float32 data has {} in float64, which takes 2 to 64 times as long, by the GPU",
                    counted(std::ssize(wide), "instruction")),
        "unless that precision is meant, " + remedy);
  }

  /// Stores alone are the arguments of a printf.
  void find_local_memory() {
    std::vector<int> places;
    bool is_read = false, is_indexed = false;
    for (const auto& [at, one] : facts_.accesses) {
      if (one.in != space::local || !facts_.is_usual(at)) continue;
      places.push_back(at);
      is_read = is_read || one.reads;
      is_indexed = is_indexed || facts_.sums.of[one.address].variable_part().terms.size() > 1;
    }
    if (!is_read) return;
    std::string remedy = is_indexed ? "an array stays in registers only if each index is a constant: unroll the loops "
                                      "over it, or put it in shared memory"
                                    : "inline the function that takes its address, or pass it by value";
    if (facts_.unit.debug) remedy = "build without -G, which keeps variables there";
    add("local-memory", warning, places,
        fmt::format("a variable lives in local memory, which is as slow as global memory once it leaves the cache ({})",
                    counted(std::ssize(places), "access")),
        remedy);
  }

  void judge(const resources& used) {
    if (used.spill_store_bytes > 0) {
      add("register-spill", warning, {0},
          fmt::format("with {} registers, ptxas spills to local memory: {} bytes of stores and {} of loads",
                      used.registers, used.spill_store_bytes, used.spill_load_bytes),
          "keep fewer values alive, as by unrolling less, or relax __launch_bounds__ or -maxrregcount");
    }
    if (used.block > 0 && used.blocks_per_sm == 0) {
      add("cannot-launch", warning, {0},
          fmt::format("a block of {} threads cannot be launched; the limit is its {}", used.block, used.limited_by),
          "launch smaller blocks, or ask for less shared memory; __launch_bounds__ makes ptxas fit the registers to a "
          "block");
    }
  }

  [[nodiscard]] split split_of(int block) const {
    const auto found = facts_.splits.find(facts_.flow.blocks[block].end - 1);
    return found == facts_.splits.end() ? split::unknown : found->second;
  }

  /// Under the like of `if (threadIdx.x == 0)`.
  [[nodiscard]] bool is_for_one_thread(int at) const {
    const auto is_equality = [&](const std::pair<int, bool>& test) {
      const value& one = values_[test.first];
      return one.code == op::setp && one.form->compares == (test.second ? relation::eq : relation::ne) &&
             (facts_.depends[test.first] & (on::lane | on::memory | on::unknown)) == on::lane;
    };
    const flow_graph& flow = facts_.flow;
    if (values_.guards[at] != none &&
        std::ranges::any_of(tests_in(values_, values_.guards[at], true, false), is_equality))
      return true;
    int steps = 0;
    for (int b = flow.block_of[at]; flow.blocks[b].dominator != none && ++steps < 64; b = flow.blocks[b].dominator) {
      const int above = flow.blocks[b].dominator;
      if (flow.blocks[b].predecessors.size() != 1 || split_of(above) != split::one_thread) continue;
      if (std::ranges::any_of(
              tests_in(values_, facts_.condition_of(above), flow.blocks[above].successors[0] == b, false), is_equality))
        return true;
    }
    return false;
  }

  /// A view of an array carries a stride for each axis, of which one is mostly 1.
  [[nodiscard]] bool is_stride_of_view(const polynomial& stride) const {
    if (stride.terms.size() != 1 || stride.terms[0].degree() != 1 || stride.terms[0].atoms[0] >= values_.size())
      return false;
    const value& factor = values_[stride.terms[0].atoms[0]];
    return factor.is == value::kind::parameter && facts_.code.symbols[factor.symbol].is_array;
  }

  void judge(const access& one) {
    const auto what = [&] {
      const std::string place = kernel_.phrases.of_place(one);
      if (one.is_atomic()) return "the atomic on " + place;
      return (one.writes ? "the store to " : "the load of ") + place;
    };
    if (one.in == space::shared && one.bank_conflict > 1) {
      add("bank-conflict", one.bank_conflict > 2 ? warning : note, {one.at},
          fmt::format("{} has a {}-way bank conflict: that many threads of a warp use one bank of shared memory",
                      what(), one.bank_conflict),
          "pad each row by one element, as in tile[32][33], or let neighbouring threads take neighbouring elements");
    }
    if (!one.may_be_global() || one.is_table || one.fills_gaps) return;
    const std::string remedy =
        "let threadIdx.x run along the last axis, keep an array for each field, or go through a tile in shared memory";
    const std::string apart = one.stride.terms.empty() ? "far" : kernel_.phrases.of_sum(one.stride) + " bytes";
    if (one.lies == pattern::strided_at_run_time) {
      const bool may_be_dense = is_stride_of_view(one.stride);
      add("strided-access", may_be_dense ? note : warning, {one.at},
          fmt::format("in {}, neighbouring threads are {} apart, so {}each may need a 32-byte sector of its own",
                      what(), apart, may_be_dense ? "unless that is one element, " : ""),
          remedy);
    } else if ((one.lies == pattern::strided || one.lies == pattern::uneven) && one.sectors >= 2 * one.least_sectors) {
      add("strided-access", one.sectors >= 4 * one.least_sectors ? warning : note, {one.at},
          fmt::format(
              "in {}, {}: a warp touches {} sectors of 32 bytes where {} would do", what(),
              one.lies == pattern::strided ? "neighbouring threads are " + apart + " apart" : "the threads leave gaps",
              one.sectors, one.least_sectors),
          remedy);
    } else if (one.lies == pattern::by_data) {
      add("scattered-access", note, {one.at},
          fmt::format("the address of {} comes from data, and is coalesced only if that is in order", what()),
          "sort or bin the data so that neighbouring threads use neighbouring addresses");
    }
  }

  /// Such as `threadIdx.x % stride == 0`, with a stride that a loop changes.
  [[nodiscard]] bool is_periodic(const value& test) const {
    if (test.code != op::setp || values_.integer(test.inputs[1]) != 0) return false;
    const value& residue = values_[test.inputs[0]];
    return (residue.code == op::rem || residue.code == op::bit_and) && std::ranges::any_of(residue.inputs, [&](int id) {
             return values_[id].loop != none && (facts_.depends[id] & (on::thread | on::memory | on::unknown)) == 0;
           });
  }

  /// The math library tests its arguments for infinity and NaN, which they seldom are.
  [[nodiscard]] bool asks_if_finite(const value& test) const {
    if (test.code != op::setp || !test.form->type.is_float()) return false;
    return test.form->compares == relation::both_numbers || test.form->compares == relation::either_nan ||
           kernel_.phrases.of_value(test.inputs[1], test.form->type) == "inf";
  }

  void judge_branch(int at, split how) {
    const flow_graph& flow = facts_.flow;
    const int b = flow.block_of[at];
    const std::vector<int>& next = flow.blocks[b].successors;
    const int condition = facts_.condition_of(b);
    const value& first_test = values_[tests_in(values_, condition, true, /*either=*/true)[0].first];
    const auto stays = [&](int side) { return flow.in_loop(flow.blocks[b].loop, side); };
    const bool ends_loop = !std::ranges::all_of(next, stays);
    // A loop without a counter runs until what each thread computes is done.
    if (how == split::possibly && ends_loop && facts_.loops[flow.blocks[b].loop].step.terms.empty())
      how = split::by_data;
    const bool is_found = how == split::every_warp || (how == split::by_data && !asks_if_finite(first_test)) ||
                          (how == split::possibly && is_periodic(first_test));
    if (!is_found || std::ranges::any_of(next, [&](int side) { return facts_.is_rare[side] != 0; })) return;
    if (how == split::by_data && !ends_loop && decided_[b] < least_divergent_work) return;
    const std::string test = kernel_[at].form->code == op::brx
                                 ? kernel_.phrases.of_value(condition)
                                 : kernel_.phrases.of_condition(condition, ends_loop && stays(next[0]));
    std::string_view when = how == split::every_warp ? "in every warp" : "between neighbouring threads";
    if (how == split::by_data) when = "within a warp wherever the data do";
    const bool has_two_sides = std::ranges::count(next, flow.blocks[b].post_dominator) == 0;
    std::string_view effect =
        has_two_sides ? "the warp runs both sides in turn" : "some threads idle while the others work";
    if (ends_loop) effect = "the warp loops until its last thread is done";
    add("divergent-branch", how == split::every_warp && (has_two_sides || ends_loop) ? warning : note, {at},
        fmt::format("the condition {} differs {}, so {}", test, when, effect),
        how != split::by_data
            ? "let neighbouring threads take one way: test threadIdx.x < n or threadIdx.x / 32, not a remainder"
            : "if much work depends on it, group like items so that a warp takes one way");
  }

  /// A barrier with a count of threads is meant for part of the block.
  void judge_barrier(int at, const std::vector<int>& dividers) {
    const instruction& one = kernel_[at];
    if (one.form->has("arrive") || one.count > (one.form->row->writes == outcome::nothing ? 1 : 3)) return;
    const auto report = [&](int condition, int line) {
      add("divergent-barrier", warning, {at},
          fmt::format("not every thread of a block may reach this barrier, since that depends on {} (PTX line {}); the "
                      "kernel may hang or read stale data",
                      kernel_.phrases.of_condition(condition, false), line),
          "move __syncthreads() out of the condition, and guard only the loads and stores");
    };
    if (const int guard = values_.guards[at]; guard != none && (facts_.depends[guard] & on::thread) != 0)
      return report(guard, one.line);
    if (const int branch = dividers[facts_.flow.block_of[at]]; branch != none) {
      report(facts_.condition_of(branch), kernel_[facts_.flow.blocks[branch].end - 1].line);
    }
  }

  /// For each block, the nearest on whose branch it depends and that divides the threads of a block, or `none`.
  [[nodiscard]] std::vector<int> find_dividers() const {
    const flow_graph& flow = facts_.flow;
    std::vector<std::vector<int>> decides(flow.blocks.size());
    std::vector<int> dividers(flow.blocks.size(), none), reached;
    for (const int b : flow.order) {
      for (const int branch : flow.blocks[b].decided_by) {
        decides[branch].push_back(b);
        if (split_of(branch) != split::unknown && split_of(branch) != split::never) dividers[b] = branch;
      }
      if (dividers[b] != none) reached.push_back(b);
    }
    for (std::size_t at = 0; at < reached.size(); ++at) {
      for (const int b : decides[reached[at]]) {
        if (dividers[b] != none) continue;
        dividers[b] = dividers[reached[at]];
        reached.push_back(b);
      }
    }
    return dividers;
  }

  void find_differences() {
    const std::vector fused = where([](const instruction& one) { return one.form->code == op::fma; });
    add("fma", difference, fused,
        fmt::format("{}: each rounds once, where a CPU that multiplies and then adds rounds twice",
                    counted(std::ssize(fused), "fused multiply-add")),
        "for the same bits, build with --fmad=false here and -ffp-contract=off there, or call fma() on both sides");

    const std::vector fusable = where([&](const instruction& one) { return fusable_product(facts_, one) != none; });
    add("may-fuse", difference, fusable,
        fmt::format("ptxas may still fuse a multiply with {}, since neither names a rounding",
                    counted(std::ssize(fusable), "add")),
        "build with --fmad=false, or write __fmul_rn and __fadd_rn, which give mul.rn and add.rn");

    const std::vector rough = where([](const instruction& one) {
      return one.form->has("approx") || (one.form->code == op::div && one.form->has("full"));
    });
    add("approximate", difference, rough, fmt::format("no CPU gives the bits of {}", names_of(rough)),
        "build without --use_fast_math and avoid the like of __expf; expf, powf and their kin use these too, so take "
        "one implementation for both sides");

    const std::vector flushing =
        where([](const instruction& one) { return one.form->has("ftz") && !one.form->has("approx"); });
    add("flush-to-zero", difference, flushing,
        fmt::format("subnormal numbers become zero in {}; a CPU keeps them", names_of(flushing)),
        "build without --use_fast_math and --ftz=true");

    const std::vector sums = where([](const instruction& one) {
      return one.form->row->kind == category::atomic && one.form->type.is_float() && one.form->has("add");
    });
    add("float-atomic", difference, sums,
        "atomic additions of floats come in no fixed order, so the sum can change from run to run",
        "add in a fixed order, such as a tree within each block and then over the blocks, or add integers");

    const std::vector products =
        where([](const instruction& one) { return one.form->code == op::mma && !one.form->type.is_integer(); });
    add("tensor-core", difference, products,
        "tensor cores add products in an order and with a rounding that differ between GPUs",
        "compare with a tolerance, or multiply without tensor cores");
  }

  void find_unknown() {
    const std::vector unknown = where([](const instruction& one) { return one.form->code == op::unknown; });
    add("unknown-instruction", note, unknown,
        fmt::format("{} ({}): the counts leave out such work", counted(std::ssize(unknown), "unknown instruction"),
                    names_of(unknown)),
        "look for a misspelling, or in the PTX manual of a newer toolkit");
  }

  const subject& kernel_;
  const analysis& facts_;
  const value_graph& values_;
  std::map<int, int> decided_;  ///< for each block that branches, the instructions that depend on it
  std::vector<finding> found_;
  std::map<std::tuple<std::string_view, finding::level, std::string, int, std::string>, std::size_t> seen_;
};

}  // namespace

int fusable_product(const analysis& facts, const instruction& sum) {
  const auto is_open = [](const mnemonic& form) { return form.type.is_float() && !form.names_rounding(); };
  if ((sum.form->code != op::add && sum.form->code != op::sub) || !is_open(*sum.form) || facts.unit.debug) return none;
  for (const int id : std::span{facts.values.read}.subspan(sum.first + 1, 2)) {
    if (id == none) continue;
    const value& input = facts.values[facts.values[id].code == op::neg ? facts.values[id].inputs[0] : id];
    if (input.code == op::mul && is_open(*input.form)) return input.at;
  }
  return none;
}

std::vector<finding> findings_of(const subject& kernel, const resources* assembled) {
  return finding_list{kernel}.examine(assembled);
}

}  // namespace lockstep::inspect::ptx
