// A radix sort that reads and writes each element once a pass. `T` says how `Bits` are ordered; with `positions`, each
// element takes its `Place` along.
//
// One kernel counts the digits of all passes. In a pass, a block ranks one tile, publishes its count of each digit,
// and looks back over earlier tiles until it meets one that knows its running total. Tiles are handed out in the order
// in which blocks start, so a block waits only for blocks that are running.

constexpr int passes = sizeof(Bits), digits = 256, warps = threads / 32, tile = threads * held;
static_assert(threads >= digits);

__device__ u32 digit_of(Bits element, const sort_job& job) {
  return static_cast<u32>(sort_key<T>(element, static_cast<Bits>(job.flip)) >> 8 * job.pass) & 255;
}

/// `starts` is (rows, passes, digits). Blocks are shared evenly among the rows.
KERNEL count_digits(const sort_job job) {
  constexpr int abreast = 8;
  __shared__ u32 counts[passes * digits];
  for (int k = threadIdx.x; k < passes * digits; k += threads) counts[k] = 0;
  __syncthreads();
  const i64 blocks = gridDim.x / job.rows, row = blockIdx.x / blocks;
  const Bits* const in = static_cast<const Bits*>(job.in) + row * job.length;
  for (i64 first = blockIdx.x % blocks * threads * abreast + threadIdx.x; first < job.length;
       first += blocks * threads * abreast) {
    const int left = static_cast<int>(lesser(job.length - first, abreast * threads));
    Bits elements[abreast];
#pragma unroll
    for (int k = 0; k < abreast; ++k) elements[k] = k * threads < left ? in[first + k * threads] : 0;
#pragma unroll
    for (int k = 0; k < abreast; ++k) {
      const Bits key = sort_key<T>(elements[k], static_cast<Bits>(job.flip));
      for (int pass = 0; pass < passes; ++pass)
        if (k * threads < left) atomicAdd(counts + pass * digits + (key >> 8 * pass & 255), 1);
    }
  }
  __syncthreads();
  for (int pass = 0; pass < passes; ++pass) {
    const u32 before = sum_before(threadIdx.x < digits ? counts[pass * digits + threadIdx.x] : 0);
    if (threadIdx.x < digits) atomicAdd(job.starts + (row * passes + pass) * digits + threadIdx.x, u64{before});
  }
}

/// The lanes that have the same digit.
__device__ u32 peers_of(u32 digit) {
  u32 peers = all_lanes;
#pragma unroll
  for (int bit = 0; bit < 8; ++bit) {
#ifdef __HIP__
    const bool set = (digit >> bit & 1) != 0;
    const u32 agreeing = __ballot_sync(all_lanes, set) ^ (set ? 0 : all_lanes);
#else
    u32 agreeing;
    asm volatile(
        "{ .reg .pred set; and.b32 %0, %1, %2; setp.ne.u32 set, %0, 0;"
        "  vote.sync.ballot.b32 %0, set, 0xffffffff; @!set not.b32 %0, %0; }"
        : "=r"(agreeing)
        : "r"(digit), "r"(1U << bit));
#endif
    peers &= agreeing;
  }
  return peers;
}

/// A tile's word for one digit. Its top byte says which pass wrote it, and whether the rest is the tile's own count or
/// the place after its last element.
class progress_word {
public:
  __device__ progress_word(const sort_job& job, i64 t)
      : own_(job.progress + digits + t * digits + threadIdx.x), counted_(2 * job.pass + 1) {}

  __device__ void publish(u64 value, bool is_total) const { *own_ = u64{counted_ + is_total} << 56 | value; }

  /// The place of the tile's first element. The tile is not the first of its row.
  __device__ u64 look_back() const {
    u64 place = 0;
    for (const volatile u64* earlier = own_ - digits;; earlier -= digits) {
      u64 word = *earlier;
      while (word >> 56 < counted_) word = *earlier;
      place += word << 8 >> 8;
      if (word >> 56 != counted_) return place;
    }
  }

private:
  volatile u64* own_;
  u32 counted_;
};

/// The first words of `progress` count the tiles that each pass has handed out.
extern "C" __global__ __launch_bounds__(threads, resident) void sort_pass(const sort_job job) {
  __shared__ u32 counts[warps][digits];
  __shared__ i64 shifts[digits];  // from a place in the sorted tile to one in the result
  __shared__ union {
    Bits elements[tile];
    Place places[positions ? tile : 1];
  } sorted;
  __shared__ u32 handed;
  if (threadIdx.x == 0) handed = atomicAdd(reinterpret_cast<u32*>(job.progress + job.pass), 1);
  u32* const own_counts = counts[threadIdx.x / 32];
  for (int digit = lane(); digit < digits; digit += 32) own_counts[digit] = 0;
  __syncthreads();
  const u32 tiles = groups_of(tile, job.length), row = handed / tiles, t = handed - row * tiles;
  const i64 row_start = row * job.length, start = i64{t} * tile;
  const int count = static_cast<int>(lesser(job.length - start, tile)), first = threadIdx.x / 32 * 32 * held + lane();

  // Padding has the highest key, so it sorts to the end of the last tile.
  const Bits* const in = static_cast<const Bits*>(job.in) + row_start + start + first;
  const auto padding = static_cast<Bits>(floating<T> ? ~u64{0} : ~job.flip);
  Bits elements[held];
#pragma unroll
  for (int k = 0; k < held; ++k) elements[k] = first + 32 * k < count ? in[32 * k] : padding;
#pragma unroll
  for (int k = 0; k < held; ++k) atomicAdd(own_counts + digit_of(elements[k], job), 1);
  __syncthreads();

  const progress_word progress{job, handed};
  u32 total = 0;
  if (threadIdx.x < digits) {
    for (int warp = 0; warp < warps; ++warp) total += counts[warp][threadIdx.x];
    if (t > 0) progress.publish(total, false);
  }
  const u32 before = sum_before(total);
  if (threadIdx.x < digits) {
    for (u32 warp = 0, next = before; warp < warps; ++warp) {
      const u32 own = counts[warp][threadIdx.x];
      counts[warp][threadIdx.x] = next;
      next += own;
    }
  }
  __syncthreads();

  u32 ranks[held];
#pragma unroll
  for (int k = 0; k < held; ++k) {
    const u32 digit = digit_of(elements[k], job), peers = peers_of(digit), leader = 31 - __clz(peers);
    const u32 earlier = __popc(peers & lanes_before());
    u32 next = 0;
    if (lane() == leader) next = atomicAdd(own_counts + digit, earlier + 1);
    ranks[k] = __shfl_sync(all_lanes, next, leader) + earlier;
    sorted.elements[ranks[k]] = elements[k];
  }

  if (threadIdx.x < digits) {
    const u64 place = t == 0 ? job.starts[(i64{row} * passes + job.pass) * digits + threadIdx.x] : progress.look_back();
    progress.publish(place + total, true);
    shifts[threadIdx.x] = row_start + static_cast<i64>(place) - before;
  }
  __syncthreads();

  u8 sorted_digits[held];
#pragma unroll
  for (int k = 0; k < held; ++k) {
    const int rank = threadIdx.x + k * threads;
    const Bits element = sorted.elements[rank];
    sorted_digits[k] = digit_of(element, job);
    if (rank < count && (!positions || job.out != nullptr))
      static_cast<Bits*>(job.out)[shifts[sorted_digits[k]] + rank] = element;
  }

  if constexpr (positions) {
    const Place* const places_in = static_cast<const Place*>(job.places_in) + row_start + start + first;
    Place places[held];
#pragma unroll
    for (int k = 0; k < held; ++k)
      places[k] = job.pass == 0 || first + 32 * k >= count ? start + first + 32 * k : places_in[32 * k];
    __syncthreads();
#pragma unroll
    for (int k = 0; k < held; ++k) sorted.places[ranks[k]] = places[k];
    __syncthreads();
#pragma unroll
    for (int k = 0; k < held; ++k) {
      const int rank = threadIdx.x + k * threads;
      if (rank >= count) break;
      const i64 to = shifts[sorted_digits[k]] + rank;
      if (job.pass == passes - 1)
        static_cast<i64*>(job.places_out)[to] = sorted.places[rank];
      else
        static_cast<Place*>(job.places_out)[to] = sorted.places[rank];
    }
  }
}
