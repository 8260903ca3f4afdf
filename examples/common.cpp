#include "common.hpp"

#include <CLI/CLI.hpp>

#include <charconv>
#include <cmath>
#include <filesystem>

namespace example {
namespace {

constexpr std::uint64_t odd = 0x9e3779b97f4a7c15;

/// With the fewest digits that tell it from any other.
template <class T>
std::string text_of(const T& value) {
  if constexpr (std::is_same_v<T, std::string>) {
    return value;
  } else {
    char digits[32];
    return {digits, std::to_chars(digits, std::end(digits), +value).ptr};
  }
}

/// Unlike `CLI::Range`, it refuses NaN, and an integer may be written as 1e6.
CLI::Validator number_check(const option& limits, bool whole) {
  const auto check = [limits, whole](std::string& text) -> std::string {
    double value = 0;
    if (!CLI::detail::lexical_cast(text, value) || !std::isfinite(value)) return text + " is not a finite number";
    if (value < limits.least) return text + " is too small; the least is " + text_of(limits.least);
    if (value > limits.most) return text + " is too large; the most is " + text_of(limits.most);
    if (whole && value != std::floor(value)) return text + " is not a whole number";
    if (whole) text = text_of(static_cast<std::int64_t>(value));
    return {};
  };
  return {check, ""};
}

CLI::Option* add(CLI::App& app, const option& each) {
  return std::visit(
      [&]<class T>(T* value) {
        if constexpr (std::is_same_v<T, bool>) {
          return app.add_flag(each.names, *value, each.help);
        } else {
          CLI::Option* added = app.add_option(each.names, *value, each.help)->capture_default_str();
          if constexpr (std::is_arithmetic_v<T>) {
            added->transform(number_check(each, std::is_integral_v<T>));
            if (*value < each.least) added->default_str("");  // the program works its default out
          }
          return added;
        }
      },
      each.value);
}

/// Better before a long run than after it.
std::string check_folder(const std::string& file) {
  const std::filesystem::path folder = std::filesystem::path{file}.parent_path();
  return folder.empty() || std::filesystem::is_directory(folder) ? "" : "there is no folder " + folder.string();
}

}  // namespace

int run(int argc, char** argv, const program& self) try {
  request asked;
  std::string device, math;
  CLI::App app{self.about};
  for (const option& each : self.options) {
    CLI::Option* added = add(app, each);
    if (std::holds_alternative<std::string*>(each.value)) added->check(check_folder);
  }
  add(app, {"-o,--png", &asked.png, "Save a picture in this file"})->check(check_folder);
  if (self.resumable) {
    CLI::Option* file =
        add(app, {"--checkpoint", &asked.checkpoint, "Save the run in this .npz, or resume it from there"});
    add(app, {"--save-every", &asked.saving.seconds, "Seconds between checkpoints", 0})
        ->needs(file->check(check_folder));
  }
  add(app, {"-d,--device", &device, "cpu, cuda, cuda:1 or reference; by default the best one"});
  add(app, {"--math", &math, "reproducible, strict or fast"});
  CLI11_PARSE(app, argc, argv);

  asked.saving.parameters = self.about;
  for (const option& each : self.options) {
    const std::string value = std::visit([](const auto* place) { return text_of(*place); }, each.value);
    if (each.defines_run) asked.saving.parameters += std::string{"; "} + each.names + " " + value;
  }
  if (!device.empty()) ls::set_default_device(device);
  if (!math.empty()) ls::set_math_mode(math);
  self.simulate(asked);
  return 0;
} catch (const std::exception& problem) {
  std::fprintf(stderr, "%s: %s\n", std::filesystem::path{argv[0]}.filename().c_str(), problem.what());
  return 1;
}

void announce(const std::string& what) {
  const ls::device device = ls::default_device();
  std::printf("%s, on %s (%s)\n", what.c_str(), device.name().c_str(), device.id().c_str());
  std::fflush(stdout);
}

// Each word is mixed with its position, on the device, so that only the sum comes back.
ls::array checksum_terms(const ls::array& rows, std::int64_t first_row) {
  const ls::array words = ls::astype(ls::reinterpret(ls::ravel(rows), ls::uint32), ls::uint64);
  const std::int64_t first = first_row == 0 || words.size() == 0 ? 0 : words.size() / rows.shape(0) * first_row;
  const ls::array spread = ((ls::arange(words.size(), ls::uint64) + first) << 32 | words) * odd;
  return (spread ^ spread >> 29) * odd;
}

void print_checksum_of_sums(const std::vector<ls::array>& sums) {
  std::uint64_t digest = 0;
  for (const ls::array& each : sums) digest = digest * odd + each.item<std::uint64_t>();
  std::printf("checksum %016llx\n", static_cast<unsigned long long>(digest));
}

void print_checksum(const std::vector<ls::array>& arrays) {
  std::vector<ls::array> sums;
  for (const ls::array& each : arrays) sums.push_back(ls::sum(checksum_terms(each, 0)));
  print_checksum_of_sums(sums);
}

stopwatch::stopwatch() {
  ls::synchronize();
  start_ = std::chrono::steady_clock::now();
}

void stopwatch::stop() {
  ls::synchronize();
  seconds_ = std::chrono::duration<double>(std::chrono::steady_clock::now() - start_).count();
}

void stopwatch::print_speed(double work, const char* unit) const {
  std::printf("speed   %.3g %s a second (%.3f ms)\n", work / seconds_, unit, seconds_ * 1e3);
}

void save_tracks(const std::string& file, const ls::array& x, const ls::array& y) {
  const double left = ls::min(x).item<double>(), bottom = ls::min(y).item<double>();
  const double width = ls::ptp(x).item<double>(), height = ls::ptp(y).item<double>();
  const double pixel = std::max(width / 860, height / 560);
  const auto place = [&](const ls::array& distance) { return ls::astype(distance / pixel + 20, ls::int32); };

  const ls::array light = ls::zeros({static_cast<int>(height / pixel) + 40, static_cast<int>(width / pixel) + 40});
  ls::scatter_add(light, {place(y - bottom), place(x - left)}, 1.0);
  const ls::array glow = ls::sqrt(ls::ndimage::gaussian_filter(light, 0.6));
  ls::save_image(file, ls::flipud(glow), {.colormap = "inferno", .high = ls::quantile(glow, 0.999).item<double>()});
}

}  // namespace example
