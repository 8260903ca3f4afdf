#include "trace/faults.hpp"

#include <lockstep/detail/late_errors.hpp>

#include "os/fork.hpp"
#include "runtime/diagnostics.hpp"
#include "runtime/memory/pool.hpp"
#include "runtime/registry.hpp"
#include "trace/recorder.hpp"

#include <algorithm>
#include <cstdlib>
#include <deque>

namespace lockstep {
namespace {

std::uint64_t thread_number() {
  static constinit std::uint64_t threads = 0;
  static constinit thread_local std::uint64_t own = 0;
  if (own == 0) own = ++threads;
  return own;
}

/// A check that has failed. That of a write is thrown once in each thread, and no more once the writer has had it.
class fault {
public:
  explicit fault(const arrays::pending_check& failed)
      : error_(failed.fault(failed.cell->witness)),
        written_(failed.written),
        writer_(failed.thread),
        waiver_(failed.waiver) {}

  [[nodiscard]] std::exception_ptr error() const { return error_; }
  [[nodiscard]] std::uint64_t written() const { return written_; }
  [[nodiscard]] bool is_write_of_this_thread() const { return written_ != 0 && writer_ == thread_number(); }

  [[nodiscard]] bool is_over() const { return was_thrown_in(writer_); }
  [[nodiscard]] bool concerns_this_thread() const { return !is_over() && !was_thrown_in(thread_number()); }
  [[nodiscard]] bool is_unread() const { return is_unread_ && !(waiver_ && *waiver_); }

  void note_thrown() {
    is_unread_ = false;
    if (written_ != 0 && concerns_this_thread()) thrown_in_.push_back(thread_number());
  }
  /// Another fault is thrown for the same value, so this one need not be reported at exit.
  void note_covered() { is_unread_ = false; }

private:
  [[nodiscard]] bool was_thrown_in(std::uint64_t thread) const { return std::ranges::count(thrown_in_, thread) > 0; }

  std::exception_ptr error_;
  std::uint64_t written_;
  std::uint64_t writer_;
  std::shared_ptr<const bool> waiver_;
  std::vector<std::uint64_t> thrown_in_;
  bool is_unread_ = true;
};

using fault_list = std::vector<std::shared_ptr<fault>>;

/// A loop may fail in every iteration, so only the first few faults are kept for a value, and for the end of the
/// program.
constexpr std::size_t most_faults_of_a_value = 8, most_unread_faults = 32;

void add_faults(fault_list& to, const fault_list& more) {
  for (const std::shared_ptr<fault>& each : more) {
    if (each->is_over() || std::ranges::count(to, each) > 0) continue;
    if (to.size() < most_faults_of_a_value)
      to.push_back(each);
    else
      each->note_covered();
  }
}

}  // namespace

/// Whether the checks behind a value held. It is settled once the device has made them.
struct runtime::verdict {
  bool settled = false;
  fault_list faults;
};

namespace arrays {
namespace {

struct device_faults {
  std::shared_ptr<runtime::memory> cells;
  std::size_t cells_used = 0;
  std::deque<audit> audits;  ///< in the order of their flushes
  fault_list outstanding;    ///< those that nobody has been told of, and the writes of which their writer has not

  void settle_due() {
    for (; !audits.empty() && audits.front().is_due(); audits.pop_front()) audits.front().settle();
  }

  void settle_all() {
    for (; !audits.empty(); audits.pop_front()) {
      audits.front().wait();
      audits.front().settle();
    }
  }

  void note(const fault_list& found) {
    const auto is_done = [](const auto& each) { return each->written() != 0 ? each->is_over() : !each->is_unread(); };
    std::erase_if(outstanding, is_done);
    for (const auto& each : found)
      if (each->is_unread() && outstanding.size() < most_unread_faults) outstanding.push_back(each);
  }
};

std::map<runtime::device*, device_faults>& all_faults() {
  return os::immortal<std::map<runtime::device*, device_faults>>();
}

device_faults& faults_of(runtime::device& on) { return all_faults()[&on]; }

bool is_in_doubt(const std::shared_ptr<runtime::verdict>& verdict) {
  return verdict && (!verdict->settled || !std::ranges::all_of(verdict->faults, &fault::is_over));
}

void print_unread_errors() {
  for (const std::exception_ptr& each : detail::take_unread_errors()) {
    try {
      std::rethrow_exception(each);
    } catch (const std::exception& unread) {
      runtime::warn_unseen_failure(unread.what());
    }
  }
}

/// Follows the failed checks of one flush through its graph.
class fault_tracer {
public:
  /// `of_scalar` gives the fault of a scalar that is the address of a failed check's cell.
  fault_tracer(const ir::graph& graph, int count, std::span<const ir::word> numbers, std::vector<fault_list> inputs,
               std::function<fault_list(int)> of_scalar)
      : graph_(graph),
        numbers_(numbers),
        of_scalar_(std::move(of_scalar)),
        inputs_(std::move(inputs)),
        of_nodes_(graph.size()),
        refuses_(count) {
    for (int id = 0; id < count; ++id) {
      if (graph.nodes[id].code == ir::op::loop && graph.loop_of(id).is_replayed()) {
        const std::vector<fault_list> state = state_after(id);
        for (const ir::node& result : graph.results_of(id)) of_nodes_[++id] = state[result.index];
      } else {
        visit(id);
      }
    }
  }

  [[nodiscard]] fault_list faults_behind(const ir::operand& each) const {
    if (each.from == ir::source::scalar) return of_scalar_(each.id);
    return each.is_array() ? (each.from == ir::source::node ? of_nodes_ : inputs_)[each.id] : fault_list{};
  }

private:
  /// The variables' faults soon repeat, so a long loop is followed only into its cycle.
  [[nodiscard]] std::vector<fault_list> state_after(int id) const {
    const ir::loop& loop = graph_.loop_of(id);
    std::vector<fault_list> arrays, scalars;
    for (const ir::operand& each : loop.arrays_among(graph_.operands_of(id))) arrays.push_back(faults_behind(each));
    for (const ir::operand& each : loop.scalars_among(graph_.operands_of(id))) scalars.push_back(faults_behind(each));
    const std::vector<ir::word> numbers = ir::scalars_in_body(graph_, id, numbers_);
    std::vector<std::vector<fault_list>> seen;
    for (auto left = ir::from_word<std::int32_t>(numbers_[graph_.operands_of(id)[0].id]); left > 0; --left) {
      if (const auto earlier = std::ranges::find(seen, arrays); earlier != seen.end())
        return earlier[left % (seen.end() - earlier)];
      seen.push_back(arrays);
      const fault_tracer body{loop.body, loop.body.size(), numbers, arrays, [&](int k) { return scalars[k]; }};
      for (int k = 0; k < loop.state; ++k) arrays[k] = body.faults_behind(loop.body.outputs[k]);
    }
    return arrays;
  }

  void visit(int id) {
    const std::span<const ir::operand> operands = graph_.operands_of(id);
    for (const ir::operand& each : operands) {
      const fault_list carried = faults_behind(each);
      add_faults(of_nodes_[id], carried);
      const bool is_refusal = each.from == ir::source::scalar ? !carried.empty() && carried[0]->written() != 0
                                                              : each.from == ir::source::node && refuses_[each.id];
      refuses_[id] = refuses_[id] || is_refusal;
    }
    if (!refuses_[id] || graph_.nodes[id].code != ir::op::routine) return;

    // The scatter has written nothing, so after `a[outside] += 1` the fault of the values is not one of `a`.
    refuses_[id] = false;
    fault_list kept;
    add_faults(kept, faults_behind(operands[0]));
    for (const std::shared_ptr<fault>& each : of_nodes_[id]) {
      if (each->written() != 0)
        add_faults(kept, {each});
      else if (std::ranges::count(kept, each) == 0)
        each->note_covered();
    }
    of_nodes_[id] = std::move(kept);
  }

  const ir::graph& graph_;
  std::span<const ir::word> numbers_;
  std::function<fault_list(int)> of_scalar_;
  std::vector<fault_list> inputs_, of_nodes_;
  std::vector<bool> refuses_;  ///< the nodes from a scatter's failed check up to that scatter
};

}  // namespace

void settle_checks(runtime::device& on) { faults_of(on).settle_all(); }

void throw_failed_write(runtime::device& on) {
  const recorder_lock lock;
  device_faults& faults = faults_of(on);
  faults.settle_due();
  const auto is_due = [](const auto& each) { return each->is_write_of_this_thread() && !each->is_over(); };
  const auto first = std::ranges::find_if(faults.outstanding, is_due);
  if (first == faults.outstanding.end()) return;
  for (const auto& each : faults.outstanding)
    if (is_due(each) && each->written() == (*first)->written()) each->note_thrown();
  std::rethrow_exception((*first)->error());
}

std::shared_ptr<ir::fault_cell> make_fault_cell(runtime::device& on) {
  constexpr std::size_t cells_in_a_block = 4096;
  device_faults& faults = faults_of(on);
  if (!faults.cells) {
    // Registered after the device has started, the handler runs before its driver's.
    std::atexit(print_unread_errors);
  }
  if (!faults.cells || faults.cells_used == cells_in_a_block) {
    faults.cells = on.host_pool().allocate(cells_in_a_block * sizeof(ir::fault_cell));
    faults.cells_used = 0;
  }
  return {faults.cells, new (faults.cells->data() + faults.cells_used++ * sizeof(ir::fault_cell)) ir::fault_cell{}};
}

std::shared_ptr<const pending_check> make_check(runtime::device& on, array_state* written, fault_factory fault) {
  static constinit std::uint64_t numbered_storages = 0;
  if (written != nullptr && written->number == 0) written->number = ++numbered_storages;
  return std::make_shared<const pending_check>(pending_check{make_fault_cell(on), std::move(fault),
                                                             written != nullptr ? written->number : 0, thread_number(),
                                                             waivable_checks::flag()});
}

audit::audit(runtime::device& on, const ir::graph& graph, int count, std::span<const ir::word> scalars,
             const compiler::values& inputs, const check_list& checks)
    : device_(&on), count_(count) {
  faults_of(on).settle_due();
  if (checks.empty() && std::ranges::none_of(inputs, [](const auto& each) { return is_in_doubt(each->verdict); }))
    return;
  graph_ = graph;
  scalars_.assign(scalars.begin(), scalars.end());
  checks_ = checks;
  for (const auto& each : inputs) inputs_.push_back(each->verdict);
}

void audit::start(const compiler::values& results) && {
  const bool needed = graph_.size() > 0;
  for (const auto& each : results)
    each->verdict = needed ? outputs_.emplace_back(std::make_shared<runtime::verdict>()) : nullptr;
  if (!needed) return;
  if (!checks_.empty()) done_ = device_->default_stream().record();
  faults_of(*device_).audits.push_back(std::move(*this));
}

void audit::wait() const {
  if (done_) done_->wait_quietly();
}

void audit::settle() const {
  for (const auto& each : outputs_) each->settled = true;
  const auto failed = [](const auto& entry) { return entry.second->cell->failed != 0; };
  const auto in_doubt = [](const auto& verdict) { return is_in_doubt(verdict); };
  if (std::ranges::none_of(checks_, failed) && std::ranges::none_of(inputs_, in_doubt)) return;

  fault_list found;
  const auto fault_of_scalar = [&](int id) -> fault_list {
    const auto entry = checks_.find(id);
    if (entry == checks_.end() || !failed(*entry)) return {};
    const pending_check& check = *entry->second;
    found.push_back(std::make_shared<fault>(check));
    if (check.written != 0) check.cell->failed = 0;  // a loop's later slices have the same cell
    return {found.back()};
  };
  std::vector<fault_list> inputs;
  for (const auto& each : inputs_) inputs.push_back(each ? each->faults : fault_list{});
  const fault_tracer traced{graph_, count_, scalars_, std::move(inputs), fault_of_scalar};
  for (std::size_t k = 0; k < outputs_.size(); ++k) outputs_[k]->faults = traced.faults_behind(graph_.outputs[k]);
  faults_of(*device_).note(found);
}

bool is_in_doubt(const runtime::memory& content) { return is_in_doubt(content.verdict); }

void throw_fault_of(array_state& array, const runtime::memory& read, reading how) {
  const recorder_lock lock;
  device_faults& faults = faults_of(*array.device);
  faults.settle_due();
  // The caller has waited for the work, but the event that follows it may be an instant behind.
  while (read.verdict && !read.verdict->settled) {
    faults.audits.front().wait();
    faults.settle_due();
  }
  fault_list behind = read.verdict ? read.verdict->faults : fault_list{};
  if (const std::uint64_t number = array.storage().number; number != 0)
    for (const auto& each : faults.outstanding)
      if (each->written() == number) behind.push_back(each);
  const auto first = std::ranges::find_if(behind, &fault::concerns_this_thread);
  if (first == behind.end()) return;
  // It stands for the like faults, but a failed write to another array has yet to be thrown.
  for (const auto& each : behind)
    if (how == reading::real && each->written() == (*first)->written()) each->note_thrown();
  std::rethrow_exception((*first)->error());
}

}  // namespace arrays

std::vector<std::exception_ptr> detail::take_unread_errors() {
  const arrays::recorder_lock lock;
  arrays::make_pending_checks();
  std::vector<std::exception_ptr> errors;
  for (auto& [device, faults] : arrays::all_faults()) {
    faults.settle_all();
    for (const auto& each : std::exchange(faults.outstanding, {}))
      if (each->is_unread()) errors.push_back(each->error());
  }
  return errors;
}

}  // namespace lockstep
