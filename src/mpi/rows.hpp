// Which process has which rows, and how rows get from one to another.
#pragma once

#include "mpi/channel.hpp"

namespace lockstep::mpi {

/// Rows of an array here, that go to another process or come from one.
struct route {
  int peer;
  row_range rows;
};

struct routes {
  std::vector<route> sends, receives;
};

/// What a `partition` points to.
class row_map {
public:
  /// `starts` has each process's first row, and then the total.
  row_map(channel& among, std::vector<std::int64_t> starts, halo around);

  [[nodiscard]] channel& among() const { return among_; }
  [[nodiscard]] std::int64_t total() const { return starts_.back(); }
  [[nodiscard]] row_range owned_by(int rank) const { return {starts_[rank], starts_[rank + 1] - starts_[rank]}; }
  [[nodiscard]] row_range owned() const { return owned_by(among_.rank()); }
  /// With the halo. If that is periodic, it may reach past either end.
  [[nodiscard]] row_range window_of(int rank) const;
  [[nodiscard]] row_range window() const { return window_of(among_.rank()); }
  /// The rows of the whole that a range stands for, in its order.
  [[nodiscard]] std::vector<row_range> wrapped(row_range rows) const;
  /// Rows of the whole, cut where their owner changes.
  [[nodiscard]] std::vector<route> by_owner(row_range rows) const;
  /// In local rows.
  [[nodiscard]] const routes& halo_routes() const { return halo_routes_; }

  /// A view of the owned rows of a local array, which may lack its halo.
  [[nodiscard]] array owned_part(const char* call, const array& a) const;
  /// The whole array of which this is a part, for a rendezvous.
  [[nodiscard]] std::string describe(const array& local) const;

  /// Collective: these rows of the whole, on the root.
  [[nodiscard]] std::optional<array> gather(const char* call, const array& local, row_range rows, int root) const;

private:
  channel& among_;
  std::vector<std::int64_t> starts_;
  halo halo_;
  routes halo_routes_;
  std::string digest_;  ///< of the starts and the halo
};

[[nodiscard]] inline const row_map& map_of(const partition& rows) { return *detail::access::state(rows); }
[[nodiscard]] inline view rows_in(const array& a, row_range rows) {
  return a[slice{rows.first, rows.first + rows.count}];
}

/// Views to send, and views to fill, that travel after one rendezvous.
class shipment {
public:
  explicit shipment(channel& among) : among_(among) {}

  void send(int peer, const array& from);
  void receive(int peer, const array& into);
  void deliver(const char* call, std::string_view arguments);

private:
  struct part {
    int peer;
    array place;
  };

  channel& among_;
  std::vector<part> sends_, receives_;
};

/// Collective: the type and the shape of the root's array.
[[nodiscard]] std::pair<dtype, shape> root_form(const char* call, channel& among, const array& a, int root);

}  // namespace lockstep::mpi
