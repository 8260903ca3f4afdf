#include "compiler.hpp"

#include <lockstep/error.hpp>
#include <lockstep/settings.hpp>

#include <fmt/ranges.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <cstdlib>
#include <cstring>

#include <future>

#include "architectures.hpp"
#include "backends/cpu/compiler.hpp"
#include "backends/cpu/processor.hpp"
#include "config.hpp"
#include "files.hpp"
#include "os/descriptor.hpp"
#include "os/files.hpp"
#include "os/process.hpp"
#include "os/resources.hpp"
#include "runtime/jit/disk_cache.hpp"

namespace lockstep::cli {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view plain_cuda_advice =
    "only kernels marked LS_FN run there, and plain CUDA needs a GPU, where compute-sanitizer can check it";
constexpr std::string_view host_call_advice =
    "; mark each function that a kernel calls with LS_FN, and take min, max and the like from lockstep, not from std";

/// What to add to a compiler's complaint.
std::string advice_for(std::string_view output) {
  const auto says = [&](std::string_view part) { return output.find(part) != std::string_view::npos; };
  if (says("reference to __host__ function")) return std::string{host_call_advice};
  // nvcc's own message recommends that flag.
  if (says("__host__ function"))
    return fmt::format("{} (--expt-relaxed-constexpr would hide such calls, and leave the kernel empty)",
                       host_call_advice);
  if (says("undefined reference to `lockstep::mpi::"))
    return "; this Lockstep was built without MPI, so install one and build it again";
  if (says("-lamdhip64")) return "; install ROCm (on Debian: apt install libamdhip64-dev), or set ROCM_PATH";
  return "";
}

bool fast_math() { return get_math_mode() == math_mode::fast; }

void check_readable(const std::string& file) {
  if (access(file.c_str(), R_OK) != 0)
    throw value_error{fmt::format("cannot read {}: {}", file, os::system_message(errno))};
  if (!is_source_file(file) || !fs::is_regular_file(file)) {
    throw value_error{fmt::format("{} is no source file; give files that end in .cpp, .cc, .cxx or .cu", file)};
  }
}

words host_flags_for(const program_options& program, const host_compiler& host, bool local) {
  words flags = program.check ? cpu::instrumenting_flags() : words{"-O3"};
  if (local) flags.emplace_back("-march=native");
  append(flags, split(fast_math() ? config::host_fast_flags : config::host_exact_flags));

  const std::string release = host.version.substr(0, host.version.rfind('.'));
  const auto picks_instructions = [](const std::string& flag) { return flag.starts_with("-m"); };
#ifdef __x86_64__
  constexpr bool always_has_fma = false;
#else
  constexpr bool always_has_fma = true;
#endif
  const bool may_have_fma = always_has_fma || local || std::ranges::any_of(program.cxx_flags, picks_instructions);
  if (may_have_fma && !fast_math() && contains(split(config::fusing_gcc_versions), release)) {
    append(flags, split(config::fusing_gcc_flags));
  }

  for (const std::string& folder : program.include_folders) append(flags, {"-I", folder});
  append(flags, {"-I", header_folder()});
  for (const std::string& definition : program.definitions) append(flags, {"-D", definition});
  append(flags, program.cxx_flags);
  return flags;
}

// nvcc starts its parts through a shell, without quoting well. So the user's flags reach the host compiler in a
// response file, a source file with an unusual name is included by one with a plain name, and its temporary files go to
// a folder with a plain name. What cannot be kept from that shell is refused if the shell would act on it.

void require_inert(const words& command) {
  for (const std::string& word : command) {
    if (const std::size_t at = word.find_first_of("$`;&|<>\n"); at != std::string::npos) {
      throw value_error{
          fmt::format("nvcc would hand '{}' to a shell, which acts on its '{}'; give such a macro or folder with -D or "
                      "-I, and a compiler a plainer path",
                      word, word[at])};
    }
  }
}

std::string response_file(const words& flags) {
  std::string text;
  for (const std::string& flag : flags) {
    for (const char c : flag)
      text += std::isalnum(static_cast<unsigned char>(c)) ? std::string{c} : std::string{'\\', c};
    text += '\n';
  }
  return text;
}

bool is_plain(std::string_view path) {
  return std::ranges::all_of(path, [](unsigned char c) { return std::isalnum(c) || std::strchr("/._+-", c); });
}

/// Empty if TMPDIR names none.
std::string plain_temporary_folder() {
  const std::string named = os::environment("TMPDIR");
  return !named.empty() && is_plain(fs::absolute(named).string()) ? named : "";
}

std::string plainly_named(const std::string& file, const fs::path& scratch) {
  if (is_plain(file) && is_plain(fs::current_path().string())) return file;
  const std::string path = fs::absolute(file);
  const bool has_quote = path.find('"') != std::string::npos;
  if (path.find('\n') != std::string::npos || (has_quote && path.find('>') != std::string::npos)) {
    throw value_error{fmt::format("nvcc cannot read {}; rename it, so that its path has no line break or >", path)};
  }
  const fs::path stand_in = scratch / fmt::format("source-{}.cu", runtime::hash_of({path}));
  write_file(stand_in, has_quote ? fmt::format("#include <{}>\n", path) : fmt::format("#include \"{}\"\n", path));
  return stand_in;
}

made_file collect(const fs::path& output, words inputs, const fs::path& scratch) {
  std::erase_if(inputs, [&](const std::string& input) { return input.starts_with(scratch.string()); });
  auto bytes = os::read_file(output);
  if (!bytes)
    throw compile_error{"the compiler reported success but wrote nothing; look at --cxx-flag and --nvcc-flag"};
  return {std::move(*bytes), std::move(inputs)};
}

/// Flags that make a folder's libraries known to the linker, and to the program when it starts.
words library_flags(const fs::path& folder) {
  return {"-L", folder, "-Xlinker", "-rpath", "-Xlinker", fs::absolute(folder)};
}

std::string compiling(const std::string& file, const gpu_code& gpu) {
  return fmt::format("compile {} for {}", file, fmt::join(gpu.architectures, ", "));
}

/// The vendor's runtime, with which a program registers its kernels.
words gpu_runtime_flags(const gpu_code& gpu) {
  words flags;
  const fs::path toolkit = gpu.is_for_amd() ? rocm_folder() : gpu.program.parent_path().parent_path();
  for (const fs::path& folder : {toolkit / "lib64", toolkit / "lib"}) {
    if (fs::exists(folder / (gpu.is_for_amd() ? "libamdhip64.so" : "libcudart_static.a")))
      append(flags, library_flags(folder));
  }
  if (gpu.is_for_amd()) return joined(flags, {"-lamdhip64"});
  return joined(flags, {"-L", toolkit / "lib64/stubs", "-lcudart_static", "-ldl", "-lrt"});
}

}  // namespace

bool gpu_code::is_for_amd() const { return !architectures.empty() && is_amd_architecture(architectures.front()); }

bool is_cuda_file(std::string_view name) { return name.ends_with(".cu"); }

bool is_source_file(std::string_view name) {
  return name.ends_with(".cpp") || name.ends_with(".cc") || name.ends_with(".cxx") || is_cuda_file(name);
}

compiler::compiler(program_options program, bool local) : program_(std::move(program)) {
  for (std::string& file : program_.files) {
    check_readable(file);
    if (file.starts_with('-') || file.starts_with('@')) file.insert(0, "./");  // or it would pass for flags
  }
  host_ = find_host_compiler();
  host_flags_ = host_flags_for(program_, host_, local);

  surroundings_ = {std::string{config::version}, fs::current_path(), os::file_identity(host_.program), host_.version,
                   cpu::host_processor().identity};
  for (const char* name : {"CPATH", "CPLUS_INCLUDE_PATH", "LIBRARY_PATH", "NVCC_PREPEND_FLAGS", "NVCC_APPEND_FLAGS"}) {
    if (const char* value = std::getenv(name)) append(surroundings_, {name, value});
  }
}

bool compiler::has_kernels() const {
  return std::ranges::any_of(program_.files, [&](const std::string& file) { return has_kernels(file); });
}

bool compiler::has_kernels(const std::string& file) const {
  if (is_cuda_file(file)) return true;
  words command = joined(host_.command, {"-std=c++20"});
  append(command, host_flags_);
  append(command, {"-M", "-MG", "-w", "-x", "c++", file});
  const cached_file headers = reuse_or_make(recipe(command), header_folders(file), [&] {
    const os::scratch_folder scratch;
    const fs::path rule = scratch.path() / "inputs";
    append(command, {"-MF", rule});
    // A failure here is for the compile itself to report: the file may be meant for nvcc alone.
    const bool read = os::run_process(command).status == 0;
    return read ? made_file{os::read_file(rule).value_or(""), read_compiler_inputs(rule)}
                : made_file{os::read_file(file).value_or(""), {}};
  });
  return headers.bytes.find("lockstep/kernel.hpp") != std::string::npos;
}

cached_file compiler::executable(const gpu_code& gpu) const {
  const std::size_t count = program_.files.size();
  words objects(count);
  std::atomic<std::size_t> next = 0;
  std::atomic<bool> uses_gpu = false;
  const auto compile_some = [&] {
    for (std::size_t i = next++; i < count; i = next++) {
      const std::string& file = program_.files[i];
      const bool for_gpu = !gpu.architectures.empty() && has_kernels(file);
      if (for_gpu) uses_gpu = true;
      objects[i] = for_gpu ? object(file, gpu) : with_host(file, {"-c"});
    }
  };
  std::vector<std::future<void>> jobs(std::min(count, static_cast<std::size_t>(get_thread_count())));
  for (auto& job : jobs) job = std::async(std::launch::async, compile_some);
  for (auto& job : jobs) job.get();

  words flags = joined(program_.cxx_flags, split(config::sanitizers));
  for (const std::string& folder : program_.library_folders) append(flags, library_flags(folder));
  for (const std::string& library : program_.libraries) flags.push_back("-l" + library);
  append(flags, library_flags(library_folder()));
  if (program_.check) append(flags, {cpu::instrumenting_link_flag, "-Wl,--no-as-needed", "-llockstep-check"});
  // A program that does not call the library, such as plain CUDA, then runs without it.
  append(flags, {"-Wl,--as-needed", "-llockstep", "-llockstep-inspect", "-pthread"});
  if (fs::exists(library_folder() / "liblockstep-mpi.so")) flags.emplace_back("-llockstep-mpi");
  if (uses_gpu) append(flags, gpu_runtime_flags(gpu));
  return link(objects, flags);
}

std::string compiler::object(const std::string& file, const gpu_code& gpu) const {
  if (gpu.is_for_amd()) return output_of(joined(clang_command(file, gpu), {"-c"}), file, compiling(file, gpu));
  return with_nvcc(file, gpu, {"-c"});
}

std::string compiler::host_assembly(const std::string& file) const { return with_host(file, {"-S"}); }

std::string compiler::ptx(const std::string& file, const gpu_code& gpu) const {
  return with_nvcc(file, {gpu.program, {ptx_of(gpu.architectures.front())}}, {"--ptx", "-lineinfo"});
}

std::string compiler::sass(const std::string& file, const gpu_code& gpu) const {
  const fs::path disassembler = require_disassembler(gpu.program);
  const os::scratch_folder scratch;
  const fs::path cubin = scratch.path() / "kernels.cubin";
  write_file(cubin, with_nvcc(file, gpu, {"--cubin", "-lineinfo"}));
  const auto listing = os::run_process({disassembler, "--print-code", "--print-line-info", cubin});
  if (listing.status != 0)
    throw compile_error{fmt::format("nvdisasm failed on the code of {}\n{}", file, listing.output)};
  return listing.output;
}

std::string compiler::amdgcn(const std::string& file, const gpu_code& gpu) const {
  // Past the cache, since Clang lists no inputs when it compiles for the GPU alone.
  const os::scratch_folder scratch;
  const fs::path output = scratch.path() / "output";
  execute(joined(clang_command(file, gpu), {"--cuda-device-only", "-S", "-gline-tables-only", file, "-o", output}),
          compiling(file, gpu));
  return collect(output, {}, scratch.path()).bytes;
}

std::string compiler::with_host(const std::string& file, const words& stage) const {
  words command = joined(host_.command, {"-std=c++20", "-pipe"});
  append(command, host_flags_);
  append(command, stage);
  append(command, {"-x", "c++"});
  return output_of(command, file,
                   is_cuda_file(file) ? fmt::format("compile {} as C++ for the CPU; {}", file, plain_cuda_advice)
                                      : "compile " + file);
}

words compiler::clang_command(const std::string& file, const gpu_code& gpu) const {
  if (is_cuda_file(file)) {
    throw value_error{fmt::format("{} is CUDA, which {} cannot run; mark its kernels with LS_FN, in a .cpp file", file,
                                  gpu.architectures.front())};
  }
  words command = joined({gpu.program}, split(config::hip_flags));
  const words resources = split(os::run_process({gpu.program, "-print-resource-dir"}).output, '\n');
  if (!resources.empty()) append(command, {"-isystem", resources.front() + "/include"});
  for (const std::string& architecture : gpu.architectures) command.push_back("--offload-arch=" + architecture);
  const words for_gcc = split(config::fusing_gcc_flags);
  std::ranges::copy_if(host_flags_, std::back_inserter(command),
                       [&](const std::string& flag) { return !contains(for_gcc, flag); });
  return command;
}

std::string compiler::output_of(words command, const std::string& file, std::string_view purpose) const {
  command.push_back(file);
  const words all = joined(recipe(command), {os::file_identity(os::find_program(command.front()).value_or(""))});
  const auto make = [&] {
    const os::scratch_folder scratch;
    const fs::path output = scratch.path() / "output", rule = scratch.path() / "inputs";
    append(command, {"-MD", "-MF", rule, "-o", output});
    if (isatty(STDERR_FILENO) != 0) command.emplace_back("-fdiagnostics-color");
    execute(command, purpose);
    return collect(output, read_compiler_inputs(rule), scratch.path());
  };
  return reuse_or_make(all, header_folders(file), make).bytes;
}

std::string compiler::with_nvcc(const std::string& file, const gpu_code& gpu, const words& stage) const {
  words command{gpu.program, "-ccbin", host_.program};
  append(command, split(config::nvcc_flags));
  if (!program_.plain_nvcc) append(command, split(fast_math() ? config::nvcc_fast_flags : config::nvcc_exact_flags));
  for (const std::string& code : gpu.architectures) {
    command.push_back(fmt::format("-gencode=arch={},code={}", ptx_of(code), code));
  }
  append(command, program_.nvcc_flags);
  append(command, stage);
  require_inert(command);

  words all = recipe(command);
  append(all, host_flags_);
  append(all, {os::file_identity(gpu.program), file});
  const auto make = [&] {
    const os::scratch_folder scratch{plain_temporary_folder()};
    const fs::path output = scratch.path() / "output", rule = scratch.path() / "inputs",
                   flags = scratch.path() / "flags";
    write_file(flags, response_file(host_flags_));
    if (program_.verbose) fmt::print(stderr, "{}: {}\n", flags.string(), fmt::join(host_flags_, " "));
    append(command, {"--threads=0", "-Xcompiler", "@" + flags.string(), "-MD", "-MF", rule, "-o", output,
                     plainly_named(file, scratch.path())});
    execute(joined({"env", "TMPDIR=" + scratch.path().string()}, command), compiling(file, gpu));
    return collect(output, read_compiler_inputs(rule), scratch.path());
  };
  return reuse_or_make(all, header_folders(file), make).bytes;
}

cached_file compiler::link(const words& objects, const words& flags) const {
  words all = joined(recipe(host_.command), flags);
  for (const std::string& object : objects) all.push_back(runtime::hash_of({object}));
  return reuse_or_make(all, program_.library_folders, [&] {
    const os::scratch_folder scratch;
    const fs::path output = scratch.path() / "program", rule = scratch.path() / "inputs";
    words command = joined(host_.command, {"-o", output, "-Xlinker", "--dependency-file=" + rule.string()});
    for (std::size_t i = 0; i < objects.size(); ++i) {
      command.push_back(scratch.path() / fmt::format("{}-{}.o", i, fs::path{program_.files[i]}.stem().string()));
      write_file(command.back(), objects[i]);
    }
    append(command, flags);
    execute(command, fmt::format("link {}", fmt::join(program_.files, ", ")));
    return collect(output, read_linker_inputs(rule), scratch.path());
  });
}

words compiler::recipe(const words& command) const { return joined(surroundings_, command); }

words compiler::header_folders(const std::string& file) const {
  words folders = program_.include_folders;
  folders.push_back(fs::absolute(file).parent_path());
  return folders;
}

void compiler::execute(const words& command, std::string_view purpose) const {
  if (program_.verbose) fmt::print(stderr, "{}\n", fmt::join(command, " "));
  const auto result = os::run_process(command);
  fmt::print(stderr, "{}", result.output);
  if (result.status == 0) return;
  throw compile_error{fmt::format("could not {}{}", purpose, advice_for(result.output))};
}

}  // namespace lockstep::cli
