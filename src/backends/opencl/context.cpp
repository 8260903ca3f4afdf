#include "backends/opencl/context.hpp"

#include <lockstep/error.hpp>

#include <fmt/core.h>

namespace lockstep::opencl {

handle context::get() {
  enter();
  std::call_once(started_, [this] {
    status code = success;
    context_ = cl().make_context(nullptr, 1, &device_, nullptr, nullptr, &code);
    check(code, "start");
  });
  return context_;
}

handle context::spare_queue() {
  enter();
  std::call_once(spare_made_, [this] { spare_ = make_queue(); });
  return spare_;
}

handle context::make_queue() {
  status code = success;
  handle const queue = cl().make_queue(get(), device_, with_timing, &code);
  check(code, "make a queue");
  return queue;
}

void context::enter() const {
  if (!usable())
    throw device_error(fmt::format(
        "{} cannot be used after fork, since the parent had started OpenCL; start processes with \"spawn\", "
        "or use the cpu device in them",
        id_));
}

void context::check(status code, std::string_view doing) const {
  if (code != success) throw device_error(fmt::format("{} could not {}: OpenCL's error {}", id_, doing, code));
}

std::shared_ptr<void> context::own(handle object, status (*release)(handle)) const {
  return {object, [this, release](handle owned) {
            if (owned != nullptr && usable()) release(owned);
          }};
}

std::shared_ptr<void> context::make_buffer(size_t bytes) {
  status code = success;
  handle const buffer = cl().make_buffer(get(), read_write, bytes, nullptr, &code);
  check(code, "allocate memory");
  return own(buffer, cl().release_buffer);
}

}  // namespace lockstep::opencl
