// The simulations of examples/, run as a user would: against theory, against the reference device, and killed.
// The expected values are worked out here, and are never those that a program prints as its theory.
#include <lockstep/array.hpp>
#include <lockstep/io.hpp>

#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cmath>
#include <csignal>
#include <numbers>
#include <sstream>
#include <thread>

#include "support/command.hpp"
#include "support/devices.hpp"

namespace {

namespace ls = lockstep;
using namespace ls::testing;
using std::numbers::pi;

/// What a program has printed.
struct report {
  std::string text;

  /// The rest of the line that begins with this label.
  [[nodiscard]] std::string line(const std::string& label) const {
    const std::size_t at = text.find('\n' + label + ' ');
    if (at == std::string::npos) throw std::runtime_error("no line begins with '" + label + "' in:\n" + text);
    const std::size_t start = at + label.size() + 2;
    return text.substr(start, text.find('\n', start) - start);
  }
  double operator[](const std::string& label) const { return std::stod(line(label)); }
};

class with_examples : public with_command {
protected:
  with_examples() { environment = {"LOCKSTEP_CACHE_DIR=" + ls::get_cache_dir()}; }  // a kernel is compiled once for all

  static words split(const std::string& line) {
    std::istringstream in{line};
    words all;
    for (std::string word; in >> word;) all.push_back(word);
    all[0] = LOCKSTEP_EXAMPLES "/" + all[0];
    return all;
  }

  [[nodiscard]] report run_on(const std::string& device, const std::string& line) const {
    const auto result = start(split(line + " --device " + device));
    EXPECT_EQ(result.status, 0) << line << '\n' << result.output;
    return {result.output};
  }

  [[nodiscard]] std::string complaint(const std::string& line) const {
    const auto result = start(split(line));
    EXPECT_NE(result.status, 0) << line;
    return result.output;
  }
};

class on_a_device : public with_examples, public ::testing::WithParamInterface<const char*> {
protected:
  void SetUp() override {
    if (std::string_view{GetParam()} != "cuda" || ls::has_accelerator()) return;
    if (gpu_required()) FAIL() << "there is no GPU";
    GTEST_SKIP() << "there is no GPU";
  }

  [[nodiscard]] report run(const std::string& line) const { return run_on(GetParam(), line); }
};

/// Four standard deviations of the share of so many trials that succeed.
double binomial_margin(double chance, double trials) { return 4 * std::sqrt(chance * (1 - chance) / trials); }

using Theory = on_a_device;
LOCKSTEP_ON_DEVICES(Theory, "cpu", "cuda");

TEST_P(Theory, MandelbrotZoomsPastFloat32) {
  // The set ends at c = -2. These 40 pixels span 3e-9 of the real axis around there, and are all one number in float32.
  EXPECT_HAS(run("mandelbrot -x -2 -y 0 --zoom 1e9 --width 40 --height 1").text, ", 20 pixels at the limit");
}

TEST_P(Theory, ElectronsDriftAtEOverB) {
  // 3574 steps are 20 whole gyrations. The cloud's first mean position is the only noise.
  const double noise = 1e-3 / std::sqrt(20'000) / 3574e-11;
  EXPECT_NEAR(run("boris -n 20000 -s 3574 -E 8000 -B 0.02")["drift"], -8000 / 0.02, 4 * noise);
}

TEST_P(Theory, AMirrorLosesItsLossCone) {
  const report found = run("mirror -n 20000 --ratio 3");
  const double share = 1 - std::sqrt(1 - 1.0 / 3);
  EXPECT_NEAR(found["lost"], share, binomial_margin(share, 20'000));
  EXPECT_NEAR(found["cone"], std::asin(std::sqrt(1.0 / 3)) * 180 / pi, 0.5);  // the gyroradius blurs the edge
}

TEST_P(Theory, ASineModeDecays) {
  // The scheme's own rate for this mode, which is 0.03% above the equation's 2 pi^2.
  const double h = 1.0 / 64, factor = 1 - 8 * 0.2 * std::pow(std::sin(pi * h / 2), 2);
  const double rate = run("heat -n 65 -s 500")["decay"];
  EXPECT_NEAR(rate, -std::log(factor) / (0.2 * h * h), 5e-4);
  EXPECT_NEAR(rate, 2 * pi * pi, 0.01);
}

TEST_P(Theory, AShearLayerGrowsAtItsLinearRate) {
  // The two growing modes of the linearised equations, by Fourier collocation on 160 points, have 3.27 and 3.29.
  const report found = run("shear -n 80 -t 0.9");
  EXPECT_NEAR(found["growth"], 3.28, 0.15);
  EXPECT_NEAR(found["energy"], 0, 1e-13);
}

TEST_P(Theory, PoissonConvergesAtSecondOrder) {
  const report coarse = run("poisson -n 64"), fine = run("poisson -n 128");
  EXPECT_NEAR(coarse["error"] / fine["error"], 4, 0.15);  // 3 cells span a charge's radius at first
  EXPECT_NEAR(fine["order"], 2, 0.05);
  EXPECT_LT(fine["error"], 0.004);  // of a potential of 2
}

TEST_P(Theory, ACylinderShedsVorticesOnlyInFastFlow) {
  // In open flow the Strouhal number is 0.164. The cylinder's periodic neighbours speed the flow up by at most a tenth.
  EXPECT_NEAR(run("cylinder -n 10 -s 6000")["strouhal"], 1.05 * 0.164, 0.05 * 0.164);
  EXPECT_EQ(run("cylinder -n 4 -s 4000 --reynolds 15")["strouhal"], 0);
}

// With 32 cells to a wave, sharing among nodes weakens the field by 0.6%, and so lowers both rates by 0.3%.
TEST_P(Theory, TwoStreamsGrowAtTheRateOfColdBeams) {
  const double greatest = 1 / std::sqrt(8.0);  // at a drift of sqrt(3 / 8)
  EXPECT_NEAR(run("pic -g 64 -n 1 -s 260 --drift 0.61237")["growth"], greatest, 0.02 * greatest);
}

TEST_P(Theory, APlasmaOscillatesAtItsFrequency) {
  EXPECT_NEAR(run("pic -g 64 -n 1 -s 130 --drift 0")["omega"], 1, 0.005);
}

TEST_P(Theory, LightInASlab) {
  constexpr double photons = 400'000;
  const report found = run("photons -n 400000");
  EXPECT_NEAR(found["direct"], std::exp(-2), binomial_margin(std::exp(-2), photons));  // Beer and Lambert
  EXPECT_NEAR(found["balance"], 1, 4 * std::sqrt(found["heat"] / photons));
  // H. C. van de Hulst's solution for this slab, from Multiple Light Scattering (1980).
  EXPECT_NEAR(found["back"], 0.09739, binomial_margin(0.09739, photons));
  EXPECT_NEAR(found["through"], 0.66096, binomial_margin(0.66096, photons));
}

TEST_P(Theory, PlantedHitsAreFound) {
  const report found = run("detector -n 128 -s 100 --hits 6 --spectrum spectrum.csv");
  EXPECT_GE(found["found"], 0.99 * 600);  // two hits within two pixels may merge
  EXPECT_EQ(found["ghosts"], 0);
  EXPECT_GT(found["hot"], 0);
  EXPECT_HAS(found.line("hot"), "(planted: " + std::to_string(std::lround(found["hot"])) + ")");
  // A line is about 100 eV wide, and the weaker has 70 hits.
  EXPECT_NEAR(found["K alpha"], 5895, 20);
  EXPECT_NEAR(found["K beta"], 6490, 50);
  EXPECT_NEAR(ls::sum(ls::read_table(path("spectrum.csv"))["hits"]).item<double>(), 600,
              18);  // less those that pile up
}

/// Small runs of each program that has a loop, without their steps.
const char* const small_runs[] = {"boris -n 1001", "mirror -n 301 --ratio 1.5", "heat -n 45",
                                  "pic -g 12 -n 3 --thermal 0.1 --math strict", "detector -n 24 --hits 2"};

using SameBits = on_a_device;
LOCKSTEP_ON_DEVICES(SameBits, "cpu", "cuda");

TEST_P(SameBits, AsTheReferenceDevice) {
  environment.insert(environment.end(), {"LOCKSTEP_ALWAYS_COMPILE=1", "LOCKSTEP_THREADS=3"});
  for (const char* const line :
       {"mandelbrot -x -0.7453 -y 0.1127 --zoom 400 --no-picture", "boris -n 1001 -s 100", "mirror -n 301 -s 900",
        "heat -n 45 -s 50", "poisson -n 18", "cylinder -n 4 -s 30 --reynolds 20", "shear -n 12 -t 0.9",
        "pic -g 12 -n 3 -s 30 --thermal 0.1 --math strict", "photons -n 3001", "detector -n 24 -s 2 --hits 2"})
    EXPECT_EQ(run(line).line("checksum"), run_on("reference", line).line("checksum")) << line;
}

class Resumed : public on_a_device {
protected:
  [[nodiscard]] std::int64_t saved_step() const {
    if (!std::filesystem::exists(path("run.npz"))) return 0;
    return ls::npz_file{path("run.npz"), ls::device{"reference"}}["lockstep/step"].item<std::int64_t>();
  }

  /// Starts a run that saves after every step, and ends it by a signal once it has come this far.
  void stop_after(const std::string& line, std::int64_t step, int signal) const {
    std::filesystem::remove(path("run.npz"));
    words all = split(line + " --save-every 0 --device reference --checkpoint");
    all.push_back(path("run.npz"));
    std::vector<char*> argv;
    for (std::string& word : all) argv.push_back(word.data());
    argv.push_back(nullptr);
    pid_t child = 0;
    ASSERT_EQ(posix_spawn(&child, argv[0], nullptr, nullptr, argv.data(), environ), 0);
    int status = 0;
    while (saved_step() < step) {
      ASSERT_EQ(waitpid(child, &status, WNOHANG), 0) << line << " ended by itself";
      std::this_thread::sleep_for(std::chrono::milliseconds{2});
    }
    kill(child, signal);
    waitpid(child, &status, 0);
    EXPECT_TRUE(WIFSIGNALED(status) && WTERMSIG(status) == signal) << line;
  }
};
LOCKSTEP_ON_DEVICES(Resumed, "cpu", "cuda");

TEST_P(Resumed, AfterAKillOnAnotherDeviceWithTheSameBits) {
  for (const std::string line : small_runs) {
    ASSERT_NO_FATAL_FAILURE(stop_after(line + " -s 100000", 25, line.starts_with("heat") ? SIGTERM : SIGKILL));
    const std::int64_t steps = saved_step() + (line.starts_with("mirror") ? 700 : 10);  // until ions are lost
    const std::string whole = line + " -s " + std::to_string(steps);
    EXPECT_EQ(run(whole + " --checkpoint run.npz").line("checksum"), run_on("reference", whole).line("checksum"))
        << line;
    EXPECT_EQ(saved_step(), steps) << line;
  }
}

using Simulations = with_examples;

TEST_F(Simulations, GoOnFromWhatTheCheckpointHolds) {
  for (const std::string line : {"poisson -n 16", "photons -n 1000", "heat -n 16 -s 5"}) {
    std::filesystem::remove(path("run.npz"));
    const report first = run_on("reference", line + " --checkpoint run.npz");
    const report again = run_on("reference", line + " --checkpoint run.npz");
    EXPECT_GT(first["speed"], 0) << line;
    EXPECT_EQ(again["speed"], 0) << line;
    EXPECT_EQ(again.line("checksum"), first.line("checksum")) << line;
  }
  EXPECT_HAS(complaint("heat -n 16 -s 9 --courant 0.1 --checkpoint run.npz"), "is from another run");
}

TEST_F(Simulations, HaveAChecksumThatSeesASmallChange) {
  EXPECT_NE(run_on("reference", "heat -n 16 -s 5").line("checksum"),
            run_on("reference", "heat -n 16 -s 5 --courant 0.2000001").line("checksum"));
}

TEST_F(Simulations, DrawPictures) {
  for (const std::string line : {"mandelbrot --width 60 --height 40", "boris -n 10 -s 1", "mirror -n 10 -s 1",
                                 "heat -n 40 -s 20", "poisson -n 32", "pic -g 16 -n 4 -s 2 --thermal 0.1",
                                 "photons -n 3000", "shear -n 12 -t 0.9", "detector -n 24 -s 2 --hits 2"}) {
    std::filesystem::remove(path("picture.png"));
    static_cast<void>(run_on("reference", line + " --png picture.png"));
    const ls::array pixels = ls::load_png(path("picture.png"), ls::device{"reference"});
    EXPECT_EQ(pixels.shape(-1), 3) << line;
    EXPECT_GT(ls::min(ls::ptp(pixels, {0, 1})).item<int>(), 50) << line;  // in red, green and blue
  }
}

TEST_F(Simulations, NameTheCauseOfBadInput) {
  EXPECT_HAS(complaint("heat --courant 0.3"), "--courant: 0.3 is too large; the most is 0.25");
  EXPECT_HAS(complaint("photons --albedo nan"), "--albedo: nan is not a finite number");
  EXPECT_HAS(complaint("pic --grid 64.5"), "--grid: 64.5 is not a whole number");
  EXPECT_HAS(complaint("mirror --png absent/mirror.png"), "there is no folder absent");
  EXPECT_HAS(complaint("detector --spectrum absent/hits.csv"), "there is no folder absent");
  EXPECT_HAS(run_on("reference", "heat -n 4 -s 400").text, "too cold for float32");
  EXPECT_HAS(complaint("poisson --math sloppy"), "sloppy");
  write("notes.npz", "not a checkpoint");
  EXPECT_HAS(complaint("heat -n 8 --checkpoint notes.npz"), "notes.npz");
  EXPECT_EQ(read("notes.npz"), "not a checkpoint");
}

TEST_F(Simulations, RunFromTheirSourceAlone) {
  const char* const source = LOCKSTEP_SOURCE_DIR "/examples/heat.cpp";
  EXPECT_HAS(output_of({"run", "--cxx-flag=-O0", source, "-n", "8", "-s", "1"}), "checksum");
}

}  // namespace
