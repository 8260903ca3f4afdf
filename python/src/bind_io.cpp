// Files, pictures, checkpoints and progress bars, for _io.py, _tables.py and _runs.py. A file's name is bytes.
#include <lockstep/io.hpp>

#include "binding.hpp"
#include "bridge.hpp"

#include <algorithm>
#include <map>

namespace lockstep::python {
namespace {

nb::handle format_error_type;

std::string text_of(const nb::bytes& name) { return {name.c_str(), name.size()}; }

/// Names and cells come from files, in any encoding.
nb::str decoded(std::string_view text) {
  return nb::steal<nb::str>(PyUnicode_DecodeUTF8(text.data(), static_cast<Py_ssize_t>(text.size()), "replace"));
}

nb::list decoded(const std::vector<std::string>& texts) {
  nb::list all;
  for (const std::string& each : texts) all.append(decoded(each));
  return all;
}

void translate(const std::exception_ptr& pending, void* /*payload*/) {
  try {
    std::rethrow_exception(pending);
  } catch (const file_error& thrown) {
    // Without the C++ call, which may have another name here. `OSError` picks its subclass by the code.
    const std::string_view whole = thrown.what();
    const nb::str message = decoded(whole.substr(whole.find(' ') + 1));
    const nb::object raised =
        thrown.code() != 0 ? nb::handle{PyExc_OSError}(thrown.code(), message) : format_error_type(message);
    PyErr_SetObject(raised.type().ptr(), raised.ptr());
  }
}

template <class Work>
auto unlocked(Work work) {
  await_unbounded_loops({});
  const without_gil others_go_on;
  return work();
}

std::optional<char> to_mark(const char* keyword, const std::optional<std::string>& text) {
  if (!text) return {};
  if (text->size() != 1) throw value_error(std::string{keyword} + " must be one ASCII character, not '" + *text + "'");
  return text->front();
}

color_scale to_scale(std::string colormap, std::optional<double> low, std::optional<double> high, bool log) {
  return {std::move(colormap), low, high, log};
}

/// Python's variables have no addresses, so their values pass through these.
class bound_checkpoint {
public:
  /// Among the values, None stands for `unlisted`.
  bound_checkpoint(const nb::bytes& file, const nb::dict& values, const std::vector<std::string>& optional,
                   double seconds, std::string parameters, std::optional<nb::handle> store) {
    put(values);
    std::vector<checkpoint::variable> variables;
    for (auto& [name, slot] : slots_) {
      slot.note.clear();  // so that it shows whether the file has one
      std::visit([&, &name = name](auto& value) { variables.emplace_back(name, value); }, slot.value);
      variables.back().is_optional = std::ranges::count(optional, name) > 0;
      variables.back().note = &slot.note;
      if (nb::object{values[name.c_str()]}.is_none()) variables.back().unlisted = &unlisted;
    }
    checkpoint_options options{seconds, std::move(parameters)};
    if (store)
      run.emplace(store_factory_in(nb::cast<nb::capsule>(*store))(text_of(file), variables, options), text_of(file),
                  variables, options);
    else
      run.emplace(text_of(file), std::move(variables), std::move(options));
  }

  /// Each must be of the kind that it was at first.
  void put(const nb::dict& values) {
    for (const auto [name, given] : values) {
      auto& [value, note] = slots_[nb::cast<std::string>(name)];
      const ndarray_object* const held = as_object(given.ptr());
      note = held == nullptr || held->value.ndim() > 0 ? "" : held->is_scalar ? "scalar" : "array";
      if (given.is_none())
        value = array{};
      else if (PyFloat_CheckExact(given.ptr()))
        value = nb::cast<double>(given);
      else if (PyLong_Check(given.ptr()))
        value = nb::cast<std::int64_t>(given);
      else if (nb::isinstance<random::generator>(given))
        value = nb::cast<random::generator>(given);
      else
        value = to_array(given);
    }
  }

  /// The values after the constructor. Whatever is still one of `first`, or the same as another value, is one object.
  nb::dict resumed(const nb::dict& first) {
    std::map<std::pair<const void*, bool>, nb::object> known;
    for (const auto [name, given] : first) {
      if (const ndarray_object* const held = as_object(given.ptr()))
        known.emplace(std::pair{detail::access::state(held->value), held->is_scalar}, nb::borrow(given));
      if (nb::isinstance<random::generator>(given))
        known.emplace(std::pair{detail::access::state(nb::cast<random::generator>(given)).get(), false},
                      nb::borrow(given));
    }
    nb::dict values;
    for (const auto& [name, slot] : slots_) {
      if (const auto* const number = std::get_if<double>(&slot.value)) values[name.c_str()] = *number;
      if (const auto* const whole = std::get_if<std::int64_t>(&slot.value)) values[name.c_str()] = *whole;
      if (const auto* const rng = std::get_if<random::generator>(&slot.value))
        values[name.c_str()] =
            known.try_emplace({detail::access::state(*rng).get(), false}, nb::cast(*rng)).first->second;
      const auto* const elements = std::get_if<array>(&slot.value);
      if (elements == nullptr || detail::access::state(*elements) == nullptr) continue;
      // Without a note in the file, it is what it was at first.
      const ndarray_object* const before = as_object(nb::object{first[name.c_str()]}.ptr());
      const bool was_scalar = before != nullptr && before->is_scalar && elements->ndim() == 0;
      const bool is_scalar = slot.note.empty() ? was_scalar : slot.note == "scalar";
      const nb::object made = nb::steal(wrap(*elements, is_scalar));
      if (!made.is_valid()) throw nb::python_error{};
      values[name.c_str()] = known.try_emplace({detail::access::state(*elements), is_scalar}, made).first->second;
    }
    return values;
  }

  /// `put` resets it.
  std::string& note_of(const std::string& name) { return slots_.at(name).note; }

  /// An array that stayed here would be a second copy once the program has gone on.
  void drop_arrays() {
    unlisted.clear();
    for (auto& [name, slot] : slots_)
      if (auto* const held = std::get_if<array>(&slot.value)) *held = {};
  }

private:
  struct variable_slot {
    std::variant<array, double, std::int64_t, random::generator> value;
    std::string note;  ///< such as whether an array without axes is a scalar, which `+=` rebinds
  };
  std::map<std::string, variable_slot> slots_;

public:
  std::vector<array> unlisted;
  std::optional<checkpoint> run;
};

void add_arrays(core_module& m) {
  m.def("_save", [](const nb::bytes& file, const array& a) { unlocked([&] { save(text_of(file), a); }); });
  m.def("_load", [](const nb::bytes& file) { return as_ndarray(unlocked([&] { return load(text_of(file)); })); });
  m.def("_savez", [](const nb::bytes& file, const nb::dict& given, bool compressed) {
    std::vector<named_array> arrays;
    for (const auto [name, values] : given) arrays.push_back({nb::cast<std::string>(name), to_array(values)});
    unlocked([&] { (compressed ? savez_compressed : savez)(text_of(file), arrays); });
  });
  m.def("_replace_file", [](const nb::bytes& file, nb::handle write) {
    replace_file(text_of(file), [&](const std::string& draft) { write(nb::bytes(draft.data(), draft.size())); });
  });
  nb::class_<npz_file>(m, "_Archive")
      .def_static("open", [](const nb::bytes& file) { return npz_file{text_of(file)}; })
      .def("names", [](const npz_file& archive) { return decoded(archive.names()); })
      .def("read", [](const npz_file& archive, const std::string& name) {
        return as_ndarray(unlocked([&] { return archive[name]; }));
      });
}

void add_tables(core_module& m) {
  using mark = std::optional<std::string>;
  m.def("_read_table",
        [](const nb::bytes& file, dtype type, const mark& delimiter, const mark& decimal, std::int64_t skip_lines,
           std::vector<int> columns, std::optional<double> missing, std::optional<device> on, bool strict) {
          const read_table_options options{type,
                                           to_mark("delimiter", delimiter),
                                           to_mark("decimal", decimal),
                                           skip_lines,
                                           std::move(columns),
                                           missing,
                                           on,
                                           strict};
          const table found = unlocked([&] { return read_table(text_of(file), options); });
          return nb::make_tuple(found.values, decoded(found.names));
        });
  m.def("_begins_spreadsheet_error",
        [](const nb::bytes& text) { return detail::begins_spreadsheet_error(text_of(text)); });
  m.def("_table_column", [](const array& values, std::vector<std::string> names, const std::string& name) {
    return table{values, std::move(names)}[name];
  });
  m.def("_write_table",
        [](const nb::bytes& file, const array& values, std::vector<std::string> names, const mark& delimiter) {
          const write_table_options options{std::move(names), to_mark("delimiter", delimiter)};
          unlocked([&] { write_table(text_of(file), values, options); });
        });
}

void add_pictures(core_module& m) {
  using end = std::optional<double>;
  m.def("_colorize", [](const array& values, std::string colormap, end low, end high, bool log) {
    return colorize(values, to_scale(std::move(colormap), low, high, log));
  });
  m.def("_save_image",
        [](const nb::bytes& file, const array& values, std::string colormap, end low, end high, bool log) {
          unlocked([&] { save_image(text_of(file), values, to_scale(std::move(colormap), low, high, log)); });
        });
  m.def("_save_png",
        [](const nb::bytes& file, const array& pixels) { unlocked([&] { save_png(text_of(file), pixels); }); });
  m.def("_load_png", [](const nb::bytes& file, std::optional<device> on) {
    return unlocked([&] { return load_png(text_of(file), on ? *on : default_device()); });
  });
}

void add_runs(core_module& m) {
  nb::class_<progress>(m, "_Progress")
      .def(nb::init<std::int64_t, std::string>())
      .def("update", &progress::update)
      .def("finish", [](progress& bar) { unlocked([&] { bar.finish(); }); });
  m.def("_have_same_storage", detail::have_same_storage);
  nb::class_<bound_checkpoint>(m, "_Checkpoint")
      .def(nb::init<const nb::bytes&, const nb::dict&, const std::vector<std::string>&, double, std::string,
                    std::optional<nb::handle>>())
      .def("put", &bound_checkpoint::put)
      .def("resumed", &bound_checkpoint::resumed)
      .def("note", [](bound_checkpoint& self, const std::string& name) { return self.note_of(name); })
      .def("set_note", [](bound_checkpoint& self, const std::string& name,
                          std::string text) { self.note_of(name) = std::move(text); })
      .def("put_unlisted",
           [](bound_checkpoint& self, const nb::list& given) {
             self.unlisted.clear();
             for (const nb::handle each : given) self.unlisted.push_back(to_array(each));
           })
      .def("unlisted",
           [](const bound_checkpoint& self) {
             nb::list all;
             for (const array& each : self.unlisted) all.append(as_ndarray(each));
             return all;
           })
      .def("drop_arrays", &bound_checkpoint::drop_arrays)
      .def("check", [](bound_checkpoint& self) { unlocked([&] { self.run->check(); }); })
      .def("step", [](const bound_checkpoint& self) { return self.run->step(); })
      .def("has_resumed", [](const bound_checkpoint& self) { return self.run->has_resumed(); })
      .def("check_count", [](bound_checkpoint& self, std::int64_t count) { static_cast<void>(self.run->steps(count)); })
      .def("due", [](bound_checkpoint& self) { return self.run->due(); })
      .def("save", [](bound_checkpoint& self, std::int64_t step) { unlocked([&] { self.run->save(step); }); })
      .def("finish",
           [](bound_checkpoint& self, std::int64_t step) {
             unlocked([&] {
               self.run->update(step);
               self.run->finish();
             });
           })
      .def("release_signals", [](bound_checkpoint& self) { self.run->release_signals(); });
}

}  // namespace

LOCKSTEP_BINDINGS(m) {
  format_error_type =
      PyErr_NewExceptionWithDoc("lockstep.FormatError", "A file is cut short, damaged, or of another kind.",
                                nb::make_tuple(nb::handle{PyExc_ValueError}, nb::handle{PyExc_OSError}).ptr(), nullptr);
  m.attr("FormatError") = format_error_type;
  nb::register_exception_translator(translate);
  add_arrays(m);
  add_tables(m);
  add_pictures(m);
  add_runs(m);
}

}  // namespace lockstep::python
