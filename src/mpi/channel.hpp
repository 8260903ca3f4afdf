// The messages of a group of processes. Only channel.cpp and job.cpp see MPI itself.
//
// One rule prevents hangs: a process does all that can fail, then waits for the others at a rendezvous, and only then
// moves data. A process that has failed or ended joins that rendezvous from another call, which all of them notice.
#pragma once

#include <lockstep/mpi.hpp>

#include "io/npy.hpp"

namespace lockstep::mpi {

using io::form_of, io::row_range;

/// Host memory, or a GPU's where `reaches_memory_of` says so.
struct message {
  int peer;
  void* data;
  std::size_t bytes;
};

/// There is one for each group, and it lives until MPI ends.
class channel {
public:
  /// `comm` points to an `MPI_Comm`, which becomes the channel's.
  explicit channel(const void* comm);
  ~channel();

  [[nodiscard]] int rank() const { return rank_; }
  [[nodiscard]] int size() const { return size_; }
  void require_rank(const char* call, int root) const;

  /// Waits for the others, and throws on all unless all have come with the same call and `arguments`. Returns the
  /// greatest of their `number`s.
  std::int64_t rendezvous(const char* call, std::string_view arguments, std::int64_t number = 0);
  /// Replaces a rendezvous for a new group that has no channel yet: its members send an empty message round a ring.
  /// The ranks are this group's. A process that receives one in `leave` ends the job.
  void ping(int next, int previous);
  /// Joins every rendezvous of the groups to say that this process has ended, until all the others have too.
  static void leave(std::vector<channel*> groups);

  // These follow a rendezvous.

  /// Between two processes, messages match in the order of the lists.
  void transfer(std::span<const message> sends, std::span<const message> receives);
  void broadcast(void* data, std::size_t bytes, int root);
  void broadcast(std::string& text, int root);
  /// `all` has a block of `bytes` for each process, of which this one's is filled.
  void allgather(void* all, std::size_t bytes);
  void maximum(std::span<std::int16_t> numbers);
  void sum(std::span<std::uint64_t> numbers);
  /// The numbers are a block for each process. Leaves the sum of this one's block at their start.
  void sum_own_block(std::span<std::uint64_t> numbers);

  /// For work between the messages of one rendezvous, where the others cannot learn of a failure: it ends the job.
  static void run_or_abort(const std::function<void()>& work);

private:
  [[noreturn]] void refuse_mismatch(const char* call, const std::string& own);
  /// One step of `leave`, which does not wait.
  [[nodiscard]] bool all_have_left();

  struct handles;
  std::unique_ptr<handles> mpi_;
  int rank_ = 0, size_ = 1;
};

[[nodiscard]] inline channel& channel_of(const communicator& among) { return *detail::access::state(among); }

// This process's place in the job.

[[noreturn]] void abort_job(std::string_view message);
/// With the message of the exception that is being handled.
[[noreturn]] void abort_for_exception();

/// Throws once MPI has been finalised.
void require_running(const char* call);

/// Whether MPI may be given addresses in this device's memory.
[[nodiscard]] bool reaches_memory_of(device on);

}  // namespace lockstep::mpi
