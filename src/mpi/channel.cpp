#include "mpi/channel.hpp"

#include "runtime/jit/disk_cache.hpp"
#include "trace/checks.hpp"
#include "trace/waiting.hpp"

#include <mpi.h>

#include <algorithm>
#include <chrono>
#include <thread>

namespace lockstep::mpi {
namespace {

using arrays::fail;

constexpr int data_tag = 0, ping_tag = 1;
constexpr std::int64_t no_call = -1;  // less than any call's

/// What a process contributes to a rendezvous. It gets back the maximum of each field.
struct rendezvous_data {
  std::int64_t digest = 0, complement = 0;  ///< they are still complements if all processes gave the same digest
  std::int64_t number = 0;
  std::int64_t ended_rank = -1;
};

void start_rendezvous(rendezvous_data& own, MPI_Comm among, MPI_Request& request) {
  MPI_Iallreduce(MPI_IN_PLACE, &own, sizeof own / sizeof(std::int64_t), MPI_INT64_T, MPI_MAX, among, &request);
}

bool is_complete(MPI_Request& request) {
  int done = 0;
  MPI_Test(&request, &done, MPI_STATUS_IGNORE);
  return done != 0;
}

/// `MPI_Wait` spins, and would take the core from the threads that still compute this process's arrays.
template <class Test>
void poll_with_backoff(Test is_done) {
  using namespace std::chrono_literals;
  const auto start = std::chrono::steady_clock::now();
  while (!is_done()) {
    const std::chrono::nanoseconds so_far = std::chrono::steady_clock::now() - start;
    if (so_far > 2ms)
      std::this_thread::sleep_for(std::min<std::chrono::nanoseconds>(so_far / 128, 1ms));
    else if (so_far > 20us)
      std::this_thread::yield();
  }
}

/// MPI counts in `int`, so this calls `work(first, count)` for pieces.
template <class Work>
void in_pieces(std::size_t count, Work work) {
  constexpr std::size_t most = 1 << 30;
  for (std::size_t first = 0; first < count; first += most)
    work(first, static_cast<int>(std::min(most, count - first)));
}

template <class T>
void reduce(std::span<T> numbers, MPI_Datatype type, MPI_Op how, MPI_Comm among) {
  in_pieces(numbers.size(), [&](std::size_t first, int count) {
    MPI_Allreduce(MPI_IN_PLACE, numbers.data() + first, count, type, how, among);
  });
}

}  // namespace

struct channel::handles {
  MPI_Comm comm;
  rendezvous_data final_data{};
  MPI_Request leaving = MPI_REQUEST_NULL;
};

channel::channel(const void* comm) : mpi_(std::make_unique<handles>(*static_cast<const MPI_Comm*>(comm))) {
  MPI_Comm_rank(mpi_->comm, &rank_);
  MPI_Comm_size(mpi_->comm, &size_);
}

channel::~channel() = default;

void channel::require_rank(const char* call, int root) const {
  if (root < 0 || root >= size_) fail<value_error>(call, "the root is {}, but the ranks are 0 to {}", root, size_ - 1);
}

std::int64_t channel::rendezvous(const char* call, std::string_view arguments, std::int64_t number) {
  require_running(call);
  const std::string own = fmt::format("ls::{}{}{}", call, arguments.empty() ? "" : " with ", arguments);
  const std::int64_t digest = std::stoll(runtime::hash_of({own}).substr(0, 15), nullptr, 16);
  rendezvous_data combined{digest, ~digest, number};
  {
    const arrays::waiting announced;
    MPI_Request request = MPI_REQUEST_NULL;
    start_rendezvous(combined, mpi_->comm, request);
    poll_with_backoff([&] { return is_complete(request); });
  }
  if (combined.ended_rank >= 0)
    fail<value_error>(call, "process {} has ended without this call, which every process must make",
                      combined.ended_rank);
  if (combined.digest != ~combined.complement) refuse_mismatch(call, own);
  return combined.number;
}

void channel::refuse_mismatch(const char* call, const std::string& own) {
  std::string first = own, other = own;
  broadcast(first, 0);
  int differing = first == own ? size_ : rank_;
  MPI_Allreduce(MPI_IN_PLACE, &differing, 1, MPI_INT, MPI_MIN, mpi_->comm);
  broadcast(other, differing);
  fail<value_error>(call, "every process must make the same call, but process 0 is in {}, and process {} is in {}",
                    first, differing, other);
}

void channel::ping(int next, int previous) {
  MPI_Sendrecv(nullptr, 0, MPI_BYTE, next, ping_tag, nullptr, 0, MPI_BYTE, previous, ping_tag, mpi_->comm,
               MPI_STATUS_IGNORE);
}

// No process goes on into `MPI_Finalize` while another may still fail: Open MPI 4.1's mpirun can crash or hang if a job
// is aborted then.
void channel::leave(std::vector<channel*> groups) {
  poll_with_backoff([&] {
    std::erase_if(groups, [](channel* each) { return each->all_have_left(); });
    return groups.empty();
  });
}

bool channel::all_have_left() {
  int pinged = 0;
  MPI_Iprobe(MPI_ANY_SOURCE, ping_tag, mpi_->comm, &pinged, MPI_STATUS_IGNORE);
  if (pinged != 0)
    abort_job("ls::mpi::communicator: this process has ended without this call, which all of the new group must make");
  if (!is_complete(mpi_->leaving)) return false;
  if (mpi_->final_data.digest == no_call) return true;
  mpi_->final_data = {.digest = no_call, .ended_rank = rank_};
  start_rendezvous(mpi_->final_data, mpi_->comm, mpi_->leaving);
  return false;
}

void channel::transfer(std::span<const message> sends, std::span<const message> receives) {
  std::vector<MPI_Request> requests;
  const auto post = [&](std::span<const message> list, auto start) {
    for (const message& each : list)
      in_pieces(each.bytes, [&](std::size_t first, int count) {
        start(static_cast<std::byte*>(each.data) + first, count, MPI_BYTE, each.peer, data_tag, mpi_->comm,
              &requests.emplace_back());
      });
  };
  post(receives, MPI_Irecv);
  post(sends, MPI_Isend);
  MPI_Waitall(static_cast<int>(requests.size()), requests.data(), MPI_STATUSES_IGNORE);
}

void channel::broadcast(void* data, std::size_t bytes, int root) {
  in_pieces(bytes, [&](std::size_t first, int count) {
    MPI_Bcast(static_cast<std::byte*>(data) + first, count, MPI_BYTE, root, mpi_->comm);
  });
}

void channel::broadcast(std::string& text, int root) {
  std::size_t length = text.size();
  broadcast(&length, sizeof length, root);
  run_or_abort([&] { text.resize(length); });
  broadcast(text.data(), length, root);
}

void channel::allgather(void* all, std::size_t bytes) {
  MPI_Allgather(MPI_IN_PLACE, 0, MPI_DATATYPE_NULL, all, static_cast<int>(bytes), MPI_BYTE, mpi_->comm);
}

void channel::maximum(std::span<std::int16_t> numbers) { reduce(numbers, MPI_INT16_T, MPI_MAX, mpi_->comm); }
void channel::sum(std::span<std::uint64_t> numbers) { reduce(numbers, MPI_UINT64_T, MPI_SUM, mpi_->comm); }

void channel::sum_own_block(std::span<std::uint64_t> numbers) {
  MPI_Reduce_scatter_block(MPI_IN_PLACE, numbers.data(), static_cast<int>(numbers.size() / size_), MPI_UINT64_T,
                           MPI_SUM, mpi_->comm);
}

void channel::run_or_abort(const std::function<void()>& work) {
  try {
    work();
  } catch (...) {
    abort_for_exception();
  }
}

}  // namespace lockstep::mpi
