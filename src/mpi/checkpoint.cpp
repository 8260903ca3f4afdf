// Process 0 reads and writes the file, and sends commands to the others. Each is broadcast after a rendezvous,
// and the last is `done` or `failed`, so that all return or all throw.
#include "io/checkpoint_store.hpp"
#include "mpi/rows.hpp"
#include "numpy/shapes/tools.hpp"
#include "runtime/jit/disk_cache.hpp"

#include <algorithm>

namespace lockstep::mpi {
namespace {

using detail::has_value;
using namespace arrays;

constexpr const char* call = "mpi::checkpoint";
/// Process 0 holds about this much of an array at a time, or else one row.
constexpr std::int64_t piece_bytes = 16 << 20;

struct command {
  enum class kind : std::uint8_t { go_on, done, failed } what = kind::go_on;
  std::int64_t numbers[3]{};
  std::string text{};
};

enum failure_type : std::uint8_t { other, bad_value, bad_file, bad_format };

command report_of(const std::exception& failure) {
  const auto* const of_file = dynamic_cast<const file_error*>(&failure);
  failure_type type = dynamic_cast<const value_error*>(&failure) != nullptr ? bad_value : other;
  if (of_file != nullptr) type = bad_file;
  if (dynamic_cast<const format_error*>(&failure) != nullptr) type = bad_format;
  return {command::kind::failed, {type, of_file != nullptr ? of_file->code() : 0}, failure.what()};
}

[[noreturn]] void throw_reported(const command& report) {
  if (report.numbers[0] == bad_format) throw format_error(report.text);
  if (report.numbers[0] == bad_file) throw file_error(report.text, static_cast<int>(report.numbers[1]));
  if (report.numbers[0] == bad_value) throw value_error(report.text);
  throw error(report.text);
}

/// What stands for an array, in a comparison between processes.
std::string content_of(const array& a) {
  std::string bytes(a.size() * itemsize(a.dtype()), '\0');
  detail::read_elements(a, a.dtype(), bytes.data());
  return bytes + form_of(a.dtype(), a.shape());
}

std::vector<named_array>::const_iterator entry_in(const std::vector<named_array>& arrays, const std::string& name) {
  return std::ranges::find(arrays, name, &named_array::name);
}

[[noreturn]] void refuse_different(const std::string& name) {
  fail<value_error>(
      call, "'{}' differs between processes, so only one's would be saved; name its partition, or keep it alike on all",
      name);
}

class shared_store final : public detail::checkpoint_store {
public:
  shared_store(channel& among, const std::vector<checkpoint::variable>& variables) : among_(among) {
    for (const checkpoint::variable& each : variables) {
      const bool is_optional_array = each.is_optional && std::holds_alternative<array*>(each.place);
      if (!each.rows && !is_optional_array) replicated_.push_back(each.name);
      if (!each.rows) continue;
      const row_map& map = map_of(*each.rows);
      if (&map.among() != &among)
        fail<value_error>(call, "the partition of '{}' is among other processes than the checkpoint", each.name);
      const array& values = *std::get<array*>(each.place);
      const bool has_halo = !has_value(values) || map.owned_part(call, values).shape(0) != values.shape(0);
      split_.emplace(each.name, split_array{*each.rows, has_halo ? map.window() : map.owned()});
    }
  }

  [[nodiscard]] bool leads() const override { return among_.rank() == 0; }
  [[nodiscard]] bool is_shared() const override { return true; }
  [[nodiscard]] bool is_split(const std::string& name) const override { return split_.contains(name); }
  [[nodiscard]] bool any(bool wants) override {
    return among_.rendezvous(call, "the end of a step", wants ? 1 : 0) != 0;
  }

  bool on_leader(const std::function<bool()>& work) override {
    std::int64_t answer = 0;
    lead([&] { answer = work() ? 1 : 0; }, {});
    return among_.rendezvous(call, "an answer", answer) != 0;
  }

  [[nodiscard]] std::vector<std::string> open(const io::subject& about) override {
    about_ = about;
    std::vector<std::string> names;
    lead(
        [&] {
          names = checkpoint_store::open(about);
          for (const std::string& name : names) send({.text = name});
        },
        [&](const command& given) { names.push_back(given.text); });
    return names;
  }

  /// Every process parses the bytes that process 0 reads, and keeps its own rows.
  [[nodiscard]] array read(const std::string& name, device on) override {
    std::optional<io::row_choice> kept;
    if (const auto found = split_.find(name); found != split_.end())
      kept = {map_of(found->second.rows).wrapped(found->second.held), found->second.rows.total()};
    array values;
    const auto read_and_forward = [&](const io::subject& about, const io::byte_source& source, std::uint64_t size) {
      send({.numbers = {static_cast<std::int64_t>(size)}, .text = about.part});
      const auto next = [&](void* to, std::size_t bytes) {
        const std::size_t got = source(to, bytes);
        send({.text = std::string(static_cast<const char*>(to), got)});
        return got;
      };
      values = io::read_npy(about, next, size, on, kept);
    };
    const auto read_from_leader = [&](const command& start) {
      const auto next = [&](void* to, std::size_t bytes) { return receive().text.copy(static_cast<char*>(to), bytes); };
      try {
        values = io::read_npy({about_.call, about_.file, start.text}, next, start.numbers[0], on, kept);
      } catch (const out_of_memory&) {
        throw;
      } catch (const error&) {
        // Process 0 has found the same fault in the same bytes, and reports it next unless that report is this.
        if (!has_failed_) static_cast<void>(receive());
        throw;
      }
    };
    lead([&] { archive_->read(name, read_and_forward); }, read_from_leader);
    return values;
  }

  void check(const std::vector<named_array>& arrays) override {
    std::string forms;
    for (const auto& [name, split] : split_) {
      const array& values = entry_in(arrays, name)->values;
      static_cast<void>(map_of(split.rows).owned_part(call, values));
      if (values.shape(0) != split.held.count)
        fail<value_error>(call, "'{}' has {} rows, but would be resumed with {}; keep its halo as it was at first",
                          name, values.shape(0), split.held.count);
      forms += fmt::format("{}'{}' as {}", forms.empty() ? "" : ", ", name, map_of(split.rows).describe(values));
    }
    synchronize();  // a fault of a device shows now, and not in the middle of the file
    among_.rendezvous(call, "a save of " + forms);
    for (const std::string& name : replicated_) {
      const auto entry = entry_in(arrays, name);
      if (differs(entry == arrays.end() ? "" : content_of(entry->values))) refuse_different(name);
    }
  }

  void write(const std::vector<named_array>& arrays, const writer& to_file) override {
    check(arrays);
    // The processes' other entries may differ in number, so a command counts the partitioned ones alone.
    const auto gather = [&](const command& wanted) {
      const auto& [name, split] = *std::next(split_.begin(), wanted.numbers[0]);
      return map_of(split.rows).gather(call, entry_in(arrays, name)->values, {wanted.numbers[1], wanted.numbers[2]}, 0);
    };
    const auto ask_for = [&](const command& wanted) {
      send(wanted);
      return *gather(wanted);
    };
    const auto write_all = [&] {
      std::vector<io::archive_entry> entries;
      for (const auto& [name, values] : arrays) {
        const auto split = split_.find(name);
        entries.push_back({name, split == split_.end() ? io::npy_writer::in_c_order(values)
                                                       : in_pieces(map_of(split->second.rows), values,
                                                                   std::distance(split_.begin(), split), ask_for)});
      }
      to_file(std::move(entries));
    };
    lead(write_all, gather);
  }

  [[nodiscard]] bool differs(std::string_view bytes) override {
    const std::string own = runtime::hash_of({bytes});
    std::string first = own;
    among_.rendezvous(call, "a comparison");
    among_.broadcast(first, 0);
    return among_.rendezvous(call, "its result", first == own ? 0 : 1) != 0;
  }

private:
  struct split_array {
    partition rows;
    row_range held;
  };

  static io::npy_writer in_pieces(const row_map& map, const array& local, std::int64_t number,
                                  std::function<array(const command&)> ask_for) {
    const shape extents = with_extent(local, 0, map.total());
    auto row_bytes = static_cast<std::int64_t>(itemsize(local.dtype()));
    for (std::size_t axis = 1; axis < extents.size(); ++axis) row_bytes *= std::max<std::int64_t>(extents[axis], 1);
    const std::int64_t most = std::max<std::int64_t>(piece_bytes / row_bytes, 1);
    return {local.dtype(), extents, [=, ask_for = std::move(ask_for), first = std::int64_t{0}]() mutable {
              const std::int64_t count = std::min(most, extents[0] - first);
              return ask_for({.numbers = {number, std::exchange(first, first + count), count}});
            }};
  }

  void broadcast(command& each) {
    among_.rendezvous(call, "a command of process 0");
    among_.broadcast(&each.what, sizeof each.what, 0);
    among_.broadcast(each.numbers, sizeof each.numbers, 0);
    among_.broadcast(each.text, 0);
  }

  void send(command each) { broadcast(each); }

  command receive() {
    command given;
    broadcast(given);
    has_failed_ = given.what == command::kind::failed;
    if (has_failed_) throw_reported(given);
    return given;
  }

  /// Process 0 does `work`, while the others `follow` each command that it gives.
  void lead(const std::function<void()>& work, const std::function<void(const command&)>& follow) {
    if (!leads()) {
      for (command given = receive(); given.what != command::kind::done; given = receive()) follow(given);
      return;
    }
    try {
      work();
    } catch (const std::exception& failure) {
      send(report_of(failure));
      throw;
    }
    send({command::kind::done});
  }

  channel& among_;
  std::map<std::string, split_array> split_;
  std::vector<std::string> replicated_;  ///< the variables that must be the same on all processes
  io::subject about_{};
  bool has_failed_ = false;  ///< whether the last command said so
};

std::string content_of(const checkpoint::variable& each) {
  if (const auto* const real = std::get_if<double*>(&each.place)) return fmt::format("{}", **real);
  if (const auto* const whole = std::get_if<std::int64_t*>(&each.place)) return fmt::format("{}", **whole);
  if (const auto* const rng = std::get_if<random::generator>(&each.place)) return rng->state();
  if (const auto* const rng = std::get_if<random::generator*>(&each.place)) return (*rng)->state();
  const array& values = *std::get<array*>(each.place);
  return has_value(values) ? content_of(values) : "";
}

}  // namespace

checkpoint::checkpoint(const communicator& among, const std::string& file, const std::vector<variable>& variables,
                       const checkpoint_options& options)
    : lockstep::checkpoint(detail::store_for(among, file, variables, options), file,
                           {variables.begin(), variables.end()}, options) {}

}  // namespace lockstep::mpi

std::shared_ptr<lockstep::detail::checkpoint_store> lockstep::detail::store_for(
    const mpi::communicator& among, const std::string& file, const std::vector<mpi::checkpoint::variable>& variables,
    const checkpoint_options& options) {
  const auto store = std::make_shared<mpi::shared_store>(mpi::channel_of(among), variables);
  std::string arguments = fmt::format("the file '{}', the parameters '{}', and", file, options.parameters);
  for (const auto& each : variables)
    if (!each.is_optional) arguments += fmt::format(" '{}'{}", each.name, each.rows ? " in rows" : "");
  mpi::channel_of(among).rendezvous(mpi::call, arguments);
  for (const auto& each : variables)
    if (!file.empty() && !each.rows && !each.is_optional && store->differs(mpi::content_of(each)))
      mpi::refuse_different(each.name);
  return store;
}
