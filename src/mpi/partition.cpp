#include <lockstep/array/sharing.hpp>

#include "mpi/rows.hpp"
#include "numpy/random/draw.hpp"
#include "numpy/shapes/tools.hpp"
#include "runtime/jit/disk_cache.hpp"

#include <algorithm>

namespace lockstep::mpi {
namespace {

using namespace arrays;

constexpr const char* partitioning = "mpi::partition";

std::string describe(halo around) {
  return fmt::format("a{} halo of {}", around.periodic ? " periodic" : "", around.depth);
}

void require_rows(std::int64_t rows) {
  if (rows < 0 || rows > std::int64_t{1} << ir::max_size_bits)
    fail<value_error>(partitioning, "there cannot be {} rows; give from 0 to 2^{}", rows, ir::max_size_bits);
}

std::vector<std::int64_t> even_starts(channel& among, std::int64_t rows, halo around) {
  require_rows(rows);
  among.rendezvous(partitioning, fmt::format("{} rows and {}", rows, describe(around)));
  std::vector<std::int64_t> starts;
  for (std::int64_t rank = 0; rank <= among.size(); ++rank)
    starts.push_back(rank * (rows / among.size()) + std::min(rank, rows % among.size()));
  return starts;
}

void require_whole(const char* call, const row_map& map, const shape& extents) {
  if (extents.empty() || extents[0] != map.total())
    fail<value_error>(call, "the whole array must have the partition's {} rows, but has shape {}", map.total(),
                      to_string(extents));
}

array with_rows(dtype type, const shape& extents, std::int64_t rows, device on) {
  std::vector<std::int64_t> changed(extents.begin(), extents.end());
  changed[0] = rows;
  return empty(changed, type, on);
}

/// Calls `visit(rows of the whole, the same rows of a local array)`.
template <class Visit>
void for_each_range(const row_map& map, int rank, Visit visit) {
  std::int64_t place = 0;
  for (const row_range rows : map.wrapped(map.window_of(rank))) {
    visit(rows, row_range{place, rows.count});
    place += rows.count;
  }
}

}  // namespace

row_map::row_map(channel& among, std::vector<std::int64_t> starts, halo around)
    : among_(among), starts_(std::move(starts)), halo_(around) {
  if (around.depth < 0 || around.depth > INT32_MAX)
    fail<value_error>(partitioning, "a halo cannot be {} rows deep; give from 0 to 2^31 - 1", around.depth);
  if (total() == 0) halo_ = {};
  const std::string_view bytes{reinterpret_cast<const char*>(starts_.data()), starts_.size() * sizeof(std::int64_t)};
  digest_ = runtime::hash_of({bytes, mpi::describe(halo_)}).substr(0, 8);

  for (int rank = 0; rank < among.size(); ++rank) {
    const row_range all = window_of(rank), own = owned_by(rank);
    const std::int64_t past = own.first + own.count;
    for (const row_range side : {row_range{all.first, own.first - all.first}, {past, all.first + all.count - past}}) {
      std::int64_t place = side.first - all.first;
      for (const row_range stretch : wrapped(side)) {
        for (const auto [owner, rows] : by_owner(stretch)) {
          if (owner == among.rank()) halo_routes_.sends.push_back({rank, {rows.first - window().first, rows.count}});
          if (rank == among.rank()) halo_routes_.receives.push_back({owner, {place, rows.count}});
          place += rows.count;
        }
      }
    }
  }
}

row_range row_map::window_of(int rank) const {
  std::int64_t first = starts_[rank] - halo_.depth, past = starts_[rank + 1] + halo_.depth;
  if (!halo_.periodic) {
    first = std::max<std::int64_t>(first, 0);
    past = std::min(past, total());
  }
  return {first, past - first};
}

std::vector<row_range> row_map::wrapped(row_range rows) const {
  std::vector<row_range> stretches;
  while (rows.count > 0) {
    const std::int64_t first = (rows.first % total() + total()) % total(),
                       count = std::min(rows.count, total() - first);
    stretches.push_back({first, count});
    rows = {rows.first + count, rows.count - count};
  }
  return stretches;
}

std::vector<route> row_map::by_owner(row_range rows) const {
  std::vector<route> parts;
  while (rows.count > 0) {
    const auto next = std::ranges::upper_bound(starts_, rows.first);
    const std::int64_t count = std::min(rows.count, *next - rows.first);
    parts.push_back({static_cast<int>(next - starts_.begin()) - 1, {rows.first, count}});
    rows = {rows.first + count, rows.count - count};
  }
  return parts;
}

array row_map::owned_part(const char* call, const array& a) const {
  const std::int64_t rows = state_of(call, a).shape()->rank() == 0 ? -1 : a.shape(0);
  if (rows == owned().count) return a;
  if (rows != window().count)
    fail<value_error>(call,
                      "process {} has {} of the partition's {} rows, but the array has shape {}; make it with count() "
                      "rows, or take local() of a whole one",
                      among_.rank(), window().count, total(), to_string(a.shape()));
  return rows_in(a, {owned().first - window().first, owned().count});
}

std::string row_map::describe(const array& local) const {
  return fmt::format("{} in partition {}", form_of(local.dtype(), with_extent(local, 0, total())), digest_);
}

std::optional<array> row_map::gather(const char* call, const array& local, row_range rows, int root) const {
  among_.require_rank(call, root);
  const array own = owned_part(call, local);
  std::optional<array> whole;
  if (among_.rank() == root) whole = with_rows(own.dtype(), own.shape(), rows.count, own.device());
  shipment parts{among_};
  for (const auto [owner, part] : by_owner(rows)) {
    const auto here = [&] { return rows_in(own, {part.first - owned().first, part.count}); };
    const row_range place{part.first - rows.first, part.count};
    if (whole && owner == root) {
      rows_in(*whole, place) = here();
    } else if (whole) {
      parts.receive(owner, rows_in(*whole, place));
    } else if (owner == among_.rank()) {
      parts.send(root, here());
    }
  }
  parts.deliver(call, fmt::format("{} and root {}", describe(own), root));
  return whole;
}

partition::partition(const communicator& among, detail::whole_number rows, halo around)
    : state_(std::make_shared<row_map>(channel_of(among), even_starts(channel_of(among), rows.value, around), around)) {
}

partition partition::from_counts(const communicator& among, detail::whole_number own_rows, halo around) {
  require_rows(own_rows.value);
  std::vector<std::int64_t> starts(among.size() + 1);
  starts[among.rank() + 1] = own_rows.value;
  channel_of(among).rendezvous("mpi::partition::from_counts", describe(around));
  channel_of(among).allgather(&starts[1], sizeof(std::int64_t));
  for (int rank = 0; rank < among.size(); ++rank) {
    starts[rank + 1] += starts[rank];
    require_rows(starts[rank + 1]);
  }
  return partition{std::make_shared<row_map>(channel_of(among), std::move(starts), around)};
}

std::int64_t partition::total() const { return state_->total(); }
std::int64_t partition::start() const { return state_->owned().first; }
std::int64_t partition::stop() const { return start() + state_->owned().count; }
std::int64_t partition::count() const { return state_->window().count; }

array partition::indices() const {
  const std::int64_t first = state_->window().first;
  const array numbers = arange(count()) + first;
  return first < 0 || first + count() > total() ? numbers % total() : numbers;
}

array partition::local(const array& whole) const {
  constexpr const char* call = "mpi::partition::local";
  require_whole(call, *state_, state_of(call, whole).shape()->shape);
  const array made = with_rows(whole.dtype(), whole.shape(), count(), whole.device());
  for_each_range(*state_, state_->among().rank(),
                 [&](row_range from, row_range to) { rows_in(made, to) = rows_in(whole, from); });
  return made;
}

random::generator partition::local(const random::generator& whole) const {
  return random::rows_of("mpi::partition::local", whole, state_->window().first, count(), total());
}

array partition::owned(const array& a) const { return state_->owned_part("mpi::partition::owned", a); }

void partition::exchange(const std::vector<array>& fields) const {
  constexpr const char* call = "mpi::partition::exchange";
  shipment edges{state_->among()};
  std::string forms;
  for (const array& field : fields) {
    if (state_of(call, field).shape()->rank() == 0 || field.shape(0) != count())
      fail<value_error>(call,
                        "with its halo, process {} has {} rows, but the array has shape {}; make it with count() rows",
                        state_->among().rank(), count(), to_string(field.shape()));
    if (!is_writable(field)) fail<value_error>(call, "the array is read-only; exchange a copy of it");
    for (const auto [peer, rows] : state_->halo_routes().sends) edges.send(peer, rows_in(field, rows));
    for (const auto [peer, rows] : state_->halo_routes().receives) edges.receive(peer, rows_in(field, rows));
    forms += (forms.empty() ? "" : ", ") + state_->describe(field);
  }
  edges.deliver(call, forms);
}

array partition::scatter(const array& whole, int root) const {
  constexpr const char* call = "mpi::partition::scatter";
  channel& among = state_->among();
  const auto [type, extents] = root_form(call, among, whole, root);
  require_whole(call, *state_, extents);
  const array made = among.rank() == root ? local(whole) : with_rows(type, extents, count(), default_device());
  shipment parts{among};
  if (among.rank() != root)
    for_each_range(*state_, among.rank(), [&](row_range, row_range to) { parts.receive(root, rows_in(made, to)); });
  for (int rank = 0; among.rank() == root && rank < among.size(); ++rank)
    if (rank != root)
      for_each_range(*state_, rank, [&](row_range from, row_range) { parts.send(rank, rows_in(whole, from)); });
  parts.deliver(call, state_->describe(made));
  return made;
}

std::optional<array> partition::gather(const array& a, int root) const {
  return state_->gather("mpi::partition::gather", a, {0, total()}, root);
}

array partition::allgather(const array& a) const {
  const std::optional<array> whole = state_->gather("mpi::partition::allgather", a, {0, total()}, 0);
  return to_device(detail::access::make<communicator>(state_->among()).broadcast(whole.value_or(array{})), a.device());
}

}  // namespace lockstep::mpi
