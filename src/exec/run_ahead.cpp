#include "exec/run_ahead.hpp"

#include <lockstep/error.hpp>

#include "runtime/memory/pool.hpp"

#include <algorithm>
#include <deque>

namespace lockstep::compiler {
namespace {

/// Two batches take turns. Their lengths differ, since a stream keeps one graph for each sequence of kernels, and would
/// otherwise have to change its arguments each time.
constexpr std::array batch_lengths{16, 15};
/// A batch is launched again this many steps into the other, by when the program has dropped its results.
constexpr std::size_t steps_before_reuse = 2;
/// In seconds. A longer step gains little by running ahead.
constexpr double longest_step = 50e-6;
constexpr std::size_t most_spare_bytes = 64 << 20;
/// A batch's outputs of up to this size share a block, which is copied to the host.
constexpr std::size_t small_output = 2048, alignment = 256;

class part_of_block final : public runtime::memory {
public:
  part_of_block(std::shared_ptr<runtime::memory> block, std::size_t offset, std::size_t bytes)
      : block_(std::move(block)), data_(block_->data() + offset), bytes_(bytes) {}

  [[nodiscard]] std::byte* data() const override { return data_; }
  [[nodiscard]] std::size_t bytes() const override { return bytes_; }
  void keep_until(std::shared_ptr<runtime::event> point) override { block_->keep_until(std::move(point)); }

private:
  std::shared_ptr<runtime::memory> block_;
  std::byte* data_;
  std::size_t bytes_;
};

std::size_t aligned(std::size_t bytes) { return (bytes + alignment - 1) / alignment * alignment; }

bool is_worth_running_ahead(const assignment& assigned, int read) {
  const auto is_launch = [](const command& each) { return std::holds_alternative<const launch*>(each.what); };
  std::size_t bytes = 0;
  for (const int output : assigned.outputs) bytes += assigned.buffers[output].bytes;
  return std::ranges::all_of(assigned.commands, is_launch) && !assigned.reads_table &&
         assigned.buffers[assigned.outputs[read]].bytes <= small_output &&
         bytes * (batch_lengths[0] + batch_lengths[1]) <= most_spare_bytes;
}

}  // namespace

/// The steps that have been launched, and their memory. It holds their inputs, so nothing can overwrite those.
class run_ahead::pipeline {
public:
  pipeline(runtime::device& device, std::shared_ptr<executable> code, assignment assigned, std::vector<int> sources)
      : device_(device),
        code_(std::move(code)),
        scalars_(code_->scalars().begin(), code_->scalars().end()),
        input_origins_(code_->input_origins),
        assigned_(std::move(assigned)),
        sources_(std::move(sources)),
        temporaries_(assigned_.buffers.size()) {}

  /// `before` is the step that the first of them follows.
  void launch_first_batch(const values& inputs_before, const values& outputs_before) {
    for (int k = static_cast<int>(input_origins_.size()); k < std::ssize(temporaries_); ++k)
      if (std::ranges::count(assigned_.outputs, k) == 0) temporaries_[k] = device_.allocate(assigned_.buffers[k].bytes);
    next_inputs_ = inputs_after(inputs_before, outputs_before);
    launch_batch();
  }

  [[nodiscard]] values take(const values& inputs) {
    if (waiting_.empty() || waiting_.front().inputs != inputs) return {};
    if (waiting_.size() + steps_before_reuse == batches_[1 - next_batch_].length) launch_batch();
    latest_ = std::move(waiting_.front());
    latest_.inputs.clear();
    waiting_.pop_front();
    ++taken_;
    return latest_.outputs;
  }

  [[nodiscard]] host_copy copy_of(const runtime::memory& output) const {
    const auto is_it = [&](const auto& each) { return each.get() == &output; };
    if (output.bytes() > small_output || std::ranges::none_of(latest_.outputs, is_it)) return {};
    const batch& own = batches_[latest_.batch];
    return {own.on_host, static_cast<std::size_t>(output.data() - own.small_outputs->data()), own.ready};
  }

  [[nodiscard]] bool has_paid_off() const { return taken_ >= waiting_.size(); }

private:
  struct step {
    values inputs, outputs;
    int batch = 0;
  };

  struct batch {
    explicit batch(std::size_t steps) : length(steps) {}
    batch(const batch&) = delete;
    batch& operator=(const batch&) = delete;
    ~batch() {
      if (ready) on_host->keep_until(ready);
    }

    std::size_t length;
    values large_outputs;  ///< of each step in turn; null in place of the small ones
    std::shared_ptr<runtime::memory> small_outputs, on_host;
    std::shared_ptr<runtime::event> ready;
    std::vector<std::byte*> addresses;  ///< of each step's buffers, as `launches` has them
    std::shared_ptr<runtime::command_list> launches;
  };

  [[nodiscard]] values inputs_after(const values& inputs, const values& outputs) const {
    values next;
    for (const std::size_t source : sources_)
      next.push_back(source < outputs.size() ? outputs[source] : inputs[source - outputs.size()]);
    return next;
  }

  /// Memory that the program has kept from the last time is replaced.
  void make_unused(std::shared_ptr<runtime::memory>& spare, std::size_t bytes) const {
    if (spare.use_count() != 1) spare = device_.allocate(bytes);
  }

  [[nodiscard]] std::vector<values> allocate_outputs(batch& into) const {
    std::size_t small_bytes = 0;
    for (const int output : assigned_.outputs)
      if (const std::size_t bytes = assigned_.buffers[output].bytes; bytes <= small_output)
        small_bytes += aligned(bytes);
    make_unused(into.small_outputs, small_bytes * into.length);
    if (!into.on_host) into.on_host = device_.host_pool().allocate(small_bytes * into.length);
    into.large_outputs.resize(assigned_.outputs.size() * into.length);

    std::vector<values> outputs(into.length);
    std::size_t offset = 0;
    for (auto large = into.large_outputs.begin(); values & own : outputs)
      for (const int output : assigned_.outputs) {
        const std::size_t bytes = assigned_.buffers[output].bytes;
        if (bytes > small_output) {
          make_unused(*large, bytes);
          own.push_back(*large);
        } else {
          own.push_back(std::make_shared<part_of_block>(into.small_outputs, offset, bytes));
          offset += aligned(bytes);
        }
        ++large;
      }
    return outputs;
  }

  void append_addresses(const step& of, std::vector<std::byte*>& addresses) const {
    const std::size_t first = addresses.size();
    for (const auto& each : temporaries_) addresses.push_back(each ? each->data() : nullptr);
    for (std::size_t k = 0; k < input_origins_.size(); ++k) addresses[first + k] = of.inputs[input_origins_[k]]->data();
    for (std::size_t k = 0; k < of.outputs.size(); ++k) addresses[first + assigned_.outputs[k]] = of.outputs[k]->data();
  }

  void launch_batch() {
    batch& next = batches_[next_batch_];
    std::vector<std::byte*> addresses;
    for (values& outputs : allocate_outputs(next)) {
      values later_inputs = inputs_after(next_inputs_, outputs);
      waiting_.push_back({std::exchange(next_inputs_, std::move(later_inputs)), std::move(outputs), next_batch_});
      append_addresses(waiting_.back(), addresses);
    }
    if (addresses != next.addresses) {
      next.addresses = std::move(addresses);
      next.launches = std::make_shared<runtime::command_list>();
      for (std::span rest{next.addresses}; !rest.empty(); rest = rest.subspan(temporaries_.size()))
        add_to_list(*next.launches, device_, assigned_.commands, rest, scalars_);
    }
    runtime::stream& stream = device_.default_stream();
    stream.replay(next.launches, 1);
    stream.transfer(next.on_host->data(), next.small_outputs->data(), next.small_outputs->bytes());
    next.ready = stream.record();
    next_batch_ = 1 - next_batch_;
  }

  runtime::device& device_;
  std::shared_ptr<executable> code_;  ///< keeps the plan. Other flushes may give it other scalars
  std::vector<ir::word> scalars_;
  std::vector<int> input_origins_;
  assignment assigned_;
  std::vector<int> sources_;  ///< for each input, its place among the outputs and then the inputs of the step before
  values temporaries_;        ///< for each buffer; null for inputs and outputs
  std::array<batch, 2> batches_{batch{batch_lengths[0]}, batch{batch_lengths[1]}};
  int next_batch_ = 0;
  values next_inputs_;
  std::deque<step> waiting_;
  step latest_;
  std::size_t taken_ = 0;
};

bool run_ahead::is_same_step(const flush_request& step) const {
  return step.key == key_ && std::ranges::equal(step.scalars, scalars_);
}

values run_ahead::take(const flush_request& step, const values& inputs) {
  const std::shared_ptr<pipeline> launched = pipeline_.lock();
  if (!launched) return {};
  values outputs;
  try {
    if (is_same_step(step)) outputs = launched->take(inputs);
  } catch (const out_of_memory&) {
    // The step is computed as usual, with the memory of the spare buffers.
  }
  if (outputs.empty()) stop();
  return outputs;
}

void run_ahead::observe(const flush_request& step, const values& inputs, const flush_result& result) {
  if (!result.read.block || !step.graph.loops.empty() || result.device_seconds > longest_step) return stop();
  std::vector<int> sources;
  for (const auto& each : inputs)
    sources.push_back(static_cast<int>(std::ranges::find(seen_, each.get()) - seen_.begin()));
  if (is_same_step(step) && std::ranges::count(sources, std::ssize(seen_)) == 0) {
    ++repeats_;
  } else {
    repeats_ = 0;
    key_ = step.key;
    scalars_.assign(step.scalars.begin(), step.scalars.end());
  }
  seen_.clear();
  for (const values* const list : {&result.outputs, &inputs})
    for (const auto& each : *list) seen_.push_back(each.get());
  if (repeats_ < (key_ == started_key_ ? patience_ : least_patience)) return;
  if (std::exchange(started_key_, key_) != key_) patience_ = least_patience;
  repeats_ = 0;
  start(step, inputs, result, std::move(sources));
}

void run_ahead::start(const flush_request& step, const values& inputs, const flush_result& result,
                      std::vector<int> sources) {
  // A new array may have the address of one that is gone, and so have been taken for it.
  const std::size_t outputs = result.outputs.size();
  for (std::size_t k = 0; const std::size_t source : sources) {
    const ir::value_type given =
        source < outputs ? step.graph.value_of(step.graph.outputs[source]) : step.graph.inputs[source - outputs];
    if (given.bytes() != step.graph.inputs[k++].bytes()) return;
  }
  const assignment& assigned = result.code->assignment_for(inputs, false);
  if (device_.target().watchdog || !is_worth_running_ahead(assigned, step.read)) return;
  if (!assigned.is_complete()) return result.code->start_compiles(assigned);
  try {
    const auto launched = std::make_shared<pipeline>(device_, result.code, assigned, std::move(sources));
    launched->launch_first_batch(inputs, result.outputs);
    device_.pool().keep_spare(launched);
    pipeline_ = launched;
  } catch (const out_of_memory&) {
    patience_ = most_patience;
  }
}

void run_ahead::stop() {
  repeats_ = 0;
  const std::shared_ptr<pipeline> launched = pipeline_.lock();
  if (!launched) return;
  patience_ = launched->has_paid_off() ? least_patience : std::min(2 * patience_, most_patience);
  device_.pool().drop_spare(launched);
  pipeline_.reset();
}

host_copy run_ahead::copy_of(const runtime::memory& output) const {
  const std::shared_ptr<pipeline> launched = pipeline_.lock();
  return launched ? launched->copy_of(output) : host_copy{};
}

}  // namespace lockstep::compiler
