#include "exec/executable.hpp"

#include "exec/planner.hpp"

#include <algorithm>

namespace lockstep::compiler {
namespace {

std::vector<ir::word> words_of(const computation& made) {
  std::vector<ir::word> words = made.scalars;
  words.insert(words.end(), made.table.begin(), made.table.end());
  return words;
}

std::size_t steps_in(const plan& whole) {
  std::size_t count = whole.steps.size();
  for (const step& each : whole.steps)
    if (each.loop) count += steps_in(*each.loop->body);
  return count;
}

}  // namespace

executable::executable(planner& plans, std::shared_ptr<const plan> steps, const computation& made,
                       std::vector<ir::word> given, const executable* earlier)
    : plans_(plans),
      steps_(std::move(steps)),
      scalar_count_(made.scalars.size()),
      words_(words_of(made)),
      map_({std::move(given), words_}) {
  if (earlier != nullptr && earlier->steps_ == steps_ && earlier->scalar_count_ == scalar_count_)
    map_.generalise(earlier->map_.model());
}

bool executable::take_scalars(std::span<const ir::word> given) {
  if (!map_.fits(given)) return false;
  map_.update(given, words_);
  return true;
}

const assignment& executable::assignment_for(const values& inputs, bool may_overwrite) {
  const auto buffer_for = [&](int origin) {
    const bool is_disposable = may_overwrite && inputs[origin].use_count() == 1;
    return buffer{inputs[origin]->bytes(), is_disposable ? 1 : 2};
  };
  // A routine asks for scratch memory only once it is ready.
  assignments_.remove_if([](const known_assignment& each) { return !each.assigned.missing_routines.empty(); });
  for (known_assignment& each : assignments_) {
    if (!std::ranges::equal(each.inputs, input_origins, {}, {}, buffer_for)) continue;
    std::erase_if(each.assigned.missing_kernels, [](const launch* kernel) { return kernel->entry->is_ready(); });
    return each.assigned;
  }

  constexpr std::size_t most_assignments = 4;
  if (assignments_.size() == most_assignments) assignments_.pop_back();
  std::vector<buffer> buffers(input_origins.size());
  std::ranges::transform(input_origins, buffers.begin(), buffer_for);
  assignments_.push_front({buffers, assign_buffers(*steps_, buffers, scalars(), table())});
  return assignments_.front().assigned;
}

std::size_t executable::bytes() const {
  constexpr std::size_t usual_bytes_of_a_step = 1 << 10, copies_of_a_word = 3;
  return usual_bytes_of_a_step * steps_in(*steps_) + copies_of_a_word * sizeof(ir::word) * words_.size();
}

void executable::start_compiles(const assignment& assigned) const {
  for (const launch* const each : assigned.missing_kernels)
    if (each->entry->needs_a_job()) compile_unawaited(plans_.job_for(*each));
}

}  // namespace lockstep::compiler
