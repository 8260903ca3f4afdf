#include "exec/execute.hpp"

#include "runtime/memory/pool.hpp"

#include <algorithm>
#include <optional>

namespace lockstep::compiler {
namespace {

using words = std::span<const ir::word>;

/// A command list gets whole cycles of a loop, until it has about this many launches. A GPU starts all of them for the
/// price of two.
constexpr std::int64_t usual_list_size = 64, largest_list = 1024;

/// Nothing if a command is no launch, is timed, or there are too many for a list.
std::optional<std::int64_t> listed_launches(const loop_commands& loop, std::int64_t first, std::int64_t count) {
  std::int64_t launches = 0;
  for (std::int64_t i = first; i < first + count; ++i) {
    for (const command& each : loop.body(i)) {
      std::optional<std::int64_t> more;
      if (const auto* const kernel = std::get_if<const launch*>(&each.what); kernel != nullptr && !(*kernel)->timed_as)
        more = 1;
      if (const auto* const inner = std::get_if<loop_commands>(&each.what))
        more = listed_launches(*inner, 0, inner->count);
      if (!more || launches + *more > largest_list) return std::nullopt;
      launches += *more;
    }
    if (launches == 0) return std::nullopt;
  }
  return launches;
}

class submitter {
public:
  submitter(runtime::device& device, runtime::launcher& launcher, std::span<std::byte* const> addresses, words table,
            std::byte* table_on_device)
      : device_(device),
        stream_(device.default_stream()),
        launcher_(&launcher),
        addresses_(addresses),
        table_(table),
        table_on_device_(table_on_device) {}

  void submit(std::span<const command> commands, words scalars) {
    for (const command& each : commands)
      std::visit([&](const auto& what) { run(what, each.buffers, scalars); }, each.what);
  }

private:
  using buffer_ids = std::span<const int>;

  [[nodiscard]] std::byte* data_of(int buffer) const { return buffer >= 0 ? addresses_[buffer] : nullptr; }

  [[nodiscard]] ir::word word_for(const address& place, int buffer, words scalars) const {
    const ir::word moved = place.moved_by >= 0 ? scalars[place.moved_by] * place.scale : 0;
    return ir::to_word(data_of(buffer)) + place.offset + moved;
  }

  template <class Action>
  void timed(const std::optional<runtime::work>& as, Action action) {
    if (!as) return action();
    const runtime::timer timer{stream_, device_.id(), [&] { return *as; }};
    action();
  }

  void run(const launch* kernel, buffer_ids buffers, words scalars) {
    words_.clear();
    for (std::size_t k = 0; k < buffers.size(); ++k)
      words_.push_back(word_for(kernel->addresses[k], buffers[k], scalars));
    words_.push_back(kernel->reads_table ? ir::to_word(table_on_device_) : 0);
    for (const int id : kernel->scalars) words_.push_back(id >= 0 ? scalars[id] : kernel->constants[~id]);
    timed(kernel->timed_as, [&] { kernel->how->launch(*launcher_, kernel->entry->value, words_); });
  }

  void run(const routine_call* routine, buffer_ids buffers, words scalars) {
    std::vector<std::byte*> places;
    for (std::size_t k = 0; k < routine->addresses.size(); ++k)
      places.push_back(ir::from_word<std::byte*>(word_for(routine->addresses[k], buffers[k], scalars)));
    const std::span arrays{places};
    timed(routine->timed_as, [&] {
      routine->code->value.run(
          {arrays.first(routine->operands), arrays.subspan(routine->operands), data_of(buffers.back())});
    });
  }

  void run(copy_bytes copy, buffer_ids buffers, words /*scalars*/) {
    stream_.copy(data_of(buffers[0]), data_of(buffers[1]), copy.count);
  }

  void run(const loop_commands& loop, buffer_ids /*buffers*/, words scalars) {
    const std::int64_t length = iterations_in_a_list(loop);
    // The last temporal block may be shorter than the others.
    const std::int64_t alike = loop.count - loop.cycle_start - (loop.loop->body->is_temporal_block() ? 1 : 0);
    const std::int64_t lists = length > 0 ? alike / length : 0;
    if (lists == 0) return run_iterations(loop, 0, loop.count, scalars);

    run_iterations(loop, 0, loop.cycle_start, scalars);
    const bool changes = std::ranges::any_of(loop.loop->loop->scalars, &ir::loop_scalar::changes);
    for (std::int64_t k = 0; k < (changes ? lists : 1); ++k) {
      const auto list = std::make_shared<runtime::command_list>();
      launcher_ = list.get();
      run_iterations(loop, loop.cycle_start + k * length, loop.cycle_start + (k + 1) * length, scalars);
      launcher_ = &stream_;
      stream_.replay(list, changes ? 1 : lists);
    }
    run_iterations(loop, loop.cycle_start + lists * length, loop.count, scalars);
  }

  /// 0 if the loop is to be launched command by command. A watchdog may count a whole list as one launch.
  [[nodiscard]] std::int64_t iterations_in_a_list(const loop_commands& loop) const {
    if (loop.period == 0 || launcher_ != &stream_ || device_.target().watchdog) return 0;
    const std::optional<std::int64_t> launches = listed_launches(loop, loop.cycle_start, loop.period);
    return launches ? divide_up(usual_list_size, *launches) * loop.period : 0;
  }

  void run_iterations(const loop_commands& loop, std::int64_t first, std::int64_t last, words scalars) {
    std::vector<ir::word> own;
    for (std::int64_t i = first; i < last; ++i) {
      find_scalars(*loop.loop, i, scalars, table_, own);
      submit(loop.body(i), own);
    }
  }

  runtime::device& device_;
  runtime::stream& stream_;
  runtime::launcher* launcher_;  ///< the stream, or the list that is being recorded
  std::span<std::byte* const> addresses_;
  words table_;
  std::byte* table_on_device_;
  std::vector<ir::word> words_;
};

}  // namespace

values execute(runtime::device& device, const executable& code, const assignment& work, const values& inputs,
               early_read& read) {
  values memory(work.buffers.size());
  std::vector<std::byte*> addresses(work.buffers.size());
  for (std::size_t k = 0; k < memory.size(); ++k) {
    memory[k] = k < code.input_origins.size() ? inputs[code.input_origins[k]] : device.allocate(work.buffers[k].bytes);
    addresses[k] = memory[k]->data();
  }
  if (read.output >= 0) read.copy.block = device.host_pool().allocate(read.bytes);
  runtime::stream& stream = device.default_stream();
  const words table = code.table();
  const std::shared_ptr<runtime::memory> table_memory =
      work.reads_table ? device.allocate(table.size_bytes()) : nullptr;
  if (table_memory) stream.upload(table_memory->data(), table.data(), table.size_bytes());

  submitter queue{device, stream, addresses, table, table_memory ? table_memory->data() : nullptr};
  const std::span commands{work.commands};
  const std::size_t before_read = read.output >= 0 ? work.commands_needed[read.output] : 0;
  if (read.output >= 0) {
    queue.submit(commands.first(before_read), code.scalars());
    stream.transfer(read.copy.block->data(), addresses[work.outputs[read.output]], read.bytes);
    read.copy.ready = stream.record();
  }
  queue.submit(commands.subspan(before_read), code.scalars());

  values results;
  results.reserve(work.outputs.size());
  for (const int output : work.outputs) results.push_back(memory[output]);
  return results;
}

void add_to_list(runtime::command_list& list, runtime::device& device, const command_sequence& launches,
                 std::span<std::byte* const> addresses, words scalars) {
  submitter{device, list, addresses, {}, nullptr}.submit(launches, scalars);
}

}  // namespace lockstep::compiler
