#include <lockstep/io/checkpoint.hpp>
#include <lockstep/settings.hpp>

#include "io/checkpoint_arrays.hpp"
#include "io/checkpoint_generators.hpp"
#include "io/signals.hpp"
#include "runtime/diagnostics.hpp"

#include <unistd.h>

#include <algorithm>
#include <bit>
#include <chrono>
#include <filesystem>
#include <set>

namespace lockstep {
namespace {

using io::from_number, io::from_text, io::own, io::own_prefix, io::saved_run;

// A stored format: see docs/files.md. A later version must go on opening this one.
constexpr std::int64_t format_version = 1;

}  // namespace

class checkpoint::state {
public:
  state(std::shared_ptr<detail::checkpoint_store> store, std::string file, std::vector<variable> variables,
        checkpoint_options options)
      : store_(std::move(store)),
        about_{"checkpoint", std::move(file)},
        variables_(std::move(variables)),
        options_(std::move(options)) {
    check_arguments();
    if (about_.file.empty()) return;
    // The program may change its folder later.
    about_.file = std::filesystem::absolute(about_.file);
    previous_ = std::filesystem::path{about_.file}.replace_extension(
        ".previous" + std::filesystem::path{about_.file}.extension().string());
    requests_.emplace();
    arrays_.emplace(variables_);
    generators_.emplace(variables_);
    has_resumed_ = exists(about_.file);
    if (has_resumed_) resume();
    store_->on_leader([&] {
      const io::output_file trial{about_};  // if it cannot be written, that shows now and not after hours
      return true;
    });
  }

  [[nodiscard]] bool has_resumed() const { return has_resumed_; }
  [[nodiscard]] std::int64_t step() const { return step_; }

  void begin(std::int64_t count) {
    if (step_ > std::max<std::int64_t>(count, 0))
      about_.refuse<value_error>(
          "the run is at step {}, past the {} that are asked for; ask for more, or remove the file", step_, count);
    if (!about_.file.empty() && !delay_) delay_.emplace();
  }

  bool due() { return !about_.file.empty() && store_->any(is_due_here()); }

  void update(std::int64_t steps_done) {
    step_ = steps_done;
    if (!is_checked_) check();
    if (due()) save(steps_done);
  }

  void check() {
    is_checked_ = true;
    if (about_.file.empty()) return;
    arrays_->check_overlaps(about_);
    if (store_->is_shared()) store_->check(entries());
  }

  void save(std::int64_t steps_done) {
    if (steps_done < 0) about_.refuse<value_error>("the step is {}, but cannot be negative", steps_done);
    step_ = steps_done;
    if (about_.file.empty()) return;
    requests_seen_ = io::save_requests::count();
    try {
      store_->write(entries(), [&](std::vector<io::archive_entry> all) {
        io::output_file out{about_};
        io::write_archive(out, std::move(all), false);
        out.commit_durably(previous_);
      });
    } catch (const std::exception& failure) {
      last_save_ = clock::now();
      if (io::stop_delay::held() != 0) say(failure.what());  // the signal may end the process before a `catch`
      throw;
    }
    saved_step_ = step_;
    last_save_ = clock::now();
    if (io::stop_delay::held() == 0) return;
    if (store_->leads()) say(fmt::format("saved step {} in {}; run again to resume", step_, about_.file));
    release_signals();
  }

  void finish() {
    if (saved_step_ != step_ && unfinished_step_ != step_) save(step_);
    release_signals();
  }

  void leave_loop(std::int64_t count) noexcept {
    if (step_ < count) unfinished_step_ = step_;
    release_signals();
  }

  void release_signals() noexcept { delay_.reset(); }

private:
  using clock = std::chrono::steady_clock;

  static void say(const std::string& text) {
    std::fprintf(stderr, "%slockstep: %s\n", isatty(STDERR_FILENO) != 0 ? "\n" : "", text.c_str());
  }

  [[nodiscard]] bool exists(const std::string& file) const {
    return store_->on_leader([&] { return access(file.c_str(), F_OK) == 0; });
  }

  bool is_due_here() {
    ++checks_;
    // Only at powers of two, which costs a long loop nothing.
    if (std::has_single_bit(checks_)) arrays_->forget_dropped();
    // Without a delay of its own, it has saved for a signal that still waits for another checkpoint.
    if (io::stop_delay::held() != 0) return delay_.has_value();
    if (!delay_) delay_.emplace();
    return io::save_requests::count() != requests_seen_ ||
           std::chrono::duration<double>(clock::now() - last_save_).count() >= options_.seconds;
  }

  void check_arguments() const {
    if (!(options_.seconds >= 0))
      about_.refuse<value_error>("the seconds between saves are {}, but must be 0 or more", options_.seconds);
    std::set<std::string_view> names;
    for (const variable& each : variables_) {
      if (each.name.empty() || each.name.starts_with(own_prefix))
        about_.refuse<value_error>("a variable cannot be called '{}'", each.name);
      if (!names.insert(each.name).second) about_.refuse<value_error>("two variables are called '{}'", each.name);
    }
  }

  [[nodiscard]] std::vector<named_array> entries() const {
    std::vector<named_array> all{{own("version"), from_number(format_version)},
                                 {own("step"), from_number(step_)},
                                 {own("parameters"), from_text(options_.parameters)},
                                 {own("math_mode"), from_text(to_string(get_math_mode()))}};
    generators_->add_entries(all, *store_, about_);
    arrays_->add_entries(all, *store_, about_);
    for (const variable& each : variables_) {
      if (const auto* const real = std::get_if<double*>(&each.place)) all.push_back({each.name, from_number(**real)});
      if (const auto* const whole = std::get_if<std::int64_t*>(&each.place))
        all.push_back({each.name, from_number(**whole)});
      if (each.note != nullptr && !each.note->empty()) all.push_back({own("note/", each.name), from_text(*each.note)});
    }
    return all;
  }

  void resume() {
    try {
      saved_run saved{*store_, about_};
      check_same_run(saved);
      restore(saved);
    } catch (const format_error& damage) {
      if (!exists(previous_)) throw;
      throw format_error(
          fmt::format("{}; to go on from the save before, put {} in its place", damage.what(), previous_));
    }
  }

  /// An optional array has no entry of its own, so it does not count.
  [[nodiscard]] bool lists(const std::string& name) const {
    const auto found = std::ranges::find(variables_, name, &variable::name);
    return found != variables_.end() && !(found->is_optional && std::holds_alternative<array*>(found->place));
  }

  void check_same_run(saved_run& saved) const {
    if (!saved.contains(own("version"))) about_.refuse("is an archive, but not a checkpoint; name another file");
    if (const auto version = saved.number<std::int64_t>(own("version")); version != format_version)
      about_.refuse<file_error>("has version {}, but this release knows only version {}; use a newer Lockstep", version,
                                format_version);
    if (const std::string parameters = saved.text(own("parameters")); parameters != options_.parameters)
      saved.refuse_other_run(
          fmt::format("its parameters were '{}', and are now '{}'", parameters, options_.parameters));
    for (const variable& each : variables_)
      if (!each.is_optional && !saved.contains(each.name))
        saved.refuse_other_run(fmt::format("it has no '{}'", each.name));
    for (const std::string& name : saved.names())
      if (!name.starts_with(own_prefix) && !lists(name))
        saved.refuse_other_run(fmt::format("it has '{}', which the program does not list", name));
    if (const std::string mode = saved.text(own("math_mode")); mode != to_string(get_math_mode()))
      runtime::warn_once(fmt::format("{} was saved in the math mode {}, and goes on in {}, so its bits may differ",
                                     about_.file, mode, to_string(get_math_mode())));
  }

  /// Reads all before it changes any variable, so that a damaged file changes none.
  void restore(saved_run& saved) {
    io::changes changes;
    const auto add_number = [&]<class T>(T* place, const std::string& name) {
      changes.emplace_back([place, number = saved.number<T>(name)] { *place = number; });
    };
    add_number(&step_, own("step"));
    generators_->read(saved, *store_, changes);
    arrays_->read(saved, changes);
    for (const variable& each : variables_) {
      if (const auto* const real = std::get_if<double*>(&each.place)) add_number(*real, each.name);
      if (const auto* const whole = std::get_if<std::int64_t*>(&each.place)) add_number(*whole, each.name);
    }
    for (const std::string& name : saved.variables_with("note/")) {
      const std::string text = saved.text(own("note/", name));
      const auto noted = std::ranges::find(variables_, name, &variable::name);
      if (noted != variables_.end() && noted->note != nullptr)
        changes.emplace_back([note = noted->note, text] { *note = text; });
    }
    for (const auto& change : changes) change();
    saved_step_ = step_;
  }

  std::shared_ptr<detail::checkpoint_store> store_;
  io::subject about_;
  std::string previous_;
  std::vector<variable> variables_;
  checkpoint_options options_;
  std::optional<io::checkpoint_arrays> arrays_;  ///< both are there unless the file's name is empty
  std::optional<io::checkpoint_generators> generators_;

  bool has_resumed_ = false, is_checked_ = false;
  std::int64_t step_ = 0, saved_step_ = -1;
  std::int64_t unfinished_step_ = -1;  ///< one that the loop left halfway, so the variables are those of no step
  std::uint64_t checks_ = 0;
  clock::time_point last_save_ = clock::now();
  unsigned requests_seen_ = io::save_requests::count();
  std::optional<io::save_requests> requests_;
  std::optional<io::stop_delay> delay_;
};

checkpoint::checkpoint(std::string file, std::vector<variable> variables, checkpoint_options options)
    : checkpoint(std::make_shared<detail::checkpoint_store>(), std::move(file), std::move(variables),
                 std::move(options)) {}

checkpoint::checkpoint(std::shared_ptr<detail::checkpoint_store> store, std::string file,
                       std::vector<variable> variables, checkpoint_options options)
    : state_(std::make_unique<state>(std::move(store), std::move(file), std::move(variables), std::move(options))) {}

checkpoint::~checkpoint() = default;

checkpoint::step_range checkpoint::steps(std::int64_t count) {
  state_->begin(count);
  return {*this, count};
}

bool checkpoint::has_resumed() const { return state_->has_resumed(); }
std::int64_t checkpoint::step() const { return state_->step(); }
bool checkpoint::due() { return state_->due(); }
void checkpoint::save(std::int64_t steps_done) { state_->save(steps_done); }
void checkpoint::check() { state_->check(); }
void checkpoint::leave_loop(std::int64_t count) noexcept { state_->leave_loop(count); }
void checkpoint::update(std::int64_t steps_done) { state_->update(steps_done); }
void checkpoint::finish() { state_->finish(); }
void checkpoint::release_signals() noexcept { state_->release_signals(); }

}  // namespace lockstep
