// Python's indices and slices, for the C++ that is generated from Python. It follows warp.hpp.
namespace py {

LS_FN index_t from_end(index_t index, index_t size) {
#ifdef LOCKSTEP_CHECK
  if (index < -size) return index;  // so that the report has the index as it was written
#endif
  return index < 0 ? index + size : index;
}

struct none {};

LS_FN index_t given_or(none, index_t otherwise) { return otherwise; }
LS_FN index_t given_or(index_t given, index_t) { return given; }

LS_FN index_t slice_bound(none, index_t, bool, index_t otherwise) { return otherwise; }
LS_FN index_t slice_bound(index_t given, index_t size, bool backwards, index_t) {
  return ls::clamp(given < 0 ? given + size : given, -index_t(backwards), size - backwards);
}

template <class T, int Rank, class Start, class Stop, class Step>
LS_FN ls::mdspan<T, Rank> slice(ls::mdspan<T, Rank> a, int along, Start start, Stop stop, Step given_step) {
  const index_t size = a.extent(along), step = given_or(given_step, 1);
  const index_t first = slice_bound(start, size, step < 0, step < 0 ? size - 1 : 0);
  const index_t last = slice_bound(stop, size, step < 0, step < 0 ? -1 : size);
  const index_t count = (step < 0 ? first > last : first < last) ? (last - first + (step < 0 ? 1 : -1)) / step + 1 : 0;
  ls::detail::per_axis<Rank> extents, strides;
  for (int axis = 0; axis < Rank; ++axis) {
    extents.at[axis] = axis == along ? count : a.extent(axis);
    strides.at[axis] = multiply(a.stride(axis), axis == along ? step : 1);
  }
  return {a.data() + first * a.stride(along), extents, strides};
}

/// Around a write to memory that arrays of two types share, which the compiler would assume that they cannot.
LS_FN void keep_order() { asm volatile("" ::: "memory"); }

template <class T, int Rank>
LS_FN void fill(ls::mdspan<T, Rank> target, T value) {
  for (index_t at = 0; at < target.extent(0); ++at) {
    if constexpr (Rank == 1) {
      target[at] = value;
    } else {
      fill(target[at], value);
    }
  }
}

template <class T, int Rank>
LS_FN void check_shapes(ls::mdspan<T, Rank> target, ls::mdspan<T, Rank> source, call_site site) {
  for (int axis = 0; axis < Rank; ++axis) {
    if (source.extent(axis) != target.extent(axis))
      ls::detail::send_failure(site, "{} elements are assigned to {}", source.extent(axis), target.extent(axis));
  }
}

/// Along each axis, towards higher addresses if `direction` is 1, towards lower ones if it is -1, and else by index.
template <class T, int Rank>
LS_FN void copy_elements(ls::mdspan<T, Rank> target, ls::mdspan<T, Rank> source, int direction = 0) {
  const bool backwards = direction * target.stride(0) < 0;
  for (index_t count = 0; count < target.extent(0); ++count) {
    const index_t at = backwards ? target.extent(0) - 1 - count : count;
    if constexpr (Rank == 1) {
      target[at] = load(source[at]);
    } else {
      copy_elements(target[at], source[at], direction);
    }
  }
}

/// The elements of a view that is not empty, numbered in C order.
template <class T, int Rank>
class numbering {
public:
  LS_FN explicit numbering(ls::mdspan<T, Rank> view) : view_(view), lowest_(view.data()), highest_(view.data()) {
    for (int axis = 0; axis < Rank; ++axis) {
      (view.stride(axis) < 0 ? lowest_ : highest_) += (view.extent(axis) - 1) * view.stride(axis);
      int place = axis;
      for (; place > 0 && step(by_step_[place - 1]) < step(axis); --place) by_step_[place] = by_step_[place - 1];
      by_step_[place] = axis;
    }
  }

  LS_FN bool may_overlap(const numbering& other) const {
    return lowest_ <= other.highest_ && other.lowest_ <= highest_;
  }

  /// Whether each axis steps over all that the axes with smaller steps reach, as in any slice of a dense array.
  LS_FN bool is_nested() const {
    index_t reach = 0;
    for (int place = Rank - 1; place >= 0; --place) {
      const int axis = by_step_[place];
      if (view_.extent(axis) > 1 && step(axis) <= reach) return false;
      reach += (view_.extent(axis) - 1) * step(axis);
    }
    return true;
  }

  /// Whether the other has the same strides, and they fall from the first axis to the last.
  LS_FN bool is_plain_shift_of(const numbering& other) const {
    for (int axis = 0; axis < Rank; ++axis)
      if (by_step_[axis] != axis || view_.stride(axis) != other.view_.stride(axis)) return false;
    return true;
  }

  LS_FN T& operator[](index_t number) const {
    index_t offset = 0;
    for (int axis = Rank - 1; axis > 0; number /= view_.extent(axis--))
      offset += number % view_.extent(axis) * view_.stride(axis);
    return view_.data()[offset + number * view_.stride(0)];
  }

  /// -1 if the element is not in the view, which must be nested.
  LS_FN index_t number_of(const T& element) const {
    if (&element < lowest_) return -1;
    index_t offset = &element - lowest_, index[Rank], number = 0;
    for (const int axis : by_step_) {
      const index_t extent = view_.extent(axis), steps = extent > 1 ? offset / step(axis) : 0;
      if (steps >= extent) return -1;
      offset -= steps * step(axis);
      index[axis] = view_.stride(axis) < 0 ? extent - 1 - steps : steps;
    }
    for (int axis = 0; axis < Rank; ++axis) number = number * view_.extent(axis) + index[axis];
    return offset == 0 ? number : -1;
  }

private:
  LS_FN index_t step(int axis) const { return ls::abs(view_.stride(axis)); }

  ls::mdspan<T, Rank> view_;
  const T *lowest_, *highest_;
  int by_step_[Rank];  // the axes, largest step first
};

/// Assigns as if through a copy of the source, for which a thread has no memory.
///
/// Each element must be read before it is overwritten, which links the assignments into chains and cycles. A chain
/// starts at an element that none reads. A cycle starts at its lowest number, whose old value is kept aside.
template <class T, int Rank>
LOCKSTEP_APART void move_elements(numbering<T, Rank> target, numbering<T, Rank> source, index_t count) {
  const auto next = [&](index_t at) { return target.number_of(source[at]); };
  const auto previous = [&](index_t at) { return source.number_of(target[at]); };
  // Looking both ways bounds all these searches together by n log n steps.
  const auto starts_cycle = [&](index_t first) {
    index_t ahead = next(first), behind = previous(first);
    for (; ahead > first && behind > first; behind = previous(behind)) ahead = next(ahead);
    return ahead == first;
  };
  for (index_t first = 0; first < count; ++first) {
    if (previous(first) < 0) {
      for (index_t at = first; at >= 0; at = next(at)) target[at] = load(source[at]);
    } else if (starts_cycle(first)) {
      const T kept = load(target[first]);
      index_t at = first;
      for (; next(at) != first; at = next(at)) target[at] = load(source[at]);
      target[at] = kept;
    }
  }
}

/// For views that are known to be of different memory.
template <class T, int Rank>
LS_FN void assign_apart(ls::mdspan<T, Rank> target, ls::mdspan<T, Rank> source, call_site site = call_site::here()) {
  check_shapes(target, source, site);
  copy_elements(target, source);
}

template <class T, int Rank>
LS_FN void assign(ls::mdspan<T, Rank> target, ls::mdspan<T, Rank> source, call_site site = call_site::here()) {
  check_shapes(target, source, site);
  if (target.size() == 0) return;
  const numbering<T, Rank> to{target}, from{source};
  if (!to.may_overlap(from)) return copy_elements(target, source);
  if (!to.is_nested() || !from.is_nested()) {
    ls::detail::send_failure(
        site, "a slice is assigned from memory that it overlaps, through a broadcast or as_strided view; pass a copy");
  }
  if (to.is_plain_shift_of(from)) return copy_elements(target, source, target.data() > source.data() ? -1 : 1);
  move_elements(to, from, target.size());
}

/// The translator lets nothing write to it.
template <class T, class... Extents>
LS_FN ls::mdspan<T, sizeof...(Extents)> table(const T* elements, Extents... extents) {
  return {const_cast<T*>(elements), {extents...}};
}

template <class T>
LS_FN ls::mdspan<T, 1> launch_shared() {
  const ls::span<T> all = ls::shared_memory<T>();
  return {all.data(), {all.size()}};
}

}  // namespace py
