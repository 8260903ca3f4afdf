// The program records far ahead of the device. So `update` only leaves marks in the device's queue, behind the work
// that has gone there by itself, and a thread shows the last mark that the device has passed.
#include <lockstep/error.hpp>
#include <lockstep/io/progress.hpp>
#include <lockstep/stats.hpp>

#include "os/fork.hpp"
#include "runtime/registry.hpp"

#include <fmt/core.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cmath>
#include <condition_variable>
#include <deque>
#include <thread>
#include <utility>

namespace lockstep {
namespace {

constexpr std::chrono::milliseconds tick{100};
constexpr double quiet_seconds = 0.5, most_seconds_between_lines = 30, seconds_averaged = 30;

std::string time_text(double seconds) {
  if (seconds < 9.95) return fmt::format("{:.1f} s", seconds);
  const long long whole = std::llround(std::min(seconds, 1e12));
  if (whole < 60) return fmt::format("{} s", whole);
  if (whole < 3600) return fmt::format("{} min {:02} s", whole / 60, whole % 60);
  return fmt::format("{} h {:02} min", whole / 3600, whole / 60 % 60);
}

std::string rate_text(double rate) {
  if (rate < 1) return time_text(1 / rate) + " a step";
  return fmt::format("{:.{}f} steps/s", rate, rate < 100 ? 1 : 0);
}

bool can_redraw() {
  const char* const terminal = std::getenv("TERM");
  return isatty(STDERR_FILENO) != 0 && (terminal == nullptr || std::string_view{terminal} != "dumb");
}

int terminal_width() {
  winsize size{};
  return ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0 ? size.ws_col : 80;
}

std::int64_t work_submitted() {
  const statistics now = stats();
  return now.launches + now.operations_interpreted;
}

}  // namespace

class progress::state {
public:
  state(std::int64_t steps, std::string label) : steps_(steps), label_(std::move(label)) {
    if (!label_.empty()) label_ += ' ';
    painter_ = std::thread{[this] { paint_until_stopped(); }};
  }

  [[nodiscard]] std::int64_t steps() const { return steps_; }
  /// A forked child has no painter to stop.
  [[nodiscard]] bool is_inherited() const { return fork_depth_ != os::fork_depth(); }

  void update(std::int64_t steps_done) {
    constexpr std::int64_t most_marks = 1000;  // besides one for each tick
    reported_ = std::clamp<std::int64_t>(steps_done, 0, steps_);
    const std::int64_t submitted = work_submitted();
    const bool has_launched = std::exchange(submitted_, submitted) != submitted;
    if (wants_mark_.load(std::memory_order_relaxed) || (has_launched && reported_ - marked_ > steps_ / most_marks))
      mark();
  }

  void finish() {
    if (is_inherited() || !painter_.joinable()) return;
    if (marked_ < 0) reported_ = steps_;
    device_.synchronize();
    stop();
    const double seconds = now();
    if (!has_painted_ && seconds < quiet_seconds) return;
    done_ = reported_;
    const std::int64_t count = done_ - first_step_;
    paint("in " + time_text(seconds) + (count > 0 ? ", " + rate_text(static_cast<double>(count) / seconds) : ""));
    end_line();
  }

  void stop() {
    if (!painter_.joinable()) return;
    {
      const std::scoped_lock lock{mutex_};
      stopped_ = true;
    }
    wake_.notify_one();
    painter_.join();
  }

  void end_line() {
    if (std::exchange(has_painted_, false) && redraws_) std::fputc('\n', stderr);
  }

private:
  struct pending_mark {
    std::int64_t step;
    std::shared_ptr<runtime::event> point;
  };
  struct sample {
    std::int64_t step;
    double seconds;
  };

  [[nodiscard]] double now() const {
    return std::chrono::duration<double>(std::chrono::steady_clock::now() - start_).count();
  }

  void mark() {
    if (is_inherited() || !painter_.joinable()) return;
    wants_mark_ = false;
    auto point = runtime::state_of(device_).default_stream().record();
    const std::scoped_lock lock{mutex_};
    if (marked_ < 0) {
      // Steps before the first report may be those of an earlier run.
      done_ = first_step_ = reported_ > 1 ? reported_ : 0;
      samples_.push_back({first_step_, first_step_ > 0 ? now() : 0});
    } else {
      marks_.push_back({reported_, std::move(point)});
    }
    marked_ = reported_;
  }

  void paint_until_stopped() {
    double next_paint = quiet_seconds;
    std::unique_lock lock{mutex_};
    while (!wake_.wait_for(lock, tick, [this] { return stopped_; })) {
      wants_mark_ = true;
      const double seconds = now();
      take_passed_marks(seconds);
      if (seconds < next_paint) continue;
      if (!redraws_) next_paint = seconds + std::min(seconds, most_seconds_between_lines);
      paint(estimate(seconds));
    }
  }

  void take_passed_marks(double seconds) {
    try {
      for (; !marks_.empty() && marks_.front().point->done(); marks_.pop_front()) done_ = marks_.front().step;
    } catch (const device_error&) {
      marks_.clear();  // the program's own next wait reports it
    }
    if (!samples_.empty() && done_ != samples_.back().step) samples_.push_back({done_, seconds});
    while (samples_.size() > 2 && samples_[1].seconds < seconds - seconds_averaged) samples_.pop_front();
  }

  [[nodiscard]] std::string estimate(double seconds) const {
    if (samples_.size() < 2 || done_ <= samples_.front().step) return "after " + time_text(seconds);
    // The first steps include the compiles, so they count only until there is something better.
    const sample last = samples_.back(), first = samples_[last.seconds - samples_[1].seconds >= quiet_seconds ? 1 : 0];
    const double rate = static_cast<double>(last.step - first.step) / (last.seconds - first.seconds);
    const double left = static_cast<double>(steps_ - done_) / rate - (seconds - last.seconds);
    return fmt::format("{} left, {}", time_text(std::max(left, 0.0)), rate_text(rate));
  }

  void paint(const std::string& times) {
    has_painted_ = true;
    const double share = steps_ == 0 ? 1 : static_cast<double>(done_) / static_cast<double>(steps_);
    const std::string head = fmt::format("{}{:3}% ", label_, static_cast<int>(100 * share));
    const std::string tail = fmt::format("{}/{}, {}", done_, steps_, times);
    if (!redraws_) {
      std::fputs((head + tail + '\n').c_str(), stderr);
      return;
    }
    // The bar's length does not depend on the times, so that it keeps still.
    constexpr int room_for_times = 42, longest_bar = 40;
    const int width = terminal_width() - 1;
    const auto text = static_cast<int>(head.size() + 2 * fmt::formatted_size("{}", steps_));
    const int length = std::min(width - text - room_for_times, longest_bar);
    const std::string bar =
        length < 5 ? "" : fmt::format("[{:<{}}] ", std::string(static_cast<std::size_t>(share * length), '='), length);
    std::fputs(fmt::format("\r{:.{}}\x1b[K", head + bar + tail, width).c_str(), stderr);
  }

  const std::int64_t steps_;
  std::string label_;
  const device device_ = default_device();
  const std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
  const bool redraws_ = can_redraw();
  const int fork_depth_ = os::fork_depth();

  // The program's thread alone uses these.
  std::int64_t reported_ = 0, marked_ = -1, submitted_ = 0, first_step_ = 0;

  std::atomic<bool> wants_mark_ = true;  ///< set at each tick, so that a loop that launches nothing advances too
  std::mutex mutex_;
  std::condition_variable wake_;
  std::deque<pending_mark> marks_;
  std::deque<sample> samples_;
  std::int64_t done_ = 0;
  bool stopped_ = false, has_painted_ = false;
  std::thread painter_;
};

progress::progress(std::int64_t steps, std::string label) {
  if (steps < 0) throw value_error(fmt::format("ls::progress: the steps are {}, but cannot be negative", steps));
  state_ = std::make_unique<state>(steps, std::move(label));
}

progress::~progress() {
  if (state_->is_inherited()) {
    static_cast<void>(state_.release());
    return;
  }
  state_->stop();
  state_->end_line();
}

void progress::update(std::int64_t steps_done) { state_->update(steps_done); }
void progress::finish() { state_->finish(); }
std::int64_t progress::end() const { return state_->steps(); }

}  // namespace lockstep
