// Elements on their way between the host and an array.
#include "numpy/host.hpp"

#include <lockstep/array/creation.hpp>
#include <lockstep/array/views.hpp>
#include <lockstep/detail/late_errors.hpp>
#include <lockstep/detail/ready_items.hpp>

#include "numpy/known_indices.hpp"
#include "runtime/counters.hpp"
#include "runtime/registry.hpp"
#include "trace/axis_order.hpp"
#include "trace/checks.hpp"
#include "trace/promotion.hpp"
#include "trace/recorder.hpp"
#include "trace/tape.hpp"
#include "trace/waiting.hpp"

#include <complex>
#include <numeric>

namespace lockstep {
namespace {

using namespace arrays;

void download(const char* call, const array& from, dtype type, void* to) {
  array_state& given = state_of(call, from);
  if (given.size() == 0) return;
  std::shared_ptr<runtime::memory> memory;  // keeps other threads from overwriting it
  std::int64_t offset = 0;
  compiler::host_copy copy;
  {
    const recording lock;
    const bool is_ready = given.view.layout->is_dense() && given.type == type && !given.is_stored_as_another_type();
    const array dense = is_ready ? another_handle(given) : converted(call, given, type);
    array_state& state = state_of(call, dense);
    copy = tape_for(*state.device).prepare_read(state.storage());
    memory = memory_of(call, state.storage());
    offset = state.view.offset;
  }
  const waiting announced;
  const std::int64_t first = offset * ir::bytes_of(type), bytes = given.size() * ir::bytes_of(type);
  if (copy.block) {
    copy.ready->wait();
    std::memcpy(to, copy.block->data() + copy.offset + first, bytes);
    runtime::count(runtime::counter::bytes_to_host, bytes);
  } else {
    given.device->default_stream().download(to, memory->data() + first, bytes);
  }
  throw_fault_of(given, *memory);
}

/// Other libraries take any byte but 0 as true: a mask from an image often has 255.
bool has_other_bytes_than_0_and_1(const void* elements, std::size_t count) {
  const auto* const bytes = static_cast<const std::uint8_t*>(elements);
  return std::accumulate(bytes, bytes + count, std::uint8_t{0}, std::bit_or{}) > 1;
}

scalar scalar_at(const std::byte* element, dtype type) {
  const auto as = [&]<class T>(T value) {
    std::memcpy(&value, element, sizeof value);
    return scalar{value};
  };
  if (type == complex64) return as(std::complex<float>{});
  if (type == complex128) return as(std::complex<double>{});
  return ir::with_type(type, as);
}

}  // namespace

void detail::read_elements(const array& from, dtype type, void* to) { download("to_vector", from, type, to); }

void detail::preview_error(const array& a) {
  array_state& state = state_of("array", a);
  std::shared_ptr<runtime::memory> memory;
  {
    const recording lock;
    memory = memory_of("array", state.storage());
  }
  if (!memory || !memory->verdict) return;
  const waiting announced;
  state.device->default_stream().synchronize();
  throw_fault_of(state, *memory, reading::preview);
}

bool detail::read_ready_item(const array& from, void* to) {
  array_state& state = sizeless_state_of("array::item", from);
  const recording lock;
  // An array with a number may have had a write that failed.
  if (state.is_lazy || state.size() != 1 || state.is_stored_as_another_type() || state.storage().number != 0)
    return false;
  const std::byte* const element = tape_for(*state.device).ready_element(state.storage(), state.view.offset);
  if (element == nullptr) return false;
  std::memcpy(to, element, itemsize(state.type));
  runtime::count(runtime::counter::bytes_to_host, ir::bytes_of(state.type));
  return true;
}

void detail::read_item(const array& from, dtype type, void* to) {
  constexpr const char* call = "array::item";
  const array_state& state = state_of(call, from);
  if (state.size() != 1)
    fail<value_error>(call,
                      "an array of shape {} is not one number; index it, reduce it with ls::any, ls::all or ls::sum, "
                      "or use ls::to_vector",
                      to_string(state.shape()->shape));
  std::array<std::byte, itemsize(complex128)> element{};
  if (!read_ready_item(from, element.data())) download(call, from, state.type, element.data());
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
  if (type == bool_ && has_other_bytes_than_0_and_1(elements, count))
    return upload(elements, count, uint8, extents, on) != 0;
  runtime::device& target = runtime::state_of(on);
  array made = make_upload_target(count, type, extents, target);
  if (count > 0)
    target.default_stream().upload(access::state(made)->now.memory->data(), elements, count * itemsize(type));
  remember_indices(made, elements);
  return made;
}

array detail::upload(const void* elements, dtype type, const shape& extents, const std::vector<int>& stored,
                     device on) {
  const axis_order order{stored};
  const std::size_t count = std::accumulate(extents.begin(), extents.end(), std::size_t{1}, std::multiplies{});
  return order.restored(upload(elements, count, type, order.permuted(std::vector(extents.begin(), extents.end())), on));
}

std::vector<int> detail::stored_axes(const shape& extents, const std::vector<std::int64_t>& strides) {
  const recording lock;
  ir::axis_list axes = checked_shape("asarray", extents)->axes();
  for (int k = 0; k < axes.size(); ++k) axes[k].stride = strides[k];
  return axis_order::of_operand(ir::intern(axes)).stored(axes.size());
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
  const std::vector<int> stored = detail::stored_axes(a.shape(), strides_of(a));
  download("to_device", transpose(a, stored), state.type, elements.data());
  return detail::upload(elements.data(), state.type, a.shape(), stored, target);
}

array eval(array a) {
  const recording lock;
  memory_of("eval", state_of("eval", a).storage());
  return a;
}

}  // namespace lockstep
