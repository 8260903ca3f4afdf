#include "exec/execute.hpp"

#include <algorithm>
#include <atomic>
#include <future>
#include <map>

namespace lockstep::compiler {
namespace {

/// Lays out the commands of a plan on buffers that do not exist yet.
class buffer_assignment {
public:
  explicit buffer_assignment(std::span<const ir::word> table) : table_(table) {}

  int adopt(const plan_input& input) {
    buffers_.push_back({input.memory, input.memory->bytes(), input.disposable ? 1 : 2});
    return static_cast<int>(buffers_.size()) - 1;
  }

  /// Takes over one use of each input, and gives one of each output.
  std::vector<int> run(const plan& steps, std::vector<int> slots, std::span<const ir::word> scalars) {
    slots.resize(steps.slots, -1);
    for (const int slot : steps.unused_inputs) release(slots[slot]);
    for (const step& each : steps.steps) {
      if (each.loop) {
        replay_loop(each, slots, scalars);
        continue;
      }
      for (const allocation& wanted : each.allocations) satisfy(wanted, slots, scalars);
      if (each.routine) {
        commands_.push_back({nullptr, words_.size(), each.routine->addresses.size(), &*each.routine});
        add_addresses(each.routine->addresses, slots, scalars);
      } else {
        add_launch(*each.kernel, slots, scalars);
      }
      for (const int slot : each.releases) release(slots[slot]);
    }
    std::vector<int> outputs;
    for (const int slot : steps.outputs) outputs.push_back(share(slots[slot]));
    for (int& buffer : slots) release(buffer);
    return outputs;
  }

  void compile(runtime::device& device, math_mode mode) const {
    std::vector<const launch*> missing;
    for (const command& each : commands_)
      if (each.kernel != nullptr && each.kernel->entry->run == nullptr &&
          std::ranges::find(missing, each.kernel->entry, &launch::entry) == missing.end())
        missing.push_back(each.kernel);
    std::atomic<std::size_t> next = 0;
    const auto work = [&] {
      for (std::size_t k = next++; k < missing.size(); k = next++)
        *missing[k]->entry = missing[k]->how->find(*device.compile(missing[k]->how->source(mode), mode));
    };
    std::vector<std::future<void>> helpers;
    while (helpers.size() + 1 < missing.size() && std::ssize(helpers) + 1 < get_thread_count())
      helpers.push_back(std::async(std::launch::async, work));
    work();
    for (std::future<void>& each : helpers) each.get();
  }

  void allocate(runtime::device& device) {
    for (buffer& each : buffers_)
      if (!each.memory) each.memory = device.allocate(each.bytes);
    if (reads_table_) table_memory_ = device.allocate(table_.size_bytes());
  }

  void submit(runtime::stream& stream) {
    if (reads_table_) stream.upload(table_memory_->data(), table_.data(), table_.size_bytes());
    for (const auto& [word, buffer] : relocations_)
      words_[word] += ir::to_word(buffer >= 0 ? buffers_[buffer].memory->data() : table_memory_->data());
    for (const command& each : commands_) {
      const std::span<const ir::word> words{words_.data() + each.first_word, each.word_count};
      if (each.kernel != nullptr)
        each.kernel->how->launch(stream, *each.kernel->entry, words);
      else if (each.routine != nullptr)
        call(*each.routine, words);
      else
        stream.copy(ir::from_word<std::byte*>(words[0]), ir::from_word<std::byte*>(words[1]), words[2]);
    }
  }

  [[nodiscard]] const std::shared_ptr<runtime::memory>& memory_of(int buffer) const { return buffers_[buffer].memory; }

private:
  struct buffer {
    std::shared_ptr<runtime::memory> memory;
    std::size_t bytes;
    int users;
  };

  /// A launch, a routine or, without either, a copy: destination, source, bytes.
  struct command {
    const launch* kernel;
    std::size_t first_word, word_count;
    const routine_call* routine = nullptr;
  };

  static void call(const routine_call& routine, std::span<const ir::word> words) {
    std::vector<std::byte*> places;
    for (const ir::word each : words) places.push_back(ir::from_word<std::byte*>(each));
    const std::span arrays{places.begin(), places.end() - 1};
    routine.prepared.run({arrays.first(routine.operands), arrays.subspan(routine.operands), places.back()});
  }

  /// How much larger than a result its buffer may be.
  static std::size_t with_slack(std::size_t bytes) { return bytes + bytes / 4 + 512; }

  int share(int buffer) {
    ++buffers_[buffer].users;
    return buffer;
  }

  void release(int& buffer) {
    if (buffer >= 0 && --buffers_[buffer].users == 0) free_.emplace(buffers_[buffer].bytes, buffer);
    buffer = -1;
  }

  /// A buffer that is not allocated yet can still grow a little, so temporaries of changing size share a few.
  int acquire(std::size_t bytes) {
    auto fit = free_.lower_bound(bytes);
    if (fit == free_.end() || fit->first > with_slack(bytes)) {
      const bool can_grow = fit != free_.begin() && !buffers_[std::prev(fit)->second].memory &&
                            with_slack(std::prev(fit)->first) >= bytes;
      if (!can_grow) {
        buffers_.push_back({nullptr, bytes, 1});
        return static_cast<int>(buffers_.size()) - 1;
      }
      buffers_[(--fit)->second].bytes = bytes;
    }
    return share(free_.extract(fit).mapped());
  }

  void satisfy(const allocation& wanted, std::vector<int>& slots, std::span<const ir::word> scalars) {
    for (const int donor : wanted.donors) {
      const buffer& offered = buffers_[slots[donor]];
      if (offered.users == 1 && (wanted.original >= 0 || offered.bytes <= 2 * with_slack(wanted.bytes)))
        return void(slots[wanted.slot] = share(slots[donor]));
    }
    slots[wanted.slot] = acquire(wanted.bytes);
    if (wanted.borders) {
      for (const launch& each : *wanted.borders) add_launch(each, slots, scalars);
    } else if (wanted.original >= 0) {
      commands_.push_back({nullptr, words_.size(), 3});
      add_address(slots[wanted.slot], 0);
      add_address(slots[wanted.original], 0);
      words_.push_back(wanted.bytes);
    }
  }

  /// Buffer -1 is the table.
  void add_address(int buffer, ir::word offset) {
    relocations_.emplace_back(words_.size(), buffer);
    words_.push_back(offset);
  }

  void add_addresses(std::span<const address> all, const std::vector<int>& slots, std::span<const ir::word> scalars) {
    for (const address& each : all) {
      const ir::word offset = each.offset + (each.shift >= 0 ? scalars[each.shift] * each.scale : 0);
      each.slot >= 0 ? add_address(slots[each.slot], offset) : words_.push_back(offset);
    }
  }

  void add_launch(const launch& kernel, const std::vector<int>& slots, std::span<const ir::word> scalars) {
    commands_.push_back({&kernel, words_.size(), kernel.addresses.size() + 1 + kernel.scalars.size()});
    add_addresses(kernel.addresses, slots, scalars);
    kernel.reads_table ? add_address(-1, 0) : words_.push_back(0);
    reads_table_ = reads_table_ || kernel.reads_table;
    for (const int id : kernel.scalars) words_.push_back(scalars[id]);
  }

  void replay_loop(const step& each, std::vector<int>& slots, std::span<const ir::word> scalars) {
    const replay& loop = *each.loop;
    std::vector<int> arrays;
    for (const int slot : loop.arrays) arrays.push_back(share(slots[slot]));
    for (const int slot : each.releases) release(slots[slot]);  // now, so that the body may work in place

    const auto invariants = std::span{arrays}.subspan(loop.loop->state);
    std::vector<int> results;
    std::vector<ir::word> own(loop.scalars.size() + 1);
    const int iterations = ir::from_word<std::int32_t>(scalars[loop.iterations]), depth = loop.body->depth;
    for (int iteration = 0; iteration < iterations; iteration += static_cast<int>(own.back())) {
      own.back() = std::clamp(depth, 1, iterations - iteration);
      for (std::size_t k = 0; k < loop.scalars.size(); ++k) {
        own[k] = scalars[loop.scalars[k]];
        if (loop.loop->tabled[k]) own[k] = depth > 0 ? own[k] + iteration : table_[own[k] + iteration];
      }
      for (const int buffer : invariants) share(buffer);
      results = run(*loop.body, arrays, own);
      std::copy_n(results.begin(), loop.loop->state, arrays.begin());
    }
    for (int& buffer : invariants) release(buffer);
    for (std::size_t k = 0; k < results.size(); ++k) {
      if (loop.results[k] >= 0)
        slots[loop.results[k]] = results[k];
      else
        release(results[k]);
    }
  }

  std::span<const ir::word> table_;
  std::shared_ptr<runtime::memory> table_memory_;
  bool reads_table_ = false;
  std::vector<buffer> buffers_;
  std::multimap<std::size_t, int> free_;
  std::vector<command> commands_;
  std::vector<ir::word> words_;
  std::vector<std::pair<std::size_t, int>> relocations_;  ///< words to which a buffer's address must be added
};

}  // namespace

values execute(runtime::device& device, math_mode mode, const plan& steps, std::span<const plan_input> inputs,
               std::span<const ir::word> scalars, std::span<const ir::word> table) {
  buffer_assignment work{table};
  std::vector<int> slots;
  for (const plan_input& each : inputs) slots.push_back(work.adopt(each));
  const std::vector<int> outputs = work.run(steps, std::move(slots), scalars);
  work.allocate(device);
  work.compile(device, mode);
  work.submit(device.default_stream());
  values results;
  for (const int buffer : outputs) results.push_back(work.memory_of(buffer));
  return results;
}

}  // namespace lockstep::compiler
