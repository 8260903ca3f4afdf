// lockstep ptx explain, and lockstep ptx diff
#include <lockstep/error.hpp>
#include <lockstep/inspect/diff.hpp>

#include <fmt/core.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "files.hpp"
#include "json.hpp"
#include "options.hpp"
#include "os/files.hpp"
#include "os/process.hpp"
#include "os/resources.hpp"

namespace lockstep::cli {
namespace {

namespace fs = std::filesystem;

/// More are only named, unless --all asks for them.
constexpr std::size_t most_kernels = 20;

struct ptx_options {
  std::string file, second_file;
  source_options source;
  words a_flags, b_flags;
  std::string kernel, gpu, html;
  int block = 0;
  std::int64_t shared = 0;
  bool all = false, summary = false, no_ptxas = false, json = false;
};

fs::path find_ptxas() {
  const std::optional<fs::path> nvcc = find_nvcc();
  const auto beside = nvcc ? os::find_program((nvcc->parent_path() / "ptxas").string()) : std::nullopt;
  return beside ? *beside : os::find_program("ptxas").value_or("");
}

inspect::explain_options settings_of(const ptx_options& options) {
  return {.kernel = options.kernel,
          .gpu = options.gpu,
          .block = options.block,
          .dynamic_shared = options.shared,
          .ptxas = options.no_ptxas ? "" : find_ptxas(),
          .most_kernels = options.all ? SIZE_MAX : most_kernels};
}

/// Others' CUDA is built by nvcc, not by us, so its flags are nvcc's unless the user names a math mode.
bool is_plain_cuda(const std::string& file) {
  return is_cuda_file(file) && os::environment("LOCKSTEP_MATH").empty() && fs::is_regular_file(file) &&
         os::read_file(file).value_or("").find("lockstep/") == std::string::npos;
}

inspect::code_file open_code(const std::string& file, source_options source) {
  source.program.plain_nvcc = is_plain_cuda(file);
  return open_as_ptx(file, source);
}

/// Options for the compiler would do nothing to a file that is compiled already.
void check_has_source(const ptx_options& options) {
  if (is_source_file(options.file) || is_source_file(options.second_file) || options.source.targets.empty()) return;
  throw value_error{
      fmt::format("{} is compiled already, and --target is for source; to ask about a GPU, write --gpu", options.file)};
}

void check_outputs(const ptx_options& options) {
  if (options.json && options.html == "-")
    throw value_error{"--json and --html cannot share standard output; name a file for the page"};
  std::error_code ignored;
  for (const std::string& input : {options.file, options.second_file}) {
    if (!fs::equivalent(input, options.html, ignored)) continue;
    throw value_error{fmt::format("--html would overwrite {}; give the page a name of its own", input)};
  }
}

template <class Report>
void show(const Report& report, const ptx_options& options) {
  if (!options.html.empty()) publish(options.html, inspect::to_html(report), /*executable=*/false);
  if (options.json) return print_json(report);
  if (!options.html.empty()) return;
  inspect::text_options layout{.paint = inspect::painter::for_standard_output(), .instructions = !options.summary};
  if (winsize size{}; ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0) layout.width = size.ws_col;
  publish("-", inspect::to_text(report, layout), /*executable=*/false);
}

/// A or B, with its own target and flags. `title` says which those were.
inspect::code_file open_side(const ptx_options& options, std::size_t side, std::string& title) {
  const std::string& file = side == 0 || options.second_file.empty() ? options.file : options.second_file;
  const words& flags = side == 0 ? options.a_flags : options.b_flags;
  source_options source = options.source;
  words particulars = flags;
  if (source.targets.size() == 2 && is_source_file(file)) {
    source.targets = {options.source.targets[side]};
    particulars = joined(source.targets, flags);
  }
  if (!flags.empty() && !is_source_file(file))
    throw value_error{fmt::format("{} is compiled already, so it cannot take {}", file, flags[0])};
  append(source.program.nvcc_flags, flags);
  title = file;
  for (const std::string& word : particulars) title += " " + word;
  return open_code(file, source);
}

void explain_ptx(const ptx_options& options) {
  check_has_source(options);
  check_outputs(options);
  inspect::explanation found = inspect::explain(open_code(options.file, options.source), settings_of(options));
  if (is_plain_cuda(options.file) && !found.modules.empty()) {
    found.modules[0].notes.emplace_back(
        "compiled with nvcc's own math flags; --math reproducible gives those of `lockstep build`");
  }
  show(found, options);
}

int diff_ptx(const ptx_options& options) {
  check_has_source(options);
  check_outputs(options);
  if (options.second_file.empty() && options.source.targets.size() != 2 && options.a_flags == options.b_flags) {
    throw value_error{
        "there is nothing to compare: give a second file, two targets as in --target sm_80,sm_90, or --b-flag"};
  }
  std::string before, after;
  const inspect::code_file a = open_side(options, 0, before), b = open_side(options, 1, after);
  inspect::difference found = inspect::diff(a, b, settings_of(options));
  found.before = before;
  found.after = after;
  show(found, options);
  return found.is_same() ? 0 : 1;
}

void add_shared_options(CLI::App& command, ptx_options& options) {
  command.add_option("--kernel", options.kernel, "Only the kernels with this name, or this part of a name")
      ->type_name("NAME");
  command
      .add_option("--gpu", options.gpu, "For the roofline and the occupancy: H100, sm_86 (default: one of the target)")
      ->type_name("GPU");
  command
      .add_option("--block", options.block,
                  "Threads in a block, for the occupancy (default: its launch bounds, else 256)")
      ->type_name("THREADS");
  command.add_option("--shared", options.shared, "Dynamic shared memory of a block, for the occupancy")
      ->type_name("BYTES");
  command.add_flag("--summary", options.summary, "Leave out the instructions");
  command.add_flag("--no-ptxas", options.no_ptxas, "Do without registers, spills and occupancy");
  command.add_flag("--json", options.json, "Print JSON");
  command.add_option("--html", options.html, "Write one self-contained page; - is standard output")->type_name("OUT");
  add_source_options(command, options.source);
}

}  // namespace

void add_ptx(CLI::App& app, int& status) {
  const auto options = std::make_shared<ptx_options>();
  const char* formats = "PTX, source, or a program, library, object or fatbin with PTX; - is standard input";
  CLI::App* ptx = app.add_subcommand("ptx", "Explain or compare what the GPU will run")->require_subcommand(1);

  CLI::App* explain = ptx->add_subcommand("explain", "Say what kernels do, what they cost and what may be wrong");
  explain->add_option("FILE", options->file, formats)->type_name("")->required();
  explain->add_flag("--all", options->all,
                    fmt::format("Explain the kernels even if there are more than {}", most_kernels));
  add_shared_options(*explain, *options);
  explain->callback([options] { explain_ptx(*options); });

  CLI::App* diff = ptx->add_subcommand("diff", "Say what changed between two versions, targets or sets of flags");
  diff->add_option("A", options->file, formats)->type_name("")->required();
  diff->add_option("B", options->second_file, "The same (default: A, for the second --target or with --b-flag)")
      ->type_name("");
  diff->add_option("--a-flag", options->a_flags, "Pass a flag to nvcc for A alone")
      ->type_name("FLAG")
      ->allow_extra_args(false);
  diff->add_option("--b-flag", options->b_flags, "The same for B, as in --b-flag=--use_fast_math")
      ->type_name("FLAG")
      ->allow_extra_args(false);
  add_shared_options(*diff, *options);
  diff->footer("Exit status: 0 the same, 1 different, 2 bad input.");
  diff->callback([options, &status] { status = diff_ptx(*options); });
}

}  // namespace lockstep::cli
