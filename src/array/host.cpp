// Elements on their way between the host and an array.
#include "array/host.hpp"

#include <lockstep/array/creation.hpp>

#include "array/checks.hpp"
#include "array/elementwise.hpp"
#include "array/promotion.hpp"
#include "array/recorder.hpp"
#include "array/tape.hpp"
#include "array/waiting.hpp"
#include "runtime/registry.hpp"

#include <complex>

namespace lockstep {
namespace {

using namespace arrays;

void download(const char* call, const array& from, dtype type, void* to) {
  array_state& given = state_of(call, from);
  if (given.size() == 0) return;
  std::shared_ptr<runtime::memory> memory;  // keeps other threads from overwriting it
  std::int64_t offset = 0;
  {
    const recording lock;
    const array dense = given.view.walk->is_dense() && given.type == type ? from : converted(call, given, type);
    array_state& state = state_of(call, dense);
    memory = memory_of(call, state.storage());
    offset = state.view.offset;
  }
  const waiting announced;
  given.device->default_stream().download(to, memory->data() + offset * ir::bytes_of(type),
                                          given.size() * itemsize(type));
  throw_faults(*given.device, memory.get());
}

scalar scalar_at(const std::byte* element, dtype type) {
  const auto as = [&]<class T>(T value) {
    std::memcpy(&value, element, sizeof value);
    return scalar{value};
  };
  return type == complex64    ? as(std::complex<float>{})
         : type == complex128 ? as(std::complex<double>{})
                              : ir::with_type(type, as);
}

}  // namespace

void detail::read_elements(const array& from, dtype type, void* to) { download("to_vector", from, type, to); }

void detail::read_item(const array& from, dtype type, void* to) {
  constexpr const char* call = "array::item";
  const array_state& state = state_of(call, from);
  if (state.size() != 1)
    fail<value_error>(call,
                      "an array of shape {} is not one number; index it, reduce it with ls::any, ls::all or ls::sum, "
                      "or use ls::to_vector",
                      to_string(state.shape()->shape));
  std::array<std::byte, itemsize(complex128)> element{};
  download(call, from, state.type, element.data());
  const std::array<ir::word, 2> words = words_of(call, scalar_at(element.data(), state.type), type);
  const std::size_t bytes = itemsize(ir::part_type(type));
  for (int part = 0; part < ir::part_count(type); ++part)
    std::memcpy(static_cast<std::byte*>(to) + part * bytes, &words[part], bytes);
}

array arrays::make_upload_target(std::size_t count, dtype type, const shape& extents, runtime::device& target) {
  const std::size_t bytes = count * itemsize(type);
  const recording lock;
  const ir::layout* const shape = checked_shape("asarray", extents);
  if (std::cmp_not_equal(shape->size, count))
    fail<value_error>("asarray", "shape {} has {} elements, but {} values were given", to_string(extents), shape->size,
                      count);
  array made = make_storage(target, type, shape);
  if (count == 0) return made;
  tape& pending = tape_for(target);
  pending.make_room_for(bytes);
  try {
    detail::access::state(made)->now.memory = target.allocate(bytes);
  } catch (const out_of_memory&) {
    pending.flush();  // it may hold arrays that the program has dropped
    detail::access::state(made)->now.memory = target.allocate(bytes);
  }
  return made;
}

array detail::upload(const void* elements, std::size_t count, dtype type, const shape& extents, device on) {
  runtime::device& target = runtime::state_of(on);
  array made = make_upload_target(count, type, extents, target);
  if (count > 0)
    target.default_stream().upload(access::state(made)->now.memory->data(), elements, count * itemsize(type));
  return made;
}

void detail::require_row_length(std::size_t length, std::size_t first_length) {
  if (length != first_length)
    fail<value_error>("asarray", "one row has {} values and another {}; all must be equally long", first_length,
                      length);
}

array asarray(const std::vector<bool>& values, device on) {
  const std::vector<unsigned char> bytes(values.begin(), values.end());
  return detail::upload(bytes.data(), bytes.size(), bool_, bytes.size(), on);
}

array to_device(const array& a, device target) {
  const array_state& state = state_of("to_device", a);
  if (a.device() == target) return a;
  std::vector<std::byte> elements(state.size() * itemsize(state.type));
  download("to_device", a, state.type, elements.data());
  return detail::upload(elements.data(), state.size(), state.type, a.shape(), target);
}

array eval(array a) {
  const recording lock;
  array_state& state = state_of("eval", a);
  memory_of("eval", state.storage());
  return a;
}

}  // namespace lockstep
