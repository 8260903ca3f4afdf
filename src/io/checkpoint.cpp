#include <lockstep/array/creation.hpp>
#include <lockstep/array/sharing.hpp>
#include <lockstep/io/checkpoint.hpp>
#include <lockstep/settings.hpp>

#include "io/checkpoint_store.hpp"
#include "io/signals.hpp"
#include "runtime/diagnostics.hpp"

#include <unistd.h>

#include <algorithm>
#include <bit>
#include <chrono>
#include <filesystem>
#include <functional>
#include <set>

namespace lockstep {
namespace {

using detail::has_value;

// A stored format: see docs/files.md. A later version must go on opening this one.
constexpr std::int64_t format_version = 1;
constexpr std::string_view own_prefix = "lockstep/";

std::string own(std::string_view entry, std::string_view variable = {}) {
  return fmt::format("{}{}{}", own_prefix, entry, variable);
}

device host() { return device{"reference"}; }

template <element T>
array from_number(T number) {
  return detail::upload(&number, 1, dtype_of<T>, {}, host());
}

array from_text(std::string_view text) { return detail::upload(text.data(), text.size(), uint8, text.size(), host()); }

std::string form_of(const array& a) {
  return fmt::format("{} of shape {}", to_string(a.dtype()), to_string(a.shape()));
}

/// A checkpoint's entries, checked as they are read.
class saved_run {
public:
  saved_run(detail::checkpoint_store& store, const io::subject& about)
      : store_(store), about_(about), names_(store.open(about)) {}
  saved_run(const saved_run&) = delete;
  saved_run& operator=(const saved_run&) = delete;
  ~saved_run() { store_.close(); }

  [[nodiscard]] const std::vector<std::string>& names() const { return names_; }
  [[nodiscard]] bool contains(const std::string& name) const { return std::ranges::count(names_, name) > 0; }
  array read(const std::string& name, device on) { return store_.read(name, on); }

  template <element T>
  T number(const std::string& name) {
    return entry(name, dtype_of<T>, 0).template item<T>();
  }

  std::string text(const std::string& name) {
    const std::vector<std::uint8_t> bytes = to_vector<std::uint8_t>(entry(name, uint8, 1));
    return {bytes.begin(), bytes.end()};
  }

private:
  array entry(const std::string& name, dtype type, int ndim) {
    if (!contains(name)) about_.refuse("is damaged: it lacks '{}'", name);
    array found = read(name, host());
    if (found.dtype() != type || found.ndim() != ndim)
      about_.refuse("'{}' is {}, which is not the kind of variable that the program has", name, form_of(found));
    return found;
  }

  detail::checkpoint_store& store_;
  const io::subject& about_;
  std::vector<std::string> names_;
};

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
    note_beginnings();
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
    if (due()) save(steps_done);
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
    if (saved_step_ != step_) save(step_);
    release_signals();
  }

  void release_signals() noexcept { delay_.reset(); }

private:
  using clock = std::chrono::steady_clock;

  /// What an array was before the first step.
  struct beginning {
    std::string form;
    /// Set if other names or views reach it. Should a variable still be this array when it is saved, they have seen
    /// every step, so resuming must write into it. Should it not, they still hold what they held.
    array shared;
  };

  static void say(const std::string& text) {
    std::fprintf(stderr, "%slockstep: %s\n", isatty(STDERR_FILENO) != 0 ? "\n" : "", text.c_str());
  }

  [[nodiscard]] bool exists(const std::string& file) const {
    return store_->on_leader([&] { return access(file.c_str(), F_OK) == 0; });
  }

  bool is_due_here() {
    if (std::has_single_bit(++questions_)) forget_dropped_arrays();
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

  void note_beginnings() {
    for (const variable& each : variables_) {
      array* const* const place = std::get_if<array*>(&each.place);
      if (place == nullptr || !has_value(**place)) continue;
      const bool is_shared = !detail::is_sole_owner(**place) && is_writable(**place);
      beginnings_[each.name] = {form_of(**place), is_shared ? **place : array{}};
    }
  }

  void forget_dropped_arrays() {
    for (auto& [name, first] : beginnings_)
      if (has_value(first.shared) && detail::is_sole_owner(first.shared)) first.shared = {};
  }

  [[nodiscard]] std::vector<named_array> entries() const {
    std::vector<named_array> all{{own("version"), from_number(format_version)},
                                 {own("step"), from_number(step_)},
                                 {own("parameters"), from_text(options_.parameters)},
                                 {own("math_mode"), from_text(to_string(get_math_mode()))},
                                 {own("random"), from_text(random::global_generator().state())}};
    for (const auto& [name, place] : variables_) {
      if (const auto* const real = std::get_if<double*>(&place)) all.push_back({name, from_number(**real)});
      if (const auto* const whole = std::get_if<std::int64_t*>(&place)) all.push_back({name, from_number(**whole)});
      if (const auto* const rng = std::get_if<random::generator>(&place))
        all.push_back({name, from_text(rng->state())});
      if (const auto* const values = std::get_if<array*>(&place)) add_array(all, name, **values);
    }
    return all;
  }

  void add_array(std::vector<named_array>& all, const std::string& name, const array& values) const {
    if (!has_value(values)) about_.refuse<value_error>("the array '{}' has no value to save", name);
    all.push_back({name, values});
    if (const auto first = beginnings_.find(name); first == beginnings_.end() || first->second.form != form_of(values))
      all.push_back({own("resized/", name), from_number(true)});
    const auto home = std::ranges::find_if(beginnings_, [&](const auto& each) {
      return has_value(each.second.shared) && detail::is_same_view(each.second.shared, values);
    });
    if (home != beginnings_.end()) all.push_back({own("home/", name), from_text(home->first)});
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

  [[noreturn]] void refuse_other_run(const std::string& difference) const {
    about_.refuse<value_error>("is from another run: {}; remove it, or name another file", difference);
  }

  void check_same_run(saved_run& saved) const {
    if (!saved.contains(own("version"))) about_.refuse("is an archive, but not a checkpoint; name another file");
    if (const auto version = saved.number<std::int64_t>(own("version")); version != format_version)
      about_.refuse<file_error>("has version {}, but this release knows only version {}; use a newer Lockstep", version,
                                format_version);
    if (const std::string parameters = saved.text(own("parameters")); parameters != options_.parameters)
      refuse_other_run(fmt::format("its parameters were '{}', and are now '{}'", parameters, options_.parameters));
    for (const variable& each : variables_)
      if (!saved.contains(each.name)) refuse_other_run(fmt::format("it has no '{}'", each.name));
    for (const std::string& name : saved.names())
      if (!name.starts_with(own_prefix) && std::ranges::count(variables_, name, &variable::name) == 0)
        refuse_other_run(fmt::format("it has '{}', which the program does not list", name));
    if (const std::string mode = saved.text(own("math_mode")); mode != to_string(get_math_mode()))
      runtime::warn_once(fmt::format("{} was saved in the math mode {}, and goes on in {}, so its bits may differ",
                                     about_.file, mode, to_string(get_math_mode())));
  }

  /// Reads all before it changes any variable, so that a damaged file changes none.
  void restore(saved_run& saved) {
    std::vector<std::function<void()>> changes;
    const auto add_generator = [&](const random::generator& rng, const std::string& name) {
      const std::string text = saved.text(name);
      try {
        random::default_rng(0).set_state(text);
      } catch (const value_error& refused) {
        about_.refuse("'{}' is no generator's state ({})", name, refused.what());
      }
      changes.emplace_back([rng, text] { rng.set_state(text); });
    };
    const auto add_number = [&]<class T>(T* place, const std::string& name) {
      changes.emplace_back([place, number = saved.number<T>(name)] { *place = number; });
    };
    add_generator(random::global_generator(), own("random"));
    add_number(&step_, own("step"));
    for (const auto& [name, place] : variables_) {
      if (const auto* const real = std::get_if<double*>(&place)) add_number(*real, name);
      if (const auto* const whole = std::get_if<std::int64_t*>(&place)) add_number(*whole, name);
      if (const auto* const rng = std::get_if<random::generator>(&place)) add_generator(*rng, name);
      if (const auto* const values = std::get_if<array*>(&place)) changes.push_back(read_array(saved, name, **values));
    }
    for (const auto& change : changes) change();
    saved_step_ = step_;
  }

  std::function<void()> read_array(saved_run& saved, const std::string& name, array& place) {
    array values = saved.read(name, has_value(place) ? place.device() : default_device());
    if (const auto first = beginnings_.find(name);
        first != beginnings_.end() && first->second.form != form_of(values) && !saved.contains(own("resized/", name)))
      refuse_other_run(
          fmt::format("its '{}' is {}, and the program's is {}", name, form_of(values), first->second.form));
    const auto first = beginnings_.find(saved.contains(own("home/", name)) ? saved.text(own("home/", name)) : "");
    if (first == beginnings_.end() || !has_value(first->second.shared) || first->second.form != form_of(values))
      return [&place, values] { place = values; };
    return [&place, values, home = first->second.shared] {
      home(ellipsis) = to_device(values, home.device());
      place = home;
    };
  }

  std::shared_ptr<detail::checkpoint_store> store_;
  io::subject about_;
  std::string previous_;
  std::vector<variable> variables_;
  checkpoint_options options_;
  std::map<std::string, beginning> beginnings_;

  bool has_resumed_ = false;
  std::int64_t step_ = 0, saved_step_ = -1;
  std::uint64_t questions_ = 0;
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
void checkpoint::update(std::int64_t steps_done) { state_->update(steps_done); }
void checkpoint::finish() { state_->finish(); }
void checkpoint::release_signals() noexcept { state_->release_signals(); }

}  // namespace lockstep
