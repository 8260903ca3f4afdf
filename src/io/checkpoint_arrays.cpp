#include "io/checkpoint_arrays.hpp"

#include <lockstep/array/views.hpp>

#include <algorithm>

namespace lockstep::io {
namespace {

using detail::has_value;

std::string form_of(const array& a) { return io::form_of(a.dtype(), a.shape()); }

const void* identity_of(const array& storage) { return detail::access::state(storage); }

bool is_same_array(const array& a, const array& b) {
  return detail::have_same_storage(a, b) && placement_of(a) == placement_of(b);
}

std::string unlisted_name(std::size_t number) { return own("unlisted/", std::to_string(number)); }

array from_placement(const array& a) { return asarray(placement_of(a).to_numbers(), host()); }

placement read_placement(saved_run& saved, const std::string& entry) {
  const std::optional<placement> found = placement::from_numbers(saved.numbers(entry));
  if (!found) saved.about().refuse("is damaged: '{}' describes no array", entry);
  return *found;
}

}  // namespace

/// Writes the entries that say how the variables lie in one storage.
class checkpoint_arrays::describer {
public:
  using members = std::vector<const tracked*>;

  /// `initial` has the variables that began in this storage.
  describer(std::vector<named_array>& entries, const members& initial) : entries_(entries), initial_(initial) {}

  void describe(const members& sharing, const detail::checkpoint_store& store, const subject& about) {
    const members distinct = without_aliases(sharing);
    const bool is_split = std::ranges::any_of(sharing, [&](const tracked* each) { return store.is_split(each->name); });
    members views;
    for (const tracked* const each : distinct) {
      const bool may_stand_alone = distinct.size() == 1 && (is_split || placement_of(*each->place).is_writable);
      if (!resumes_from_own_values(*each, may_stand_alone)) views.push_back(each);
    }
    if (views.empty()) return;
    if (is_split)
      about.refuse<value_error>(
          "'{}' is a view that the loop has made of a partitioned array, and cannot be resumed; make the view once "
          "before the loop, or only as a temporary within each step, or copy it",
          views[0]->name);
    if (whole_.empty()) add_storage(*distinct[0]);
    for (const tracked* const each : views) {
      add_text("base/", each->name, whole_);
      entries_.push_back({own("view/", each->name), from_placement(*each->place)});
    }
  }

private:
  void add_text(std::string_view entry, const std::string& name, const std::string& text) {
    entries_.push_back({own(entry, name), from_text(text)});
  }

  void add_layout(const std::string& name, const array& values) {
    if (!is_c_contiguous(values) && placement_of(values).is_writable)
      entries_.push_back({own("layout/", name), from_placement(values)});
  }

  members without_aliases(const members& sharing) {
    members distinct;
    for (const tracked* const each : sharing) {
      const auto same =
          std::ranges::find_if(distinct, [&](auto* other) { return is_same_array(*other->place, *each->place); });
      if (same == distinct.end())
        distinct.push_back(each);
      else
        add_text("base/", each->name, (*same)->name);
    }
    return distinct;
  }

  /// It does if it is one of the initial arrays, or if it lies in new memory that nothing else must describe.
  bool resumes_from_own_values(const tracked& variable, bool may_stand_alone) {
    const array& values = *variable.place;
    const auto home = std::ranges::find(initial_, placement_of(values), &tracked::first_placement);
    const bool is_whole = whole_.empty() && covers_storage(values);
    if (home != initial_.end())
      add_text("home/", variable.name, (*home)->name);
    else if (!initial_.empty() || !(is_whole || may_stand_alone))
      return false;
    if (variable.is_unlisted) entries_.push_back({variable.name, values});
    add_layout(variable.name, values);
    if (is_whole) whole_ = variable.name;
    return true;
  }

  void add_storage(const tracked& member) {
    const array storage = storage_of(*member.place);
    whole_ = own("memory/", member.name);
    entries_.push_back({whole_, storage});
    add_layout(whole_, storage);
    if (!initial_.empty()) add_text("home/", whole_, initial_[0]->name);
  }

  std::vector<named_array>& entries_;
  const members& initial_;
  std::string whole_;  ///< the entry that holds all of the storage, once there is one
};

checkpoint_arrays::checkpoint_arrays(const std::vector<checkpoint::variable>& variables) {
  for (const checkpoint::variable& each : variables) {
    array* const* const place = std::get_if<array*>(&each.place);
    if (each.unlisted != nullptr) unlisted_ = each.unlisted;
    if (place == nullptr || each.is_optional) continue;
    tracked& added = arrays_.emplace_back(tracked{each.name, *place});
    if (!has_value(**place)) continue;
    added.first_form = form_of(**place);
    added.first_placement = placement_of(**place);
    if (added.first_placement.is_writable) added.first_storage = storage_of(**place);
  }
}

std::vector<checkpoint_arrays::tracked> checkpoint_arrays::with(std::vector<array>& unlisted) const {
  std::vector<tracked> all = arrays_;
  for (std::size_t k = 0; k < unlisted.size(); ++k) all.push_back({unlisted_name(k), &unlisted[k], true});
  return all;
}

device checkpoint_arrays::device_for(const tracked& variable) const {
  if (has_value(*variable.place)) return variable.place->device();
  if (variable.is_unlisted && !arrays_.empty()) return device_for(arrays_[0]);
  return default_device();
}

void checkpoint_arrays::check_overlaps(const subject& about) const {
  const auto is_resumed_in_place = [&](const array& values) {
    return std::ranges::any_of(arrays_, [&](const tracked& each) {
      return has_value(each.first_storage) && detail::have_same_storage(each.first_storage, values);
    });
  };
  for (const tracked& a : arrays_) {
    if (!has_value(*a.place) || !is_shared_memory(*a.place) || is_resumed_in_place(*a.place)) continue;
    for (const tracked& b : arrays_) {
      if (has_value(*b.place) && !detail::have_same_storage(*a.place, *b.place) && shares_memory(*a.place, *b.place))
        about.refuse<value_error>(
            "the loop has made '{}' and '{}' overlap through shared memory, as a view of another dtype does, and that "
            "cannot be resumed; list only the array that holds all of the elements",
            a.name, b.name);
    }
  }
}

void checkpoint_arrays::forget_dropped() {
  std::map<const void*, std::vector<array*>> by_storage;
  for (tracked& each : arrays_)
    if (has_value(each.first_storage)) by_storage[identity_of(each.first_storage)].push_back(&each.first_storage);
  for (const auto& [identity, handles] : by_storage)
    if (has_only_handles(*handles[0], std::ssize(handles)))
      for (array* const each : handles) *each = {};
}

void checkpoint_arrays::add_entries(std::vector<named_array>& entries, const detail::checkpoint_store& store,
                                    const subject& about) const {
  check_overlaps(about);
  const std::vector<tracked> all = unlisted_ != nullptr ? with(*unlisted_) : arrays_;
  std::map<const void*, describer::members> sharing, initial;
  for (const tracked& each : all) {
    if (has_value(each.first_storage)) initial[identity_of(each.first_storage)].push_back(&each);
    if (has_value(*each.place)) sharing[identity_of(storage_of(*each.place))].push_back(&each);
  }
  for (const tracked& each : all) {
    if (!has_value(*each.place)) about.refuse<value_error>("the array '{}' has no value to save", each.name);
    if (!each.is_unlisted) {
      entries.push_back({each.name, *each.place});
      if (each.first_form != form_of(*each.place)) entries.push_back({own("resized/", each.name), from_number(true)});
    }
    const void* const storage = identity_of(storage_of(*each.place));
    if (sharing[storage][0] == &each) describer{entries, initial[storage]}.describe(sharing[storage], store, about);
  }
}

const checkpoint_arrays::tracked* checkpoint_arrays::find(const std::string& name) const {
  const auto found = std::ranges::find(arrays_, name, &tracked::name);
  return found == arrays_.end() ? nullptr : &*found;
}

array checkpoint_arrays::read_entry(saved_run& saved, const std::string& name, const tracked& variable, bool is_viewed,
                                    changes& to_apply) const {
  const array values = saved.read(name, device_for(variable));
  const std::string layout_entry = own("layout/", name);
  const placement layout = saved.contains(layout_entry) ? read_placement(saved, layout_entry) : placement_of(values);
  if (std::ssize(layout.extents) != values.ndim()) saved.about().refuse("is damaged: '{}' does not fit", layout_entry);

  const tracked* const first = find(saved.text_if_any(own("home/", name)));
  array home = first != nullptr ? first->first_storage : array{};
  if (has_value(home) && name == variable.name) home = view_at(home, first->first_placement).value();
  if (!has_value(home) || form_of(home) != form_of(values))
    return saved.contains(layout_entry) ? laid_out_like(values, layout) : values;
  if (is_viewed && (placement_of(home).strides != layout.strides || !covers_storage(home)))
    saved.refuse_other_run(fmt::format("its '{}' has another layout than the program's", first->name));
  to_apply.emplace_back([home, values] { home(ellipsis) = to_device(values, home.device()); });
  return home;
}

void checkpoint_arrays::read(saved_run& saved, changes& to_apply) const {
  std::map<std::string, std::string> bases;
  std::set<std::string> viewed;
  for (const std::string& name : saved.variables_with("base/")) {
    bases[name] = saved.text(own("base/", name));
    if (saved.contains(own("view/", name))) viewed.insert(bases[name]);
  }

  // They are read even if the program has no use for them, since a variable may be a view of one.
  const auto unlisted = std::make_shared<std::vector<array>>();
  while (saved.contains(unlisted_name(unlisted->size())) || bases.contains(unlisted_name(unlisted->size())))
    unlisted->emplace_back();
  const std::vector<tracked> all = with(*unlisted);

  std::map<std::string, array> resumed;
  for (const tracked& each : all) {
    for (const std::string& name : {each.name, own("memory/", each.name)}) {
      if (saved.contains(name) && !bases.contains(name))
        resumed[name] = read_entry(saved, name, each, viewed.contains(name), to_apply);
    }
  }

  const auto base_of = [&](const std::string& name) {
    const auto found = resumed.find(bases[name]);
    if (found == resumed.end()) saved.refuse_other_run(fmt::format("its '{}' is a view of '{}'", name, bases[name]));
    return found->second;
  };
  for (const std::string& name : saved.variables_with("view/")) {
    const std::optional<array> made = view_at(storage_of(base_of(name)), read_placement(saved, own("view/", name)));
    if (!made) saved.about().refuse("is damaged: '{}' does not lie within '{}'", name, bases[name]);
    resumed[name] = *made;
  }
  for (const auto& [name, base] : bases)
    if (!resumed.contains(name)) resumed[name] = base_of(name);

  for (const tracked& each : all) {
    const auto found = resumed.find(each.name);
    if (found == resumed.end()) continue;
    const std::string form = form_of(found->second);
    if (!each.first_form.empty() && each.first_form != form && !saved.contains(own("resized/", each.name)))
      saved.refuse_other_run(fmt::format("its '{}' is {}, and the program's is {}", each.name, form, each.first_form));
    if (has_value(*each.place) && is_same_array(*each.place, found->second)) continue;
    to_apply.emplace_back([place = each.place, values = found->second] { *place = values; });
  }
  to_apply.emplace_back([unlisted, place = unlisted_] {
    if (place != nullptr) *place = *unlisted;
  });
}

}  // namespace lockstep::io

bool lockstep::detail::have_same_storage(const array& a, const array& b) {
  return access::state(io::storage_of(a)) == access::state(io::storage_of(b));
}
