// The command line.
#include <lockstep/settings.hpp>

#include <fmt/core.h>

#include <cstdlib>
#include <exception>
#include <map>

#include "commands.hpp"
#include "config.hpp"
#include "options.hpp"

namespace lockstep::cli {
namespace {

constexpr int usage_status = 2;

void add_list(CLI::App& command, const char* name, words& values, const char* kind, const char* help) {
  command.add_option(name, values, help)->type_name(kind)->allow_extra_args(false);
}

void add_targets(CLI::App& command, words& targets, const char* help) {
  command.add_option("--target", targets, help)->type_name("TARGET,...")->delimiter(',')->allow_extra_args(false);
}

void add_compiler_options(CLI::App& command, program_options& program) {
  add_list(command, "-I", program.include_folders, "FOLDER", "Look for headers here");
  add_list(command, "-D", program.definitions, "NAME[=VALUE]", "Define a macro");
  add_list(command, "--cxx-flag", program.cxx_flags, "FLAG",
           "Pass a flag to the C++ compiler, as in --cxx-flag=-fopenmp");
  add_list(command, "--nvcc-flag", program.nvcc_flags, "FLAG", "Pass a flag to nvcc");
  command
      .add_option_function<std::string>(
          "--math", [](const std::string& mode) { setenv("LOCKSTEP_MATH", mode.c_str(), 1); },
          "The math mode (default: LOCKSTEP_MATH, else reproducible)")
      ->type_name("MODE")
      ->check(CLI::IsMember({"reproducible", "strict", "fast"}));
  command.add_flag("-v,--verbose", program.verbose, "Print each compiler command that is run");
}

void add_program_options(CLI::App& command, program_options& program) {
  add_compiler_options(command, program);
  add_list(command, "-L", program.library_folders, "FOLDER", "Look for libraries here, also when the program starts");
  add_list(command, "-l", program.libraries, "NAME", "Link a library");
}

void add_run(CLI::App& app, run_options& options) {
  CLI::App* command = app.add_subcommand("run", "Compile a program, keep it in the cache, and run it");
  command->add_option("--device", options.device, "cpu, cuda, cuda:1, hip, opencl or reference (default: the best)")
      ->type_name("DEVICE");
  command->add_flag("--check", options.program.check, "Run the kernels on the CPU, and report races and bad accesses");
  add_program_options(*command, options.program);
  command->prefix_command()->footer(
      "lockstep run [OPTIONS] FILE... [-I|-D|-L|-l ...] [--] [ARGUMENTS]\n"
      "From the first word after the files that is none of these, everything goes to the program.");
  command->callback([command, &options] {
    options.rest = command->remaining();
    run(options);
  });
}

void add_build(CLI::App& app, build_options& options) {
  static const std::map<std::string, product> products{
      {"exe", product::executable}, {"ptx", product::ptx}, {"sass", product::sass}, {"asm", product::assembly}};

  CLI::App* command = app.add_subcommand("build", "Compile a program, also for GPUs that are not here");
  command->add_option("FILE", options.program.files, "C++ or CUDA source files")->type_name("")->required();
  command->add_option("-o,--output", options.output, "Where to write; - is standard output")->type_name("OUT");
  add_targets(*command, options.targets, "Such as sm_86,sm_90 or gfx90a; see `lockstep targets`");
  command
      ->add_option_function<std::string>(
          "--emit", [&options](const std::string& name) { options.emit = products.at(name); },
          "What to write (default: exe)")
      ->type_name("KIND")
      ->check(CLI::IsMember(products));
  add_program_options(*command, options.program);
  command->callback([&options] { build(options); });
}

void add_compat(CLI::App& app, compat_options& options, int& status) {
  CLI::App* command = app.add_subcommand("compat", "Say on which GPUs and drivers a binary will run");
  command->add_option("FILE", options.file, "A program, library, object, archive, fatbin, cubin, PTX or source")
      ->type_name("")
      ->required();
  command->add_option("--gpu", options.gpus, "Such as sm_90, 8.6 or H100 (default: a table of all)")
      ->type_name("GPU,...")
      ->delimiter(',')
      ->allow_extra_args(false);
  command
      ->add_option_function<std::string>(
          "--driver", [&options](const std::string& name) { options.driver = name; },
          "Such as 535 or 535.104.05 (default: one that is new enough)")
      ->type_name("VERSION");
  command->add_flag("--list", options.list, "List each module, not their totals");
  command->add_flag("--json", options.json, "Print JSON");
  add_source_options(*command, options.source);
  command->footer("Exit status: 0 runs, 1 will not run, 2 bad input, 3 unknown.");
  command->callback([&] { status = compat(options); });
}

void add_bench(CLI::App& app, bench_options& options) {
  CLI::App* command = app.add_subcommand("bench", "Measure a device's bandwidth, arithmetic, transfers and launches");
  command->add_option("--device", options.device, "cpu, cuda, cuda:1, hip or opencl (default: the best)")
      ->type_name("DEVICE");
  command->add_option("--seconds", options.seconds, "How long to measure each figure (default: 0.3)")
      ->check(CLI::Range(0.0, 3600.0));
  command->add_flag("--json", options.json, "Print JSON");
  command->callback([&options] { bench(options); });
}

int dispatch(int argc, char** argv) {
  CLI::App app{"Lockstep: one C++ source, every device, the same bits", "lockstep"};
  app.set_version_flag("--version", fmt::format("lockstep {}", config::version));
  app.require_subcommand(0, 1);

  run_options to_run;
  build_options to_build;
  compat_options to_judge;
  bench_options to_measure;
  int status = 0;
  app.add_subcommand("devices", "List this machine's devices, and say why a back end has none")->callback(list_devices);
  add_run(app, to_run);
  add_build(app, to_build);
  app.add_subcommand("targets", "List what `build` can compile for")->callback(list_targets);
  add_ptx(app, status);
  add_compat(app, to_judge, status);
  add_bench(app, to_measure);

  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& stop) {
    return app.exit(stop) == 0 ? 0 : usage_status;
  } catch (const std::exception& failure) {
    fmt::print(stderr, "lockstep: error: {}\n", failure.what());
    // The inspector keeps 1 for an answer.
    const std::string failed = app.get_subcommands().empty() ? "" : app.get_subcommands().front()->get_name();
    return failed == "compat" || failed == "ptx" ? usage_status : 1;
  }
  if (!app.get_subcommands().empty()) return status;
  fmt::print(stderr, "{}", app.help());
  return usage_status;
}

}  // namespace

void add_source_options(CLI::App& command, source_options& options) {
  add_targets(command, options.targets, "What to compile a source file for, such as sm_90");
  add_compiler_options(command, options.program);
}

}  // namespace lockstep::cli

int main(int argc, char** argv) { return lockstep::cli::dispatch(argc, argv); }
