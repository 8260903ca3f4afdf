// Many processes, on MPI, with the bits of one. Link `Lockstep::mpi`, and start the program with mpirun.
//
// A call that is marked "together" must be made by every process, in the same order, by one thread at a time. It waits
// for its arrays and for the others, and throws `value_error` on all if they have made another call, or have ended.
// See docs/mpi.md.
#pragma once

#include <lockstep/array/histograms.hpp>
#include <lockstep/array/indexing.hpp>
#include <lockstep/array/reductions.hpp>
#include <lockstep/io/checkpoint.hpp>

namespace lockstep::mpi {

class channel;
class row_map;

/// A cheap handle to a group of processes. Making one is done together.
///
/// The first starts MPI unless the program has, gives each process a GPU by its rank on its node, and makes an uncaught
/// exception, or an exit status other than 0, end the whole job.
class communicator {
public:
  /// All processes of the job.
  communicator();
  /// The processes of an `MPI_Comm`, which stays the caller's and carries none of Lockstep's messages.
  template <class Comm>
    requires(std::is_pointer_v<Comm> || std::is_same_v<Comm, int>)
  explicit communicator(Comm comm) : communicator(&comm, sizeof(Comm)) {}
  /// From what `MPI_Comm_c2f` gives.
  [[nodiscard]] static communicator from_fortran(int handle);

  [[nodiscard]] int rank() const;
  [[nodiscard]] int size() const;

  /// Prints the message, and ends every process of the job.
  [[noreturn]] void abort(std::string_view message) const;

  // All the rest is done together.

  /// Returns when every process has finished its work so far.
  void barrier() const;
  /// The root's array, on every process. What the others pass is ignored, and may be `{}`.
  [[nodiscard]] array broadcast(const array& a, int root = 0) const;

  /// `ls::scatter_add` of every process's terms at once, into an array of which each has the same copy.
  void scatter_add(const array& a, std::initializer_list<subscript> subscripts, operand value) const;
  void scatter_add(const array& a, std::span<const subscript> subscripts, operand value) const;

  /// Of every process's values. Bins cannot be chosen by a rule.
  [[nodiscard]] histogram_result histogram(const array& a, const binning& bins = {},
                                           const std::optional<array>& weights = {}, bool density = false) const;
  [[nodiscard]] histogramdd_result histogramdd(const std::vector<array>& coordinates,
                                               const std::vector<binning>& bins = {{}},
                                               const std::optional<array>& weights = {}, bool density = false) const;
  [[nodiscard]] histogramdd_result histogram2d(const array& x, const array& y, const std::vector<binning>& bins = {{}},
                                               const std::optional<array>& weights = {}, bool density = false) const;

private:
  friend struct detail::access;
  explicit communicator(channel& state) : state_(&state) {}
  communicator(const void* comm, std::size_t bytes);

  channel* state_;
};

/// Copies of the rows on both sides of a process's own.
struct halo {
  std::int64_t depth = 0;
  bool periodic = false;  ///< if not, there are none beyond the first row and the last
};

/// The first axis of some arrays, cut into a block of rows for each process, in the order of the ranks. A process's
/// *local* array is an ordinary one, that has its block and any halo. Making a partition is done together.
class partition {
public:
  /// Blocks whose lengths differ by at most 1.
  partition(const communicator& among, detail::whole_number rows, halo around = {});
  /// Each process says how many rows it owns, which may be none.
  [[nodiscard]] static partition from_counts(const communicator& among, detail::whole_number own_rows,
                                             halo around = {});

  /// The rows of the whole.
  [[nodiscard]] std::int64_t total() const;
  /// This process owns the rows from `start` up to `stop`.
  [[nodiscard]] std::int64_t start() const;
  [[nodiscard]] std::int64_t stop() const;
  /// The rows of a local array, with its halo.
  [[nodiscard]] std::int64_t count() const;
  /// Each local row's number in the whole, as int64.
  [[nodiscard]] array indices() const;

  /// A copy of the local rows of an array that this process has whole.
  [[nodiscard]] array local(const array& whole) const;
  /// Shares the generator's stream. Asked for `count()` rows, it computes just those of what `whole` would draw.
  [[nodiscard]] random::generator local(const random::generator& whole) const;
  /// A view without the halo.
  [[nodiscard]] array owned(const array& a) const;

  // All the rest is done together. Except for `exchange`, it takes an array with or without its halo.

  /// Renews the halos. A stencil that reaches r rows may then take `depth / r` steps.
  void exchange(const std::vector<array>& fields) const;
  void exchange(const array& field) const { exchange(std::vector{field}); }

  /// The local rows of the root's array. What the others pass is ignored, and may be `{}`.
  [[nodiscard]] array scatter(const array& whole, int root = 0) const;
  /// The whole array on the root, and nothing on the others.
  [[nodiscard]] std::optional<array> gather(const array& a, int root = 0) const;
  /// The whole array on every process.
  [[nodiscard]] array allgather(const array& a) const;

  // What the functions of these names give for the whole array, on every process. The axes must include the first.
  [[nodiscard]] array sum(const array& a, const axes& over = {}, bool keep = false) const;
  [[nodiscard]] array prod(const array& a, const axes& over = {}, bool keep = false) const;
  [[nodiscard]] array min(const array& a, const axes& over = {}, bool keep = false) const;
  [[nodiscard]] array max(const array& a, const axes& over = {}, bool keep = false) const;
  [[nodiscard]] array argmin(const array& a, const axes& over = {}, bool keep = false) const;
  [[nodiscard]] array argmax(const array& a, const axes& over = {}, bool keep = false) const;
  [[nodiscard]] array any(const array& a, const axes& over = {}, bool keep = false) const;
  [[nodiscard]] array all(const array& a, const axes& over = {}, bool keep = false) const;
  [[nodiscard]] array mean(const array& a, const axes& over = {}, bool keep = false) const;
  [[nodiscard]] array var(const array& a, const axes& over = {}, bool keep = false, double correction = 0) const;
  [[nodiscard]] array stddev(const array& a, const axes& over = {}, bool keep = false, double correction = 0) const;

private:
  friend struct detail::access;
  explicit partition(std::shared_ptr<const row_map> state) : state_(std::move(state)) {}

  std::shared_ptr<const row_map> state_;
};

/// An `ls::checkpoint` of the whole arrays, so any number of processes can resume it, or a program without MPI. Every
/// call on it is done together. Process 0 alone needs to reach the file, and holds only a piece of an array at a time.
///
///     ls::mpi::checkpoint run{world, "heat.npz", {{"u", u, rows}, {"time", time}}};
class checkpoint : public lockstep::checkpoint {
public:
  /// A local array with its partition, or any variable that is the same on every process.
  struct variable : lockstep::checkpoint::variable {
    using lockstep::checkpoint::variable::variable;
    variable(lockstep::checkpoint::variable alike) : lockstep::checkpoint::variable(std::move(alike)) {}
    variable(std::string called, array& values, const partition& by) : variable(std::move(called), values) {
      rows = by;
    }

    std::optional<partition> rows;
  };

  checkpoint(const communicator& among, const std::string& file, const std::vector<variable>& variables,
             const checkpoint_options& options = {});
};

}  // namespace lockstep::mpi

namespace lockstep::detail {

/// For a binding to another language, which makes the `ls::checkpoint` itself from the same arguments.
[[nodiscard]] std::shared_ptr<checkpoint_store> store_for(const mpi::communicator& among, const std::string& file,
                                                          const std::vector<mpi::checkpoint::variable>& variables,
                                                          const checkpoint_options& options);

}  // namespace lockstep::detail
