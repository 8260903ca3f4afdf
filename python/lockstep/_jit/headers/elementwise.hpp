// What the body of an ElementwiseKernel sees: `_ind`, and its raw arrays. It follows cuda_c.hpp.
namespace elementwise {

template <class T, int Rank>
class array;

template <int Rank>
class indexer {
public:
  static constexpr int ndim = Rank;

  template <class... Extents>
  LS_FN explicit indexer(Extents... extents) : shape_{extents...} {}

  LS_FN ptrdiff_t size() const {
    ptrdiff_t count = 1;
    for (const ptrdiff_t extent : shape_) count *= extent;
    return count;
  }

  LS_FN void set(ptrdiff_t position) {
    for (int axis = Rank - 1; axis > 0; --axis) {
      // A GPU divides 32 bits several times faster than 64.
      const bool narrow = (position | shape_[axis]) >> 32 == 0;
      const ptrdiff_t rest = narrow ? unsigned(position) / unsigned(shape_[axis]) : position / shape_[axis];
      index_[axis] = position - rest * shape_[axis];
      position = rest;
    }
    index_[0] = position;
  }

  LS_FN const ptrdiff_t (&get() const)[Rank] { return index_; }

  /// An array of this shape, for dense elements along one axis, or for one element with a stride of 0.
  template <class T>
  LS_FN array<T, Rank> over(T* elements, ptrdiff_t stride) const {
    ls::detail::per_axis<Rank> extents, strides;
    for (int axis = 0; axis < Rank; ++axis) extents.at[axis] = shape_[axis], strides.at[axis] = stride;
    return ls::mdspan<T, Rank>{elements, extents, strides};
  }

private:
  ptrdiff_t shape_[Rank];
  ptrdiff_t index_[Rank];
};

template <class T, int Rank>
class array {
public:
  static constexpr int ndim = Rank;

  LS_FN array(ls::mdspan<T, Rank> elements) : elements_(elements) {
    ptrdiff_t dense_stride = 1;
    for (int axis = Rank - 1; axis >= 0; dense_stride *= shape_[axis--]) {
      shape_[axis] = elements.extent(axis);
      strides_[axis] = elements.stride(axis) * sizeof(T);
      dense_ &= elements.stride(axis) == dense_stride;
    }
  }

  LS_FN ptrdiff_t size() const { return elements_.size(); }
  LS_FN const ptrdiff_t* shape() const { return shape_; }
  /// In bytes.
  LS_FN const ptrdiff_t* strides() const { return strides_; }

  /// Counts in C order, whatever the strides.
  LS_FN T& operator[](ptrdiff_t position) const {
    ls::detail::checked_index(position, size());
    if (Rank > 1 && dense_) return elements_.data()[position];
    ptrdiff_t offset = 0;
    for (int axis = Rank - 1; axis > 0; position /= shape_[axis--])
      offset += position % shape_[axis] * elements_.stride(axis);
    return elements_.data()[offset + position * elements_.stride(0)];
  }

  template <class Index>
  LS_FN T& operator[](const Index (&index)[Rank]) const {
    ptrdiff_t offset = 0;
    for (int axis = 0; axis < Rank; ++axis)
      offset += ls::detail::checked_index(index[axis], shape_[axis]) * elements_.stride(axis);
    return elements_.data()[offset];
  }

private:
  ls::mdspan<T, Rank> elements_;
  ptrdiff_t shape_[Rank];
  ptrdiff_t strides_[Rank];
  bool dense_ = true;
};

}  // namespace elementwise
