// This process's place in the job: starting and ending MPI, its device, and failing for all.
#include <lockstep/settings.hpp>

#include "mpi/channel.hpp"
#include "os/process.hpp"
#include "os/resources.hpp"
#include "os/shared_library.hpp"
#include "runtime/registry.hpp"
#include "trace/checks.hpp"

#include <mpi.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <list>
#include <numeric>
#include <set>

namespace lockstep::mpi {
namespace {

using arrays::fail;

constexpr const char* constructing = "mpi::communicator";

struct group {
  explicit group(MPI_Comm own) : comm(own), messages(&own) {}
  MPI_Comm comm;
  channel messages;
};

struct job {
  pid_t process = getpid();  ///< a forked child is no part of the job
  bool finalises = false;
  std::list<group> groups;
};

constinit job* running = nullptr;

bool mpi_flag(int (*question)(int*)) {
  int answer = 0;
  question(&answer);
  return answer != 0;
}

int ask(int (*question)(MPI_Comm, int*), MPI_Comm comm) {
  int answer = 0;
  question(comm, &answer);
  return answer;
}

int rank_in(MPI_Comm comm) { return ask(MPI_Comm_rank, comm); }
int size_of(MPI_Comm comm) { return ask(MPI_Comm_size, comm); }
bool is_in_job() { return running != nullptr && running->process == getpid() && !mpi_flag(MPI_Finalized); }

/// The first thing that `MPI_Finalize` does, whoever calls it.
int leave_groups(MPI_Comm /*self*/, int /*key*/, void* /*value*/, void* /*extra*/) {
  std::vector<channel*> all;
  for (group& each : running->groups) all.push_back(&each.messages);
  channel::leave(std::move(all));
  return MPI_SUCCESS;
}

void end_job(int status) {
  if (!is_in_job()) return;
  if (status != 0 && size_of(MPI_COMM_WORLD) > 1) {
    std::fflush(nullptr);
    MPI_Abort(MPI_COMM_WORLD, status);
  }
  if (running->finalises) MPI_Finalize();
}

void start_job() {
  require_running(constructing);
  if (running != nullptr) return;
  running = new job;
  if (!mpi_flag(MPI_Initialized)) {
    int granted = 0;
    MPI_Init_thread(nullptr, nullptr, MPI_THREAD_SERIALIZED, &granted);
    running->finalises = true;
  }
  int key = 0;
  MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, leave_groups, &key, nullptr);
  MPI_Comm_set_attr(MPI_COMM_SELF, key, nullptr);
  std::set_terminate(abort_for_exception);
  os::at_exit(end_job);
}

/// For each of this process's numbers: how many processes of the node have it among theirs.
std::vector<int> count_sharers(MPI_Comm node, const std::vector<std::uint64_t>& own) {
  const int neighbours = size_of(node);
  const auto size = static_cast<int>(own.size());
  std::vector<int> sizes(neighbours), starts(neighbours + 1);
  MPI_Allgather(&size, 1, MPI_INT, sizes.data(), 1, MPI_INT, node);
  std::partial_sum(sizes.begin(), sizes.end(), starts.begin() + 1);
  std::vector<std::uint64_t> all(starts.back());
  MPI_Allgatherv(own.data(), size, MPI_UINT64_T, all.data(), sizes.data(), starts.data(), MPI_UINT64_T, node);
  std::vector<int> counts;
  for (const std::uint64_t each : own) counts.push_back(static_cast<int>(std::ranges::count(all, each)));
  return counts;
}

/// Each core, and each CPU quota, is divided among the processes that can use it.
int share_of_cores(MPI_Comm node) {
  const std::vector<int> cores = os::allowed_cores();
  double share = 1e-6;  // against rounding
  for (const int sharers : count_sharers(node, {cores.begin(), cores.end()})) share += 1.0 / sharers;

  // Containers each see their own group under the same path, but its inode tells them apart.
  const std::vector<os::cpu_quota> quotas = os::cpu_quotas();
  std::vector<std::uint64_t> groups;
  for (const os::cpu_quota& each : quotas) {
    struct stat about{};
    stat(each.group.c_str(), &about);
    groups.push_back(about.st_ino);
  }
  const std::vector<int> sharers = count_sharers(node, groups);
  auto threads = static_cast<int>(share);
  for (std::size_t k = 0; k < quotas.size(); ++k) threads = std::min(threads, quotas[k].cores / sharers[k]);
  return std::max(threads, 1);
}

/// Shares the node's GPUs and cores among the processes that run on it.
void share_node(MPI_Comm among) {
  MPI_Comm node = MPI_COMM_NULL;
  MPI_Comm_split_type(among, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &node);
  const int place = rank_in(node);
  const int share = share_of_cores(node);
  MPI_Comm_free(&node);

  if (os::environment("LOCKSTEP_THREADS").empty() && get_thread_count() == os::usable_cores())
    set_thread_count(std::min(get_thread_count(), share));

  const device usual = default_device();
  if (!usual.is_accelerator() || os::environment("LOCKSTEP_DEVICE").find(':') != std::string::npos) return;
  std::vector<device> gpus = devices(usual.api());
  if (runtime::backend_of(runtime::state_of(usual)).mixes_hardware)
    std::erase_if(gpus, [&](device each) { return each.name() != usual.name(); });
  if (usual == gpus.front()) set_default_device(gpus[place % gpus.size()]);
}

/// The rank in `other` of each process of `given`, or MPI_UNDEFINED.
std::vector<int> ranks_in(MPI_Comm other, MPI_Comm given) {
  const int size = size_of(given);
  std::vector<int> own(size), translated(size);
  std::iota(own.begin(), own.end(), 0);
  MPI_Group from = MPI_GROUP_NULL, to = MPI_GROUP_NULL;
  MPI_Comm_group(given, &from);
  MPI_Comm_group(other, &to);
  MPI_Group_translate_ranks(from, size, own.data(), to, translated.data());
  MPI_Group_free(&from);
  MPI_Group_free(&to);
  return translated;
}

/// Duplicating `given` would wait for ever for a member that has ended. Only an earlier group of them all can tell.
void require_all_running(MPI_Comm given) {
  const int rank = rank_in(given);
  for (group& each : running->groups) {
    const std::vector<int> ranks = ranks_in(each.comm, given);
    if (std::ranges::count(ranks, MPI_UNDEFINED) > 0) continue;
    each.messages.ping(ranks[(rank + 1) % ranks.size()], ranks[(rank + ranks.size() - 1) % ranks.size()]);
    return;
  }
}

channel& channel_for(MPI_Comm given) {
  if (given == MPI_COMM_NULL)
    fail<value_error>(constructing, "the communicator is MPI_COMM_NULL, so this process is not one of its group");
  if (ask(MPI_Comm_test_inter, given) != 0)
    fail<value_error>(constructing, "an inter-communicator has two groups; use MPI_Intercomm_merge");
  for (group& each : running->groups) {
    int answer = 0;
    MPI_Comm_compare(given, each.comm, &answer);
    if (answer != MPI_UNEQUAL && answer != MPI_SIMILAR) return each.messages;
  }
  require_all_running(given);
  MPI_Comm own = MPI_COMM_NULL;
  MPI_Comm_dup(given, &own);
  MPI_Comm_set_errhandler(own, MPI_ERRORS_ARE_FATAL);
  channel& made = running->groups.emplace_back(own).messages;
  if (running->groups.size() == 1) share_node(own);
  return made;
}

}  // namespace

void abort_job(std::string_view message) {
  std::string who;
  if (is_in_job()) who = fmt::format("process {} of {}: ", rank_in(MPI_COMM_WORLD), size_of(MPI_COMM_WORLD));
  std::fflush(nullptr);
  std::fputs(fmt::format("lockstep: {}{}\n", who, message).c_str(), stderr);
  if (is_in_job()) MPI_Abort(MPI_COMM_WORLD, 1);
  std::_Exit(1);
}

void abort_for_exception() {
  try {
    if (const std::exception_ptr thrown = std::current_exception()) std::rethrow_exception(thrown);
  } catch (const std::exception& failure) {
    abort_job(failure.what());
  } catch (...) {
    abort_job("an exception that is no std::exception was not caught");
  }
  abort_job("std::terminate was called");
}

void require_running(const char* call) {
  if (mpi_flag(MPI_Finalized)) fail<value_error>(call, "MPI has been finalised; call MPI_Finalize last");
  if (running != nullptr && running->process != getpid())
    fail<value_error>(call, "a forked process is no part of the job; make the call in its parent");
}

bool reaches_memory_of(device on) {
  static const bool wanted = os::environment("LOCKSTEP_MPI_DIRECT") != "0";
  // The standard has no way to ask about a GPU's memory, but Open MPI and MPICH share an extension.
  static const std::set<std::string_view> supported_apis = [] {
    std::set<std::string_view> apis;
    for (const runtime::backend& each : runtime::backends()) {
      if (each.mpi_support_query == nullptr) continue;
      const auto query = reinterpret_cast<int (*)()>(os::find_global_symbol(each.mpi_support_query));
      if (query != nullptr && query() == 1) apis.insert(each.api);
    }
    return apis;
  }();
  const bool is_cpu = runtime::state_of(on).target().model == runtime::execution_model::simd;
  return wanted && (is_cpu || supported_apis.contains(on.api()));
}

communicator::communicator() {
  start_job();
  state_ = &channel_for(MPI_COMM_WORLD);
}

communicator::communicator(const void* comm, std::size_t bytes) {
  if (bytes != sizeof(MPI_Comm))
    fail<type_error>(constructing, "this is no MPI_Comm of the MPI that Lockstep was built with; build both with one");
  start_job();
  MPI_Comm given = MPI_COMM_NULL;
  std::memcpy(static_cast<void*>(&given), comm, bytes);
  state_ = &channel_for(given);
}

communicator communicator::from_fortran(int handle) {
  start_job();
  MPI_Comm given = MPI_Comm_f2c(handle);
  if (given == MPI_Comm{})
    fail<value_error>(constructing, "{} is no communicator of the MPI that Lockstep was built with", handle);
  return communicator{channel_for(given)};
}

int communicator::rank() const { return state_->rank(); }
int communicator::size() const { return state_->size(); }
void communicator::abort(std::string_view message) const { abort_job(message); }

void communicator::barrier() const {
  synchronize();
  state_->rendezvous("mpi::communicator::barrier", "");
}

}  // namespace lockstep::mpi
