// Where arrays meet kernels and buffers.
#include <lockstep/array/creation.hpp>
#include <lockstep/detail/array_argument.hpp>

#include "array/checks.hpp"
#include "array/recorder.hpp"
#include "array/tape.hpp"
#include "runtime/registry.hpp"
#include "runtime/storage.hpp"

#include <algorithm>

namespace lockstep {
namespace {

using namespace arrays;

/// A buffer's elements, as the memory of an array.
class buffer_memory final : public runtime::memory {
public:
  explicit buffer_memory(detail::region part) : part_(std::move(part)), block_(part_.owner->share_with_arrays()) {}

  [[nodiscard]] std::byte* data() const override { return part_.data; }
  [[nodiscard]] std::size_t bytes() const override { return part_.bytes; }
  void keep_until(std::shared_ptr<runtime::event> point) override { block_->keep_until(std::move(point)); }

private:
  detail::region part_;
  std::shared_ptr<runtime::memory> block_;
};

void check_parameter(array_state& given, detail::array_parameter wanted) {
  const auto refuse = [](const std::string& problem) { return "queue.launch: " + problem; };
  if (given.type != wanted.type)
    throw type_error(
        refuse(fmt::format("the kernel takes elements of {}, but the array has {}; convert it with ls::astype",
                           to_string(wanted.type), to_string(given.type))));
  if (wanted.rank == 0 && !given.view.walk->is_dense())
    throw value_error(
        refuse("the array's elements do not lie side by side, as an ls::span's must; take an ls::mdspan, or pass "
               "ls::copy of it"));
  if (wanted.rank != 0 && wanted.rank != given.view.walk->rank())
    throw value_error(
        refuse(fmt::format("the kernel takes an ls::mdspan of {} axes, but the array has shape {}; use ls::reshape",
                           wanted.rank, to_string(given.shape()->shape))));
  if (wanted.writes && !given.writable)
    throw value_error(refuse("the array is read-only, because its elements repeat; take it with const elements"));
  if (this_thread().innermost != nullptr)
    throw value_error(
        refuse("a kernel cannot be given an array in the body of ls::while_loop or ls::repeat; write a plain loop"));
}

}  // namespace

array detail::share(const region& elements, dtype type, const shape& extents) {
  runtime::device& on = runtime::state_of(elements.owner->home().device());
  auto memory = std::make_shared<buffer_memory>(elements);
  const recording lock;
  const ir::layout* const shape = checked_shape("asarray", extents);
  if (ir::value_type{type, shape}.bytes() != elements.bytes)
    fail<value_error>("asarray", "shape {} has {} elements, but the buffer has {}", to_string(extents), shape->size,
                      elements.bytes / itemsize(type));
  array made = make_storage(on, type, shape);
  array_state& storage = *access::state(made);
  storage.birth = 0;  // it is outside every loop
  if (shape->size > 0) storage.now.memory = storage.home = std::move(memory);
  return made;
}

void* detail::lend_array(launch_context& launch, const array& argument, array_parameter wanted, index_t* extents,
                         index_t* strides) {
  array_state& given = state_of("queue::launch", argument);
  check_parameter(given, wanted);
  extents[0] = given.size();
  std::copy_n(given.view.walk->shape.begin(), wanted.rank, extents);
  std::copy_n(given.view.walk->strides.begin(), wanted.rank, strides);

  runtime::memory* memory = nullptr;
  if (given.size() > 0) {
    const recording lock;
    array_state& storage = given.storage();
    tape_for(*given.device).flush();
    // A kernel would write behind the back of all that shares this version: another thread's tape, or an equal array.
    // One that only reads gets the copy too, since a later argument may be a view that it writes.
    if (const auto& present = memory_of("queue::launch", storage); !storage.home && present.use_count() > 1) {
      const std::size_t bytes = ir::value_type{storage.type, storage.now.whole}.bytes();
      std::shared_ptr<runtime::memory> own = given.device->allocate(bytes);
      given.device->default_stream().copy(own->data(), present->data(), bytes);
      storage.now.memory = std::move(own);
    }
    memory = storage.now.memory.get();
  }
  // Held through the array, so that a second view of it in this launch does not look like another reader.
  launch.use_in_default_order(argument.device(), {std::make_shared<array>(argument), memory});
  return memory == nullptr ? nullptr : memory->data() + given.view.offset * ir::bytes_of(given.type);
}

}  // namespace lockstep
