// Timing, and one line of output for each comparison.
#pragma once

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <stdexcept>
#include <string>
#include <vector>

template <class Work>
double seconds_of(Work&& work) {
  const auto start = std::chrono::steady_clock::now();
  work();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

inline double median(std::vector<double> samples) {
  std::ranges::sort(samples);
  return samples[samples.size() / 2];
}

/// After one run to warm up.
template <class Work>
double median_seconds(int runs, Work&& work) {
  work();
  std::vector<double> samples(static_cast<std::size_t>(runs));
  for (double& sample : samples) sample = seconds_of(work);
  return median(samples);
}

inline void report(const std::string& work, double seconds, const char* peer = nullptr, double peer_seconds = 0) {
  const bool brief = seconds < 1e-4;
  const double scale = brief ? 1e6 : 1e3;
  const char* const unit = brief ? "us" : "ms";
  std::printf("%-52s %9.3f %s", work.c_str(), seconds * scale, unit);
  if (peer != nullptr)
    std::printf("   %-7s %9.3f %s   %.2fx", peer, peer_seconds * scale, unit, seconds / peer_seconds);
  std::printf("\n");
  std::fflush(stdout);
}

inline void require_same(bool same, const std::string& work) {
  if (!same) throw std::runtime_error(work + ": Lockstep and its peer disagree");
}

/// Values whose sums and products round.
inline std::vector<float> some_values(std::size_t count) {
  std::vector<float> values(count);
  for (std::size_t at = 0; at < count; ++at) values[at] = static_cast<float>(at % 1021) / 1021;
  return values;
}
