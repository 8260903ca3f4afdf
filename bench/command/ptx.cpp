// Parses every module of PTX in the libraries that are named, or else in those of the CUDA toolkit.
#include <lockstep/inspect/code_file.hpp>

#include <ctime>
#include <set>

#include "../kernels/report.hpp"
#include "inspect/ptx/syntax/module.hpp"
#include "os/process.hpp"

namespace {

namespace fs = std::filesystem;
namespace os = lockstep::os;
using namespace lockstep::inspect;

struct totals {
  std::size_t modules = 0, bytes = 0, instructions = 0, unknown = 0;
  double seconds = 0;  ///< of processor time in the parser
};

void parse_all(const fs::path& library, totals& sum) {
  const code_file file{library};
  for (const fatbin& holder : file.fatbins()) {
    for (const code_module& code : holder.modules) {
      if (code.kind != code_kind::ptx) continue;
      const std::string text = file.contents(code);
      const std::clock_t start = std::clock();
      const std::vector<ptx::module> units = ptx::parse(text, file.name());
      sum.seconds += static_cast<double>(std::clock() - start) / CLOCKS_PER_SEC;
      sum.bytes += text.size();
      ++sum.modules;
      for (const ptx::function& one : units[0].functions) {
        sum.instructions += one.instructions.size();
        for (const ptx::instruction& step : one.instructions)
          sum.unknown += step.form->code == ptx::op::unknown ? 1 : 0;
      }
    }
  }
}

std::set<fs::path> toolkit_libraries(const fs::path& nvcc) {
  std::set<fs::path> all;
  std::error_code absent;
  for (const fs::directory_entry& entry :
       fs::directory_iterator{fs::canonical(nvcc).parent_path() / "../lib64", absent}) {
    if (entry.path().extension() == ".so" && entry.exists()) all.insert(fs::canonical(entry));
  }
  return all;
}

}  // namespace

int main(int argc, char** argv) {
  const std::optional<fs::path> cuobjdump = os::find_program("cuobjdump");
  std::set<fs::path> libraries{argv + 1, argv + argc};
  if (const auto nvcc = os::find_program("nvcc"); nvcc && libraries.empty()) libraries = toolkit_libraries(*nvcc);
  std::printf("PTX of %zu libraries\n", libraries.size());

  totals sum;
  for (const fs::path& library : libraries) {
    const std::size_t before = sum.modules;
    const double seconds = seconds_of([&] { parse_all(library, sum); });
    const std::string work = "unpack and parse " + library.filename().string();
    if (sum.modules > before && !cuobjdump) report(work, seconds);
    if (sum.modules == before || !cuobjdump) continue;
    // The peer only unpacks the text.
    const double peer = seconds_of(
        [&] { static_cast<void>(os::run_process({"sh", "-c", R"("$0" -ptx "$1" >/dev/null)", *cuobjdump, library})); });
    report(work, seconds, "cuobjdump -ptx", peer);
  }
  if (sum.modules == 0) return 0;
  const double megabytes = static_cast<double>(sum.bytes) / 1e6;
  std::printf("%zu modules, %.0f MB, %zu instructions of which %zu are unknown; parsed at %.0f MB/s\n", sum.modules,
              megabytes, sum.instructions, sum.unknown, megabytes / sum.seconds);
}
