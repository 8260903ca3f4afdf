#include "os/process.hpp"

#include <lockstep/error.hpp>

#include "os/descriptor.hpp"
#include "os/resources.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <spawn.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <csignal>
#include <cstdlib>

namespace lockstep::os {

namespace fs = std::filesystem;

namespace {

/// What a terminal, `timeout` or a batch system sends to every process of a job.
constexpr int job_signals[] = {SIGINT, SIGTERM, SIGUSR1};

bool is_handled(int signal) {
  struct sigaction present{};
  sigaction(signal, nullptr, &present);
  return present.sa_handler != SIG_DFL && present.sa_handler != SIG_IGN;
}

/// A shielded program has a process group of its own, and starts with the job's signals blocked.
process_result run_once(const std::vector<std::string>& argv, std::string_view input, bool is_shielded) {
  // Files, unlike pipes, cannot fill up or raise SIGPIPE.
  const descriptor in = descriptor::in_memory("input", input);
  const descriptor out = descriptor::in_memory("output", {});
  fcntl(out.number(), F_SETFL, O_APPEND);

  std::vector<char*> words;
  words.reserve(argv.size() + 1);
  for (const std::string& word : argv) words.push_back(const_cast<char*>(word.c_str()));
  words.push_back(nullptr);

  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, in.number(), STDIN_FILENO);
  posix_spawn_file_actions_adddup2(&actions, out.number(), STDOUT_FILENO);
  posix_spawn_file_actions_adddup2(&actions, out.number(), STDERR_FILENO);
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  if (is_shielded) {
    sigset_t blocked;
    sigemptyset(&blocked);
    for (const int signal : job_signals) sigaddset(&blocked, signal);
    posix_spawnattr_setsigmask(&attributes, &blocked);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP | POSIX_SPAWN_SETSIGMASK);
  }
  pid_t child = 0;
  const int problem = posix_spawnp(&child, argv.at(0).c_str(), &actions, &attributes, words.data(), environ);
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&actions);
  if (problem != 0) throw error(fmt::format("cannot start {}: {}", argv[0], system_message(problem)));

  int status = 0;  // stays 0 in a program that ignores SIGCHLD, where nobody can learn it
  while (waitpid(child, &status, 0) < 0 && errno == EINTR) {
  }
  return {.status = WIFSIGNALED(status) ? signal_status + WTERMSIG(status) : WEXITSTATUS(status),
          .output = out.read_all().value_or("")};
}

}  // namespace

process_result run_process(const std::vector<std::string>& argv, std::string_view input) {
  // Not for SIGINT alone, which Python always handles: Ctrl-C must still end a compiler that hangs.
  const bool is_shielded = is_handled(SIGTERM) || is_handled(SIGUSR1);
  const process_result first = run_once(argv, input, is_shielded);
  // A batch system also signals other groups, and a wrapper script may have unblocked the signals.
  const bool was_stopped = std::ranges::count(job_signals, first.status - signal_status) > 0;
  return is_shielded && was_stopped ? run_once(argv, input, is_shielded) : first;
}

std::optional<fs::path> find_program(std::string_view name) {
  const auto runnable = [](const fs::path& file) {
    std::error_code ignored;
    return fs::is_regular_file(file, ignored) && access(file.c_str(), X_OK) == 0;
  };
  if (name.find('/') != std::string_view::npos) return runnable(name) ? std::optional<fs::path>{name} : std::nullopt;

  const std::string search = std::getenv("PATH") != nullptr ? environment("PATH") : "/bin:/usr/bin";
  for (std::size_t start = 0; start <= search.size();) {
    const std::size_t stop = std::min(search.find(':', start), search.size());
    fs::path file = fs::path{stop == start ? "." : search.substr(start, stop - start)} / name;
    if (runnable(file)) return file;
    start = stop + 1;
  }
  return {};
}

void execute_from_memory(std::string_view program, char* const* argv) {
  fexecve(descriptor::in_memory("lockstep-program", program).number(), argv, environ);
}

fs::path own_executable() { return fs::canonical("/proc/self/exe"); }

void at_exit(void (*handler)(int status)) {
  static const auto kept = handler;
#ifdef __GLIBC__
  on_exit([](int status, void* /*extra*/) { kept(status); }, nullptr);
#else
  std::atexit([] { kept(0); });
#endif
}

}  // namespace lockstep::os
