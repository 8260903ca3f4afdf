#include <lockstep/array/creation.hpp>
#include <lockstep/io/png.hpp>

#include "io/file.hpp"

#include <png.h>

#include <cerrno>

namespace lockstep {
namespace {

/// libpng's state for one file.
class codec {
public:
  codec(std::FILE* stream, bool writes)
      : png((writes ? png_create_write_struct : png_create_read_struct)(PNG_LIBPNG_VER_STRING, this, fail, ignore)),
        info(png_create_info_struct(png)),
        writes_(writes) {
    if (info == nullptr) throw std::bad_alloc{};
    png_init_io(png, stream);
    png_set_user_limits(png, PNG_UINT_31_MAX, PNG_UINT_31_MAX);
  }
  codec(const codec&) = delete;
  codec& operator=(const codec&) = delete;
  ~codec() {
    if (writes_) {
      png_destroy_write_struct(&png, &info);
    } else {
      png_destroy_read_struct(&png, &info, nullptr);
    }
  }

  /// libpng leaves `calls` by a jump if it fails, so they must hold nothing with a destructor.
  template <class Calls>
  [[nodiscard]] bool succeeds(Calls calls) {
    if (setjmp(png_jmpbuf(png)) != 0) return false;
    calls();
    return true;
  }

  std::string complaint;
  int system_code = 0;
  png_structp png;
  png_infop info;

private:
  static void fail(png_structp failed, png_const_charp message) {
    codec& self = *static_cast<codec*>(png_get_error_ptr(failed));
    self.system_code = errno;
    self.complaint = message;
    png_longjmp(failed, 1);
  }
  static void ignore(png_structp /*warned*/, png_const_charp /*message*/) {}

  bool writes_;
};

void write_png(const io::subject& about, const array& pixels) {
  const std::int64_t channels = pixels.ndim() == 3 ? pixels.shape(2) : 1;
  if (pixels.dtype() != uint8 && pixels.dtype() != uint16)
    about.refuse<type_error>("pixels are uint8 or uint16, not {}; convert them, or give a field to ls::save_image",
                             to_string(pixels.dtype()));
  if (pixels.ndim() < 2 || pixels.ndim() > 3 || channels > 4 || pixels.size() == 0 ||
      std::max(pixels.shape(0), pixels.shape(1)) > PNG_UINT_31_MAX)
    about.refuse<value_error>("shape {} is not that of a picture: (rows, columns) or (rows, columns, 1 to 4)",
                              to_string(pixels.shape()));
  const auto rows = static_cast<png_uint_32>(pixels.shape(0)), columns = static_cast<png_uint_32>(pixels.shape(1));
  const std::size_t sample_bytes = itemsize(pixels.dtype()), row_bytes = columns * sample_bytes * channels;
  std::vector<png_byte> data(rows * row_bytes);
  detail::read_elements(pixels, pixels.dtype(), data.data());

  io::output_file out{about};
  codec writer{out.get(), true};
  const bool written = writer.succeeds([&] {
    constexpr int kinds[] = {PNG_COLOR_TYPE_GRAY, PNG_COLOR_TYPE_GRAY_ALPHA, PNG_COLOR_TYPE_RGB, PNG_COLOR_TYPE_RGBA};
    png_set_IHDR(writer.png, writer.info, columns, rows, 8 * static_cast<int>(sample_bytes), kinds[channels - 1],
                 PNG_INTERLACE_NONE, PNG_COMPRESSION_TYPE_DEFAULT, PNG_FILTER_TYPE_DEFAULT);
    png_write_info(writer.png, writer.info);
    png_set_swap(writer.png);
    for (std::size_t row = 0; row < rows; ++row) png_write_row(writer.png, &data[row * row_bytes]);
    png_write_end(writer.png, nullptr);
  });
  if (std::ferror(out.get()) != 0) about.cannot_write(writer.system_code);
  if (!written) about.refuse<file_error>("cannot be written: {}", writer.complaint);
  out.commit();
}

}  // namespace

void save_png(const std::string& file, const array& pixels) { write_png({"save_png", file}, pixels); }

void save_image(const std::string& file, const array& values, const color_scale& scale) {
  const io::subject about{"save_image", file};
  if (values.ndim() != 2 || values.size() == 0)
    about.refuse<value_error>("shape {} is not (rows, columns); take a slice of it, or give pixels to ls::save_png",
                              to_string(values.shape()));
  write_png(about, colorize(values, scale));
}

array load_png(const std::string& file, device on) {
  const io::subject about{"load_png", file};
  const io::input_file in{about};
  const std::uint64_t size = in.size();
  if (const std::string start = in.start(); !start.starts_with("\x89PNG")) about.refuse_foreign(start, "a PNG picture");
  codec reader{in.get(), false};
  png_structp png = reader.png;
  png_infop info = reader.info;
  const auto attempt = [&](auto calls) {
    if (reader.succeeds(calls)) return;
    if (std::ferror(in.get()) != 0) about.cannot_read(reader.system_code);
    if (std::feof(in.get()) != 0) about.refuse("is cut short");
    about.refuse("is damaged: {}", reader.complaint);
  };

  attempt([&] { png_read_info(png, info); });
  const std::size_t rows = png_get_image_height(png, info), columns = png_get_image_width(png, info);
  if (png_get_rowbytes(png, info) > size * io::most_inflation / rows)
    about.refuse("its header claims {} by {} pixels, which {} bytes cannot hold", columns, rows, size);
  int passes = 1;
  attempt([&] {
    if (png_get_color_type(png, info) == PNG_COLOR_TYPE_PALETTE) png_set_palette_to_rgb(png);
    if (png_get_bit_depth(png, info) < 8) png_set_expand_gray_1_2_4_to_8(png);
    png_set_swap(png);
    passes = png_set_interlace_handling(png);
    png_read_update_info(png, info);
  });

  const std::size_t row_bytes = png_get_rowbytes(png, info), channels = png_get_channels(png, info);
  const auto data = std::make_unique_for_overwrite<png_byte[]>(rows * row_bytes);
  attempt([&] {
    for (int pass = 0; pass < passes; ++pass)
      for (std::size_t row = 0; row < rows; ++row) png_read_row(png, &data[row * row_bytes], nullptr);
    png_read_end(png, nullptr);
  });
  return detail::upload(data.get(), rows * columns * channels, png_get_bit_depth(png, info) == 16 ? uint16 : uint8,
                        channels == 1 ? shape{rows, columns} : shape{rows, columns, channels}, on);
}

}  // namespace lockstep
