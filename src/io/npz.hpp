// Zip archives of .npy files, through libzip.
#pragma once

#include <lockstep/io/npy.hpp>

#include "io/npy.hpp"

#include <map>
#include <mutex>

struct zip;

namespace lockstep::io {

struct archive_closer {
  void operator()(zip* archive) const;
};

class archive_reader {
public:
  explicit archive_reader(subject about);

  /// Without ".npy", in the file's order.
  [[nodiscard]] const std::vector<std::string>& names() const { return names_; }
  [[nodiscard]] bool contains(const std::string& name) const { return entries_.contains(name); }
  [[nodiscard]] array read(const std::string& name, device on);

  /// Gets what `read_npy` needs, and must read the whole array.
  using entry_reader = std::function<void(const subject& about, const byte_source& read, std::uint64_t size)>;
  void read(const std::string& name, const entry_reader& reader);

private:
  subject about_;
  std::uint64_t size_ = 0;
  std::mutex mutex_;
  std::unique_ptr<zip, archive_closer> archive_;
  std::vector<std::string> names_;
  std::map<std::string, std::uint64_t> entries_;
};

struct archive_entry {
  std::string name;
  npy_writer content;
};

/// The same arrays give the same bytes. The caller commits the file.
void write_archive(const output_file& out, std::vector<archive_entry> arrays, bool compressed);

}  // namespace lockstep::io
