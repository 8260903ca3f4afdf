// The elements of arrays, between a device and MPI.
#include <lockstep/array/sharing.hpp>

#include "mpi/rows.hpp"
#include "numpy/shapes/tools.hpp"

#include <algorithm>

namespace lockstep::mpi {
namespace {

std::size_t bytes_of(const array& a) { return a.size() * itemsize(a.dtype()); }

/// Dense elements where MPI can reach them: on the array's device if it can, and else on the host.
class staged {
public:
  /// Without `content`, it is room for elements like those of `like`.
  staged(const array& like, bool content) : like_(like) {
    if (reaches_memory_of(like.device())) {
      on_device_ = content ? copy(like) : empty_like(like);
    } else {
      on_host_.resize(bytes_of(like));
    }
  }

  /// Waits for the content.
  [[nodiscard]] message open(int peer, bool content) {
    if (on_device_) return {peer, share(*on_device_).first, bytes_of(like_)};
    if (content) detail::read_elements(like_, like_.dtype(), on_host_.data());
    return {peer, on_host_.data(), on_host_.size()};
  }

  [[nodiscard]] array arrived() const {
    if (on_device_) return *on_device_;
    return detail::upload(on_host_.data(), like_.size(), like_.dtype(), like_.shape(), like_.device());
  }

  [[nodiscard]] bool is_on_gpu() const { return on_device_ && like_.device().is_accelerator(); }

private:
  array like_;
  std::optional<array> on_device_;
  std::vector<std::byte> on_host_;
};

}  // namespace

void shipment::send(int peer, const array& from) {
  if (from.size() > 0) sends_.push_back({peer, from});
}

void shipment::receive(int peer, const array& into) {
  if (into.size() > 0) receives_.push_back({peer, into});
}

void shipment::deliver(const char* call, std::string_view arguments) {
  // All are recorded before any is waited for, so that one flush makes them.
  std::vector<staged> outgoing, incoming;
  for (const part& each : sends_) outgoing.emplace_back(each.place, true);
  for (const part& each : receives_) incoming.emplace_back(each.place, false);
  std::vector<message> sends, receives;
  for (std::size_t k = 0; k < sends_.size(); ++k) sends.push_back(outgoing[k].open(sends_[k].peer, true));
  for (std::size_t k = 0; k < receives_.size(); ++k) receives.push_back(incoming[k].open(receives_[k].peer, false));
  // MPI knows nothing of a GPU's queue.
  if (std::ranges::any_of(outgoing, &staged::is_on_gpu) || std::ranges::any_of(incoming, &staged::is_on_gpu))
    synchronize();

  among_.rendezvous(call, arguments);
  among_.transfer(sends, receives);
  for (std::size_t k = 0; k < receives_.size(); ++k) receives_[k].place(ellipsis) = incoming[k].arrived();
}

std::pair<dtype, shape> root_form(const char* call, channel& among, const array& a, int root) {
  among.require_rank(call, root);
  struct {
    dtype type;
    int ndim;
    std::int64_t extents[ir::max_rank];
  } form{};
  if (among.rank() == root) {
    form.type = arrays::state_of(call, a).type;
    form.ndim = a.ndim();
    std::ranges::copy(a.shape(), form.extents);
  }
  among.rendezvous(call, fmt::format("root {}", root));
  among.broadcast(&form, sizeof form, root);
  return {form.type, std::vector(form.extents, form.extents + form.ndim)};
}

array communicator::broadcast(const array& a, int root) const {
  constexpr const char* call = "mpi::communicator::broadcast";
  const auto [type, extents] = root_form(call, *state_, a, root);
  const array room = rank() == root ? a : empty(extents, type);
  std::vector<std::byte> elements(bytes_of(room));
  if (rank() == root) detail::read_elements(a, type, elements.data());
  state_->rendezvous(call, form_of(type, extents));
  state_->broadcast(elements.data(), elements.size(), root);
  return rank() == root ? copy(a) : detail::upload(elements.data(), room.size(), type, extents, room.device());
}

}  // namespace lockstep::mpi
