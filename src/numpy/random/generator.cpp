// Seeds, saved states, and the generator of the old interface.
#include "trace/generator.hpp"

#include <lockstep/array/creation.hpp>
#include <lockstep/kernel/philox.hpp>

#include "numpy/random/draw.hpp"
#include "trace/checks.hpp"
#include "trace/recorder.hpp"

#include <unistd.h>

#include <algorithm>
#include <charconv>

namespace lockstep::random {
namespace {

using namespace arrays;

// A stored format: see docs/random.md. A later version must go on opening this one.
constexpr std::string_view algorithm = "Philox4x32-10";
constexpr std::uint64_t state_version = 1;

/// The text of a value in a flat JSON object, or nothing.
std::string_view field_of(std::string_view object, std::string_view name) {
  const auto skip_spaces = [&] { object.remove_prefix(std::min(object.find_first_not_of(" \t\r\n"), object.size())); };
  const std::size_t at = object.find(fmt::format("\"{}\"", name));
  if (at == std::string_view::npos) return {};
  object.remove_prefix(at + name.size() + 2);
  skip_spaces();
  if (!object.starts_with(':')) return {};
  object.remove_prefix(1);
  skip_spaces();
  const std::size_t past = object.find_first_of(",} \t\r\n");  // there is none if the text was cut short
  return past == std::string_view::npos ? std::string_view{} : object.substr(0, past);
}

std::uint64_t number_in(const char* call, std::string_view saved, std::string_view name) {
  const std::string_view text = field_of(saved, name);
  std::uint64_t number = 0;
  const auto [past, fault] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (fault != std::errc{} || past != text.data() + text.size())
    fail<value_error>(call, "the state has no \"{}\" from 0 to 2^64 - 1; pass all that state() gave", name);
  return number;
}

/// A body is recorded once for all iterations, so what it does to a generator on the host could not equal the plain
/// loop.
void require_outside_loops(const char* call) {
  if (this_thread().innermost != nullptr)
    fail<value_error>(call, "it cannot be called in the body of a loop; call it before or after");
}

void restart(const char* call, const generator& target, std::uint64_t seed, std::uint64_t draws) {
  const recorder_lock lock;
  require_outside_loops(call);
  detail::generator_state& stream = *stream_of(call, target);
  stream.seed = seed;
  stream.draws = draws;
}

std::uint64_t system_seed() {
  std::uint64_t seed = 0;
  if (getentropy(&seed, sizeof seed) != 0)
    fail<error>("random::default_rng", "the operating system gave no random bytes; pass a seed");
  return seed;
}

generator make_generator(std::uint64_t seed, std::optional<device> on, std::uint64_t birth) {
  return detail::access::make<generator>(
      std::make_shared<detail::generator_state>(detail::generator_state{seed, on, birth}));
}

}  // namespace

parameter::parameter(const std::vector<double>& values)
    : state_{.values = asarray(values, device{"reference"}), .on_host = true} {}

parameter parameter::from_host(array values) {
  parameter made{std::move(values)};
  made.state_.on_host = true;
  return made;
}

const std::shared_ptr<detail::generator_state>& stream_of(const char* call, const generator& from) {
  const std::shared_ptr<detail::generator_state>& own = detail::access::state(from);
  if (!own) fail<value_error>(call, "the generator has been moved from");
  return own->rows ? own->rows->of : own;
}

generator rows_of(const char* call, const generator& whole, std::int64_t first, std::int64_t count,
                  std::int64_t total) {
  generator made = make_generator(0, {}, 0);
  detail::access::state(made)->rows = {stream_of(call, whole), first, count, total};
  return made;
}

generator default_rng(std::uint64_t seed, std::optional<device> on) {
  const recorder_lock lock;
  return make_generator(seed, on, bodies_opened());
}

// Even if a loop's body makes it, it does not start anew on each iteration: the plain loop would have a new seed.
generator default_rng() { return make_generator(system_seed(), {}, 0); }

std::uint64_t mix_seeds(std::span<const std::uint64_t> numbers) {
  std::uint64_t mixed = detail::math::draw_key(numbers.size(), 0);
  for (const std::uint64_t each : numbers) mixed = detail::math::draw_key(mixed ^ each, 0);
  return mixed;
}

std::vector<generator> generator::spawn(int count) const {
  constexpr const char* call = "random::generator::spawn";
  if (count < 0) fail<value_error>(call, "the count is {}, but cannot be negative", count);
  const recorder_lock lock;
  require_outside_loops(call);
  detail::generator_state& stream = *stream_of(call, *this);
  const philox seeds{stream.seed, stream.draws++};
  std::vector<generator> children;
  for (int k = 0; k < count; ++k) {
    const auto words = seeds.bits(k);
    const generator child = default_rng(std::uint64_t{words[0]} << 32 | words[1], stream.on);
    const auto& rows = state_->rows;
    children.push_back(rows ? rows_of(call, child, rows->first, rows->count, rows->total) : child);
  }
  return children;
}

std::string generator::state() const {
  constexpr const char* call = "random::generator::state";
  const recorder_lock lock;
  require_outside_loops(call);
  const detail::generator_state& stream = *stream_of(call, *this);
  return fmt::format(R"({{"bit_generator": "{}", "version": {}, "seed": {}, "draws": {}}})", algorithm, state_version,
                     stream.seed, stream.draws);
}

void generator::set_state(std::string_view saved) const {
  constexpr const char* call = "random::generator::set_state";
  if (field_of(saved, "bit_generator") != fmt::format("\"{}\"", algorithm))
    fail<value_error>(call, "this is not the state of a {} generator; another library's state cannot be used",
                      algorithm);
  if (const std::uint64_t version = number_in(call, saved, "version"); version != state_version)
    fail<value_error>(call, "the state has version {}, but this release knows only version {}; use a newer Lockstep",
                      version, state_version);
  restart(call, *this, number_in(call, saved, "seed"), number_in(call, saved, "draws"));
}

const generator& global_generator() {
  static const generator* const only = new generator{default_rng()};  // arrays in globals may still draw at exit
  return *only;
}

void seed(std::uint64_t value) { restart("random::seed", global_generator(), value, 0); }
array rand(const shape& extents, dtype type) { return global_generator().random(extents, type); }
array randn(const shape& extents, dtype type) { return global_generator().standard_normal(extents, type); }

array randint(const parameter& low, const parameter& high, const shape& extents, dtype type) {
  return global_generator().integers(low, high, extents, type);
}

array uniform(const parameter& low, const parameter& high, const shape& extents, dtype type) {
  return global_generator().uniform(low, high, extents, type);
}

array normal(const parameter& loc, const parameter& scale, const shape& extents, dtype type) {
  return global_generator().normal(loc, scale, extents, type);
}

}  // namespace lockstep::random
