#include "io/npz.hpp"

#include <fmt/format.h>
#include <zip.h>

#include <list>

namespace lockstep {
namespace io {
namespace {

constexpr std::string_view suffix = ".npy";

struct zip_failure : zip_error_t {
  zip_failure() { zip_error_init(this); }
  zip_failure(const zip_failure&) = delete;
  zip_failure& operator=(const zip_failure&) = delete;
  ~zip_failure() { zip_error_fini(this); }
};

[[noreturn]] void refuse_damaged(const subject& about, zip_error_t* failure) {
  const int code = zip_error_code_zip(failure);
  if (code == ZIP_ER_READ && zip_error_code_system(failure) != 0) about.cannot_read(zip_error_code_system(failure));
  if (code == ZIP_ER_NOZIP) about.refuse("is cut short: the list of contents at its end is missing");
  if (code == ZIP_ER_CRC) about.refuse("is damaged: its checksum is wrong");
  about.refuse("is damaged, or cannot be unpacked: {}", zip_error_strerror(failure));
}

/// What libzip calls back. An exception waits in `thrown` until libzip has returned.
class source {
public:
  explicit source(std::exception_ptr& thrown) : thrown_(thrown) {}
  source(const source&) = delete;
  source& operator=(const source&) = delete;
  virtual ~source() = default;

  [[nodiscard]] zip_source_t* make() {
    zip_source_t* const made = zip_source_function_create(call, this, nullptr);
    if (made == nullptr) throw std::bad_alloc{};
    return made;
  }

protected:
  virtual zip_int64_t answer(zip_source_cmd_t command, void* data, zip_uint64_t length) = 0;

  zip_failure failure_;

private:
  static zip_int64_t call(void* self, void* data, zip_uint64_t length, zip_source_cmd_t command) {
    source& called = *static_cast<source*>(self);
    if (command == ZIP_SOURCE_ERROR) return zip_error_to_data(&called.failure_, data, length);
    try {
      return called.answer(command, data, length);
    } catch (...) {
      if (!called.thrown_) called.thrown_ = std::current_exception();
      zip_error_set(&called.failure_, ZIP_ER_INTERNAL, 0);
      return -1;
    }
  }

  std::exception_ptr& thrown_;
};

/// One array, fetched from its device as libzip reads.
class entry_source final : public source {
public:
  entry_source(std::exception_ptr& thrown, npy_writer content)
      : source(thrown), writer_(std::make_unique<npy_writer>(std::move(content))), size_(writer_->size()) {}

private:
  zip_int64_t answer(zip_source_cmd_t command, void* data, zip_uint64_t length) override {
    switch (command) {
      case ZIP_SOURCE_SUPPORTS: return ZIP_SOURCE_SUPPORTS_READABLE;
      case ZIP_SOURCE_STAT: {
        auto& status = *static_cast<zip_stat_t*>(data);
        status.size = size_;
        status.valid |= ZIP_STAT_SIZE;
        return sizeof status;
      }
      case ZIP_SOURCE_READ: {
        if (piece_.empty()) piece_ = writer_->next();
        const std::size_t bytes = piece_.copy(static_cast<char*>(data), length);
        piece_.remove_prefix(bytes);
        return static_cast<zip_int64_t>(bytes);
      }
      case ZIP_SOURCE_CLOSE: writer_.reset(); return 0;
      default: return 0;
    }
  }

  std::unique_ptr<npy_writer> writer_;
  std::uint64_t size_;
  std::string_view piece_;
};

/// The archive itself, which reads as empty. Given a name instead, libzip would leave a new draft at each kill.
class archive_sink final : public source {
public:
  archive_sink(std::exception_ptr& thrown, const output_file& out) : source(thrown), out_(out) {}

private:
  zip_int64_t answer(zip_source_cmd_t command, void* data, zip_uint64_t length) override {
    switch (command) {
      case ZIP_SOURCE_SUPPORTS: return ZIP_SOURCE_SUPPORTS_WRITABLE;
      case ZIP_SOURCE_STAT:
        static_cast<zip_stat_t*>(data)->size = 0;
        static_cast<zip_stat_t*>(data)->valid |= ZIP_STAT_SIZE;
        return sizeof(zip_stat_t);
      case ZIP_SOURCE_WRITE:
        out_.write({static_cast<const char*>(data), length});
        return static_cast<zip_int64_t>(length);
      case ZIP_SOURCE_SEEK_WRITE: {
        const auto& to = *static_cast<const zip_source_args_seek_t*>(data);
        return checked(fseeko(out_.get(), to.offset, to.whence));
      }
      case ZIP_SOURCE_TELL_WRITE: return checked(ftello(out_.get()));
      default: return 0;
    }
  }

  [[nodiscard]] zip_int64_t checked(zip_int64_t result) const {
    if (result < 0) out_.about().cannot_write(errno);
    return result;
  }

  const output_file& out_;
};

void save_archive(const char* call, const std::string& file, const std::vector<named_array>& arrays, bool compressed) {
  output_file out{{call, file}};
  std::vector<archive_entry> entries;
  for (const auto& [name, values] : arrays) entries.push_back({name, npy_writer{values}});
  write_archive(out, std::move(entries), compressed);
  out.commit();
}

}  // namespace

void archive_closer::operator()(zip* archive) const { zip_discard(archive); }

archive_reader::archive_reader(subject about) : about_(std::move(about)) {
  input_file in{about_};
  size_ = in.size();
  if (const std::string start = in.start(); !start.starts_with("PK")) about_.refuse_foreign(start, "an .npz file");
  zip_failure failure;
  zip_source_t* const bytes = zip_source_filep_create(in.release(), 0, -1, &failure);
  if (bytes != nullptr) archive_.reset(zip_open_from_source(bytes, ZIP_RDONLY, &failure));
  if (!archive_) {
    zip_source_free(bytes);
    refuse_damaged(about_, &failure);
  }
  for (zip_int64_t index = 0; index < zip_get_num_entries(archive_.get(), 0); ++index) {
    const char* const full = zip_get_name(archive_.get(), index, 0);
    if (full == nullptr) refuse_damaged(about_, zip_get_error(archive_.get()));
    std::string name = full;
    if (name.ends_with(suffix)) name.resize(name.size() - suffix.size());
    if (entries_.insert_or_assign(name, index).second) names_.push_back(name);
  }
}

array archive_reader::read(const std::string& name, device on) {
  array values;
  read(name, [&](const subject& about, const byte_source& next, std::uint64_t size) {
    values = read_npy(about, next, size, on);
  });
  return values;
}

void archive_reader::read(const std::string& name, const entry_reader& reader) {
  if (!contains(name)) about_.refuse<value_error>("has no array '{}'; it has: {}", name, fmt::join(names_, ", "));
  const subject about{about_.call, about_.file, fmt::format("array '{}'", name)};
  const std::scoped_lock lock{mutex_};
  zip_stat_t status;
  const std::unique_ptr<zip_file_t, int (*)(zip_file_t*)> entry{zip_fopen_index(archive_.get(), entries_[name], 0),
                                                                zip_fclose};
  if (!entry || zip_stat_index(archive_.get(), entries_[name], 0, &status) != 0)
    refuse_damaged(about, zip_get_error(archive_.get()));

  const auto next = [&](void* to, std::size_t bytes) {
    constexpr std::size_t piece = 1 << 20;  // still in the cache when its checksum is taken
    std::size_t done = 0;
    for (zip_int64_t got = 1; got > 0 && done < bytes; done += got) {
      got = zip_fread(entry.get(), static_cast<char*>(to) + done, std::min(piece, bytes - done));
      if (got < 0) refuse_damaged(about, zip_file_get_error(entry.get()));
    }
    return done;
  };
  std::uint64_t room = status.size;
  if (status.comp_method == ZIP_CM_STORE) room = size_;
  if (status.comp_method == ZIP_CM_DEFLATE) room = size_ * most_inflation;
  reader(about, next, std::min(status.size, room));
  // libzip compares the checksum only at the end.
  if (char beyond = 0; next(&beyond, 1) != 0) about.refuse("is damaged: it holds more than its header claims");
}

void write_archive(const output_file& out, std::vector<archive_entry> arrays, bool compressed) {
  if (arrays.empty()) return out.write(std::string{"PK\5\6"} + std::string(18, '\0'));  // libzip would write nothing
  const subject& about = out.about();
  std::exception_ptr thrown;
  archive_sink sink{thrown, out};
  std::list<entry_source> entries;
  zip_source_t* const bytes = sink.make();
  std::unique_ptr<zip, archive_closer> archive{zip_open_from_source(bytes, ZIP_CREATE | ZIP_TRUNCATE, nullptr)};
  if (!archive) {
    zip_source_free(bytes);
    throw std::bad_alloc{};
  }

  for (auto& [name, content] : arrays) {
    if (name.find('\0') != std::string::npos) about.refuse<value_error>("an array's name holds a null character");
    if (name.size() + suffix.size() > 0xFFFF)
      about.refuse<value_error>("an array's name may have 65531 bytes, not {}; choose a shorter one", name.size());
    zip_source_t* const entry = entries.emplace_back(thrown, std::move(content)).make();
    const zip_int64_t index = zip_file_add(archive.get(), (name + std::string{suffix}).c_str(), entry, 0);
    if (index < 0) {
      zip_source_free(entry);
      about.refuse<value_error>("the name '{}' is given twice", name);
    }
    constexpr int level = 6, first_of_1980 = 1 << 5 | 1;  // both as in NumPy
    zip_set_file_compression(archive.get(), index, compressed ? ZIP_CM_DEFLATE : ZIP_CM_STORE, compressed ? level : 0);
    zip_file_set_dostime(archive.get(), index, 0, first_of_1980, 0);
  }
  if (zip_close(archive.get()) == 0) static_cast<void>(archive.release());
  if (thrown) std::rethrow_exception(thrown);
  if (archive) about.refuse<file_error>("cannot be written: {}", zip_strerror(archive.get()));
}

}  // namespace io

void savez(const std::string& file, const std::vector<named_array>& arrays) {
  io::save_archive("savez", file, arrays, false);
}

void savez_compressed(const std::string& file, const std::vector<named_array>& arrays) {
  io::save_archive("savez_compressed", file, arrays, true);
}

npz_file::npz_file(const std::string& file, device on)
    : archive_(std::make_shared<io::archive_reader>(io::subject{"npz_file", file})), device_(on) {}

std::vector<std::string> npz_file::names() const { return archive_->names(); }
bool npz_file::contains(const std::string& name) const { return archive_->contains(name); }
array npz_file::operator[](const std::string& name) const { return archive_->read(name, device_); }

}  // namespace lockstep
