// Where arrays meet kernels, buffers and other libraries.
#include <lockstep/array/sharing.hpp>
#include <lockstep/detail/array_argument.hpp>

#include "numpy/alignment.hpp"
#include "numpy/shapes/tools.hpp"
#include "runtime/memory/storage.hpp"
#include "runtime/registry.hpp"
#include "trace/recorder.hpp"
#include "trace/stored_type.hpp"
#include "trace/tape.hpp"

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
  void refuse_if_mapped(bool writes, std::string_view call) const override {
    part_.owner->refuse_if_mapped(part_, writes, call);
  }

private:
  detail::region part_;
  std::shared_ptr<runtime::memory> block_;
};

/// Another library's elements, as the memory of an array.
class foreign_memory final : public runtime::memory {
public:
  foreign_memory(runtime::device& on, std::byte* data, std::size_t bytes, std::shared_ptr<void> owner)
      : device_(&on), data_(data), bytes_(bytes), owner_(std::move(owner)) {}
  foreign_memory(const foreign_memory&) = delete;
  foreign_memory& operator=(const foreign_memory&) = delete;

  /// The owner knows nothing of our queue, and may reuse the memory at once.
  ~foreign_memory() override {
    try {
      device_->default_stream().record()->wait_quietly();
    } catch (const device_error&) {
      // The GPU is lost, and its next use says so.
    }
  }

  [[nodiscard]] std::byte* data() const override { return data_; }
  [[nodiscard]] std::size_t bytes() const override { return bytes_; }

private:
  runtime::device* device_;
  std::byte* data_;
  std::size_t bytes_;
  std::shared_ptr<void> owner_;
};

/// Computes the storage into memory that nothing else reads. Otherwise whoever writes there would do it behind the
/// back of all that shares this version: another thread's tape, or an equal array.
const std::shared_ptr<runtime::memory>& memory_of_its_own(const char* call, array_state& storage) {
  tape_for(*storage.device).flush();
  if (const auto& present = memory_of(call, storage); !storage.home && present.use_count() > 1) {
    const std::size_t bytes = ir::value_type{storage.type, storage.now.whole}.bytes();
    std::shared_ptr<runtime::memory> own = storage.device->allocate(bytes);
    storage.device->default_stream().copy(own->data(), present->data(), bytes);
    own->verdict = present->verdict;
    storage.now.memory = std::move(own);
  }
  storage.stamp = 0;
  return storage.now.memory;
}

/// From now on the storage lies in this memory, which others see too.
void adopt_memory(array_state& storage, std::shared_ptr<runtime::memory> memory) {
  storage.birth = 0;  // it is outside every loop
  if (storage.size() > 0) storage.home = std::move(memory);
  storage.now.memory = storage.home;
  expect_any_bytes(storage);
}

void check_parameter(const array_state& given, detail::array_parameter wanted) {
  if (given.type != wanted.type)
    throw type_error(
        fmt::format("queue.launch: the kernel takes elements of {}, but the array has {}; convert it with ls::astype",
                    to_string(wanted.type), to_string(given.type)));
  if (wanted.rank == 0 && !given.view.layout->is_dense())
    throw value_error(
        "queue.launch: the array's elements do not lie side by side in C order, as an ls::span's must; take an "
        "ls::mdspan, or pass ls::copy of it");
  if (wanted.rank != 0 && wanted.rank != given.view.layout->rank())
    throw value_error(fmt::format(
        "queue.launch: the kernel takes an ls::mdspan of {} axes, but the array has shape {}; use ls::reshape",
        wanted.rank, to_string(given.shape()->shape)));
  if (wanted.writes && !given.writable)
    throw value_error("queue.launch: the array is read-only, because its elements repeat; take it with const elements");
  if (this_thread().innermost != nullptr)
    throw value_error(
        "queue.launch: a kernel cannot be given an array in the body of ls::while_loop or ls::repeat; write a plain "
        "loop");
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
  adopt_memory(*access::state(made), std::move(memory));
  return made;
}

bool is_writable(const array& a) { return state_of("is_writable", a).writable; }

std::optional<array> base(const array& a) {
  array_state& state = state_of("base", a);
  if (&state.storage() == &state) return std::nullopt;
  return state.base;
}

bool detail::is_sole_owner(const array& a) {
  array_state& state = state_of("array", a);
  return state.handles == 1 && state.storage().handles == 1 && !state.storage().home;
}

void*& detail::wrapper_of(const array& a) { return sizeless_state_of("array", a).storage().wrapper; }

bool detail::is_view(const array& a) { return access::state(sizeless_state_of("array", a).base) != nullptr; }

shared_elements share(const array& a) {
  array_state& given = state_of("share", a);
  shared_elements lent{nullptr, given.type, a.shape(), strides_of(a), a.device(), given.writable, nullptr};
  if (given.size() == 0) return lent;
  std::shared_ptr<runtime::memory> memory;
  {
    const recording lock;
    array_state& storage = given.storage();
    memory = memory_of_its_own("share", storage);
    adopt_memory(storage, memory);
  }
  // A CPU's queue means nothing to the borrower, and a failed check must not pass unseen.
  if (!lent.on.is_accelerator() || memory->verdict) given.device->default_stream().synchronize();
  throw_fault_of(given, *memory);
  lent.first = memory->data() + given.view.offset * ir::bytes_of(given.type);
  lent.owner = std::move(memory);
  return lent;
}

array asarray(shared_elements lent) {
  constexpr const char* call = "asarray";
  runtime::device& on = runtime::state_of(lent.on);
  const auto element_bytes = static_cast<std::int64_t>(itemsize(lent.type));
  if (lent.strides.size() != lent.extents.size())
    fail<value_error>(call, "shape {} needs a stride for each axis, not {}", to_string(lent.extents),
                      lent.strides.size());
  const recording lock;
  if (const ir::layout* const shape = checked_shape(call, lent.extents); shape->size == 0)
    return make_storage(on, lent.type, shape);
  if (lent.first == nullptr || reinterpret_cast<std::uintptr_t>(lent.first) % itemsize(ir::part_type(lent.type)) != 0)
    fail<value_error>(call, "elements of {} cannot lie at address {}; lend an aligned copy", to_string(lent.type),
                      lent.first);
  on.check_pointer(lent.first);

  ir::axis_list axes;
  for (std::size_t k = 0; k < lent.extents.size(); ++k) axes.push_back({lent.extents[k], lent.strides[k]});
  const ir::layout* const layout = ir::intern(axes);
  const std::int64_t reached = layout->high - layout->low + 1;
  const array whole =
      make_storage(on, lent.type, layout->packed != nullptr ? layout->packed : checked_shape(call, reached));
  array_state& storage = *detail::access::state(whole);
  std::byte* const lowest = static_cast<std::byte*>(lent.first) + layout->low * element_bytes;
  adopt_memory(storage, std::make_shared<foreign_memory>(on, lowest, reached * element_bytes, std::move(lent.owner)));
  return make_view(storage, {layout, -layout->low}, lent.writable && is_one_to_one(layout));
}

void* detail::lend_array(launch_context& launch, const array& argument, array_parameter wanted, index_t* extents,
                         index_t* strides) {
  array_state& given = state_of("queue::launch", argument);
  check_parameter(given, wanted);
  if (ir::is_complex(given.type) && !starts_aligned(argument, given.type))
    throw value_error(
        "queue.launch: a kernel loads a complex number whole, but this array begins at an odd float; pass a copy of "
        "it");
  extents[0] = given.size();
  std::copy_n(given.view.layout->shape.begin(), wanted.rank, extents);
  std::copy_n(given.view.layout->strides.begin(), wanted.rank, strides);

  runtime::memory* memory = nullptr;
  bool in_doubt = false;
  if (given.size() > 0) {
    const recording lock;
    if (const auto& home = given.storage().home) home->refuse_if_mapped(wanted.writes, "queue.launch");
    // A kernel that only reads gets its own too, since a later argument may be a view that it writes.
    memory = memory_of_its_own("queue::launch", given.storage()).get();
    in_doubt = is_in_doubt(*memory);
    if (wanted.writes) expect_any_bytes(given.storage());
  }
  // A kernel must not run on what a failed check has left, so this waits if the array was made with indices.
  if (in_doubt) {
    given.device->default_stream().synchronize();
    throw_fault_of(given, *memory);
  }
  // Held through the array, so that a second view of it in this launch does not look like another reader.
  launch.use_in_default_order(argument.device(), {std::make_shared<array>(another_handle(given)), memory});
  return memory == nullptr ? nullptr : memory->data() + given.view.offset * ir::bytes_of(given.type);
}

}  // namespace lockstep
