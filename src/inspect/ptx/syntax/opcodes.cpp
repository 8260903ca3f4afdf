#include "inspect/ptx/syntax/opcodes.hpp"

#include <charconv>

namespace lockstep::inspect::ptx {
namespace {

using enum category;
using enum outcome;

constexpr opcode unknown_opcode{"", op::unknown, category::unknown, opaque, "unknown instruction"};

// clang-format off
constexpr opcode opcodes[] = {
    {"add", op::add, arithmetic, computed, "add"},
    {"sub", op::sub, arithmetic, computed, "subtract"},
    {"mul", op::mul, arithmetic, computed, "multiply"},
    {"mad", op::mad, arithmetic, computed, "multiply and add"},
    {"fma", op::fma, arithmetic, computed, "fused multiply-add"},
    {"div", op::div, arithmetic, computed, "divide"},
    {"rem", op::rem, arithmetic, computed, "remainder"},
    {"neg", op::neg, arithmetic, computed, "negate"},
    {"abs", op::abs, arithmetic, computed, "absolute value"},
    {"min", op::min, arithmetic, computed, "minimum"},
    {"max", op::max, arithmetic, computed, "maximum"},
    {"addc", op::other, arithmetic, computed, "add with the carry"},
    {"subc", op::other, arithmetic, computed, "subtract with the borrow"},
    {"madc", op::other, arithmetic, computed, "multiply and add with the carry"},
    {"mul24", op::other, arithmetic, computed, "multiply the low 24 bits"},
    {"mad24", op::other, arithmetic, computed, "multiply the low 24 bits, and add"},
    {"sad", op::other, arithmetic, computed, "add the absolute difference of the first two to the third"},
    {"dp4a", op::other, arithmetic, computed, "dot product of four bytes, added to the third operand"},
    {"dp2a", op::other, arithmetic, computed, "dot product of two 16-bit numbers and two bytes, added to the third operand"},
    {"rcp", op::other, arithmetic, computed, "reciprocal"},
    {"sqrt", op::other, arithmetic, computed, "square root"},
    {"rsqrt", op::other, arithmetic, computed, "reciprocal of the square root"},
    {"sin", op::other, arithmetic, computed, "sine"},
    {"cos", op::other, arithmetic, computed, "cosine"},
    {"lg2", op::other, arithmetic, computed, "logarithm to base 2"},
    {"ex2", op::other, arithmetic, computed, "2 to the power"},
    {"tanh", op::other, arithmetic, computed, "hyperbolic tangent"},
    {"vadd", op::other, arithmetic, computed, "add selected bytes or halves"},
    {"vsub", op::other, arithmetic, computed, "subtract selected bytes or halves"},
    {"vmad", op::other, arithmetic, computed, "multiply and add selected bytes or halves"},
    {"vabsdiff", op::other, arithmetic, computed, "absolute difference of selected bytes or halves"},
    {"vmin", op::other, arithmetic, computed, "minimum of selected bytes or halves"},
    {"vmax", op::other, arithmetic, computed, "maximum of selected bytes or halves"},
    {"vadd2", op::other, arithmetic, computed, "add two 16-bit halves"},
    {"vsub2", op::other, arithmetic, computed, "subtract two 16-bit halves"},
    {"vavrg2", op::other, arithmetic, computed, "average two 16-bit halves"},
    {"vabsdiff2", op::other, arithmetic, computed, "absolute differences of two 16-bit halves"},
    {"vmin2", op::other, arithmetic, computed, "minima of two 16-bit halves"},
    {"vmax2", op::other, arithmetic, computed, "maxima of two 16-bit halves"},
    {"vadd4", op::other, arithmetic, computed, "add four bytes"},
    {"vsub4", op::other, arithmetic, computed, "subtract four bytes"},
    {"vavrg4", op::other, arithmetic, computed, "average four bytes"},
    {"vabsdiff4", op::other, arithmetic, computed, "absolute differences of four bytes"},
    {"vmin4", op::other, arithmetic, computed, "minima of four bytes"},
    {"vmax4", op::other, arithmetic, computed, "maxima of four bytes"},

    {"and", op::bit_and, logic, computed, "and"},
    {"or", op::bit_or, logic, computed, "or"},
    {"xor", op::bit_xor, logic, computed, "exclusive or"},
    {"not", op::bit_not, logic, computed, "invert"},
    {"shl", op::shl, logic, computed, "shift left"},
    {"shr", op::shr, logic, computed, "shift right"},
    {"bfe", op::bfe, logic, computed, "extract a field of bits: value, position, length"},
    {"bfi", op::bfi, logic, computed, "insert a field of bits: field, value, position, length"},
    {"setp", op::setp, logic, computed, "compare"},
    {"selp", op::selp, logic, computed, "choose without a branch"},
    {"set", op::other, logic, computed, "compare, and give the answer as a number"},
    {"slct", op::other, logic, computed, "choose the first if the third is not negative, else the second"},
    {"testp", op::other, logic, computed, "test the class of a float"},
    {"copysign", op::other, logic, computed, "the second with the sign of the first"},
    {"cnot", op::other, logic, computed, "1 if it is zero, else 0"},
    {"lop3", op::other, logic, computed, "a logical function of three values, given by a truth table"},
    {"shf", op::other, logic, computed, "funnel shift: shift two words as one, as in a rotation"},
    {"prmt", op::other, logic, computed, "pick four bytes out of two words"},
    {"popc", op::other, logic, computed, "count the bits that are set"},
    {"clz", op::other, logic, computed, "count the leading zero bits"},
    {"bfind", op::other, logic, computed, "find the highest bit that differs from the sign"},
    {"fns", op::other, logic, computed, "find the n-th bit that is set"},
    {"brev", op::other, logic, computed, "reverse the bits"},
    {"bmsk", op::other, logic, computed, "make a mask of bits: position, length"},
    {"szext", op::other, logic, computed, "extend the low bits with the sign or with zeros"},
    {"vshl", op::other, logic, computed, "shift selected bytes or halves left"},
    {"vshr", op::other, logic, computed, "shift selected bytes or halves right"},
    {"vset", op::other, logic, computed, "compare selected bytes or halves"},
    {"vset2", op::other, logic, computed, "compare two 16-bit halves"},
    {"vset4", op::other, logic, computed, "compare four bytes"},
    {"isspacep", op::other, logic, computed, "whether an address lies in that memory"},
    {"istypep", op::other, logic, computed, "whether a handle is of that kind"},

    {"mov", op::mov, move, computed, "copy"},
    {"cvta", op::cvta, move, computed, "convert an address"},
    {"cvt", op::cvt, conversion, computed, "convert"},
    {"cvt.pack", op::other, conversion, computed, "clamp two integers and pack them into a word"},
    {"mapa", op::other, move, computed, "the address of this shared variable in another block of the cluster"},
    {"getctarank", op::other, move, computed, "which block of the cluster holds this address"},
    {"createpolicy", op::other, move, computed, "make a policy for eviction from the L2 cache"},

    {"ld", op::ld, memory, loaded, "load"},
    {"ldu", op::ld, memory, loaded, "load"},
    {"st", op::st, memory, nothing, "store"},
    {"st.async", op::other, memory, nothing, "start a store to the cluster's shared memory, which signals an mbarrier"},
    {"st.bulk", op::other, memory, nothing, "fill a range of shared memory with zeros"},
    {"cp.async", op::copy_async, memory, nothing, "start a copy from global to shared memory that bypasses the registers"},
    {"cp.async.commit_group", op::other, synchronisation, nothing, "close a group of asynchronous copies"},
    {"cp.async.wait_group", op::other, synchronisation, nothing, "wait until at most this many groups of copies are pending"},
    {"cp.async.wait_all", op::other, synchronisation, nothing, "wait for all of this thread's asynchronous copies"},
    {"cp.async.mbarrier.arrive", op::other, synchronisation, nothing, "arrive at an mbarrier once this thread's copies are done"},
    {"cp.async.bulk", op::copy_bulk, memory, nothing, "start a bulk copy by the copy engine (TMA)"},
    {"cp.async.bulk.tensor", op::copy_bulk, memory, nothing, "start a bulk copy (TMA) of the tile that a tensor map describes"},
    {"cp.reduce.async.bulk", op::copy_bulk, atomic, nothing, "start a bulk copy (TMA) that combines with its destination atomically"},
    {"cp.async.bulk.prefetch", op::other, memory, nothing, "start a bulk fetch (TMA) into the L2 cache"},
    {"cp.async.bulk.commit_group", op::other, synchronisation, nothing, "close a group of bulk copies"},
    {"cp.async.bulk.wait_group", op::other, synchronisation, nothing, "wait until at most this many groups of bulk copies are pending"},
    {"tensormap.replace", op::other, memory, nothing, "change a field of a tensor map, which describes tiles for bulk copies"},
    {"tensormap.cp_fenceproxy", op::other, memory, nothing, "copy a tensor map to global memory, and publish it to the copy engine"},
    {"prefetch", op::other, memory, nothing, "fetch into a cache"},
    {"prefetchu", op::other, memory, nothing, "fetch into the uniform cache"},
    {"applypriority", op::other, memory, nothing, "set the eviction priority of a range in the L2 cache"},
    {"discard", op::other, memory, nothing, "drop a range from the L2 cache without writing it back"},
    {"tex", op::other, memory, loaded, "read a texture"},
    {"tld4", op::other, memory, loaded, "read the four texels around a position"},
    {"txq", op::other, move, loaded, "ask for a property of a texture"},
    {"suld", op::other, memory, loaded, "read a surface"},
    {"sust", op::other, memory, nothing, "write a surface"},
    {"sured", op::other, atomic, nothing, "update a surface atomically"},
    {"suq", op::other, move, loaded, "ask for a property of a surface"},
    {"alloca", op::other, move, opaque, "allocate local memory on the stack"},
    {"stacksave", op::other, move, opaque, "read the stack pointer"},
    {"stackrestore", op::other, move, nothing, "restore the stack pointer"},
    {"multimem.ld_reduce", op::other, memory, loaded, "load from several GPUs' copies of an address, and combine them"},
    {"multimem.st", op::other, memory, nothing, "store to several GPUs' copies of an address"},
    {"multimem.red", op::other, atomic, nothing, "update several GPUs' copies of an address atomically"},
    {"atom", op::atom, atomic, per_thread, "atomic"},
    {"red", op::red, atomic, nothing, "atomic"},
    {"red.async", op::other, atomic, nothing, "start an atomic update in the cluster's shared memory"},

    {"mma", op::mma, tensor, per_thread, "the warp multiplies matrices on tensor cores"},
    {"wmma.mma", op::mma, tensor, per_thread, "the warp multiplies matrices on tensor cores"},
    {"wmma.load", op::matrix_load, tensor, per_thread, "the warp loads a matrix tile for the tensor cores"},
    {"wmma.store", op::matrix_store, tensor, nothing, "the warp stores a matrix tile from the tensor cores"},
    {"ldmatrix", op::matrix_load, tensor, per_thread, "the warp loads matrix tiles for the tensor cores"},
    {"stmatrix", op::matrix_store, tensor, nothing, "the warp stores matrix tiles from the tensor cores"},
    {"movmatrix", op::other, tensor, per_thread, "the warp transposes a matrix tile in its registers"},
    {"wgmma.mma_async", op::mma, tensor, per_thread, "four warps start to multiply matrices on tensor cores"},
    {"wgmma.fence", op::other, synchronisation, nothing, "order register accesses before the tensor-core products that follow"},
    {"wgmma.commit_group", op::other, synchronisation, nothing, "close a group of tensor-core products"},
    {"wgmma.wait_group", op::other, synchronisation, nothing, "wait until at most this many groups of tensor-core products are pending"},
    {"tcgen05.mma", op::mma, tensor, nothing, "start to multiply matrices on tensor cores, into tensor memory"},
    {"tcgen05.alloc", op::other, tensor, nothing, "allocate columns of tensor memory"},
    {"tcgen05.dealloc", op::other, tensor, nothing, "free columns of tensor memory"},
    {"tcgen05.relinquish_alloc_permit", op::other, tensor, nothing, "give up the right to allocate tensor memory"},
    {"tcgen05.ld", op::other, tensor, per_thread, "the warp starts to load registers from tensor memory"},
    {"tcgen05.st", op::other, tensor, nothing, "the warp starts to store registers to tensor memory"},
    {"tcgen05.cp", op::other, tensor, nothing, "start a copy from shared memory to tensor memory"},
    {"tcgen05.shift", op::other, tensor, nothing, "start to shift the rows of a matrix in tensor memory"},
    {"tcgen05.commit", op::other, synchronisation, nothing, "signal an mbarrier once the earlier tensor-core work is done"},
    {"tcgen05.wait", op::other, synchronisation, nothing, "wait for the earlier loads or stores of tensor memory"},
    {"tcgen05.fence", op::other, synchronisation, nothing, "order tensor-core work around a synchronisation of threads"},

    {"shfl", op::shfl, warp, per_thread, "read a register of another lane of the warp"},
    {"vote", op::other, warp, per_warp, "the warp votes on a condition"},
    {"vote.sync.all", op::other, warp, per_warp, "whether the condition holds in all lanes of the warp"},
    {"vote.sync.any", op::other, warp, per_warp, "whether the condition holds in any lane of the warp"},
    {"vote.sync.ballot", op::other, warp, per_warp, "a bit for each lane of the warp in which the condition holds"},
    {"match", op::other, warp, per_thread, "the lanes of the warp that hold the same value"},
    {"redux", op::other, warp, per_warp, "reduce a value over the warp"},
    {"activemask", op::other, warp, per_warp, "the lanes of the warp that are running now"},
    {"elect", op::other, warp, per_thread, "choose one lane of the warp"},

    {"bar", op::barrier, synchronisation, nothing, "barrier"},
    {"barrier", op::barrier, synchronisation, nothing, "barrier"},
    {"bar.red", op::barrier, synchronisation, per_block, "barrier that also combines a condition over the block"},
    {"bar.cta.red", op::barrier, synchronisation, per_block, "barrier that also combines a condition over the block"},
    {"barrier.red", op::barrier, synchronisation, per_block, "barrier that also combines a condition over the block"},
    {"barrier.cta.red", op::barrier, synchronisation, per_block, "barrier that also combines a condition over the block"},
    {"bar.warp.sync", op::other, synchronisation, nothing, "__syncwarp: wait for these lanes of the warp"},
    {"barrier.cluster.arrive", op::other, synchronisation, nothing, "arrive at the cluster's barrier, and go on"},
    {"barrier.cluster.wait", op::other, synchronisation, nothing, "wait for all threads of the cluster"},
    {"membar", op::other, synchronisation, nothing, "memory fence: earlier accesses are seen before later ones"},
    {"fence", op::other, synchronisation, nothing, "memory fence: earlier accesses are seen before later ones"},
    {"fence.proxy", op::other, synchronisation, nothing, "fence between ordinary accesses and those of another unit, such as the copy engine"},
    {"mbarrier.init", op::other, synchronisation, nothing, "set up an mbarrier in shared memory for this many arrivals"},
    {"mbarrier.inval", op::other, synchronisation, nothing, "end the use of an mbarrier"},
    {"mbarrier.arrive", op::other, synchronisation, opaque, "arrive at an mbarrier, and go on"},
    {"mbarrier.arrive.expect_tx", op::other, synchronisation, opaque, "arrive at an mbarrier, and make it wait for this many copied bytes"},
    {"mbarrier.arrive_drop", op::other, synchronisation, opaque, "arrive at an mbarrier for the last time"},
    {"mbarrier.expect_tx", op::other, synchronisation, nothing, "make an mbarrier wait for this many copied bytes"},
    {"mbarrier.complete_tx", op::other, synchronisation, nothing, "tell an mbarrier that this many bytes have come"},
    {"mbarrier.test_wait", op::other, synchronisation, opaque, "whether an mbarrier's phase is complete"},
    {"mbarrier.try_wait", op::other, synchronisation, opaque, "wait a while for an mbarrier's phase, and say whether it is complete"},
    {"mbarrier.pending_count", op::other, synchronisation, computed, "the arrivals for which an mbarrier was still waiting"},
    {"griddepcontrol.wait", op::other, synchronisation, nothing, "wait for the launches that this one depends on"},
    {"griddepcontrol.launch_dependents", op::other, synchronisation, nothing, "let the launches that depend on this one begin"},
    {"clusterlaunchcontrol.try_cancel", op::other, synchronisation, nothing, "try to take over the work of a cluster that has not started"},
    {"clusterlaunchcontrol.query_cancel", op::other, synchronisation, computed, "read the answer to an attempt to take over a cluster"},
    {"nanosleep", op::other, synchronisation, nothing, "sleep for about this many nanoseconds"},

    {"bra", op::bra, control, nothing, "branch"},
    {"brx", op::brx, control, nothing, "switch: jump through a table"},
    {"call", op::call, control, opaque, "call"},
    {"ret", op::ret, control, nothing, "return"},
    {"exit", op::exit, control, nothing, "end the thread"},
    {"trap", op::trap, control, nothing, "abort the launch with an error"},
    {"brkpt", op::other, control, nothing, "breakpoint"},
    {"pmevent", op::other, control, nothing, "count an event for the profiler"},
    {"setmaxnreg", op::other, control, nothing, "change the number of registers that each thread of these warps holds"},
};

using enum data_type::family;

constexpr data_type types[] = {
    {predicate, 1, 1, "pred", "predicate"},
    {bits, 1, 1, "b1", "1-bit"}, {bits, 8, 1, "b8", "8-bit"}, {bits, 16, 1, "b16", "16-bit"},
    {bits, 32, 1, "b32", "32-bit"}, {bits, 64, 1, "b64", "64-bit"}, {bits, 128, 1, "b128", "128-bit"},
    {unsigned_integer, 4, 1, "u4", "uint4"}, {unsigned_integer, 8, 1, "u8", "uint8"},
    {unsigned_integer, 16, 1, "u16", "uint16"}, {unsigned_integer, 32, 1, "u32", "uint32"},
    {unsigned_integer, 64, 1, "u64", "uint64"}, {unsigned_integer, 16, 2, "u16x2", "pairs of uint16"},
    {signed_integer, 4, 1, "s4", "int4"}, {signed_integer, 8, 1, "s8", "int8"},
    {signed_integer, 16, 1, "s16", "int16"}, {signed_integer, 32, 1, "s32", "int32"},
    {signed_integer, 64, 1, "s64", "int64"}, {signed_integer, 16, 2, "s16x2", "pairs of int16"},
    {floating, 16, 1, "f16", "float16"}, {floating, 16, 2, "f16x2", "pairs of float16"},
    {floating, 16, 1, "bf16", "bfloat16"}, {floating, 16, 2, "bf16x2", "pairs of bfloat16"},
    {floating, 32, 1, "f32", "float32"}, {floating, 32, 2, "f32x2", "pairs of float32"},
    {floating, 32, 1, "tf32", "tf32"}, {floating, 64, 1, "f64", "float64"},
    {floating, 8, 1, "e4m3", "float8 (e4m3)"}, {floating, 8, 2, "e4m3x2", "pairs of float8 (e4m3)"},
    {floating, 8, 1, "e5m2", "float8 (e5m2)"}, {floating, 8, 2, "e5m2x2", "pairs of float8 (e5m2)"},
    {floating, 6, 1, "e2m3", "float6 (e2m3)"}, {floating, 8, 2, "e2m3x2", "pairs of float6 (e2m3)"},
    {floating, 6, 1, "e3m2", "float6 (e3m2)"}, {floating, 8, 2, "e3m2x2", "pairs of float6 (e3m2)"},
    {floating, 4, 1, "e2m1", "float4 (e2m1)"}, {floating, 4, 2, "e2m1x2", "pairs of float4 (e2m1)"},
    {floating, 8, 2, "ue8m0x2", "pairs of 8-bit exponents"},
    {handle, 64, 1, "texref", "texture"}, {handle, 64, 1, "surfref", "surface"}, {handle, 64, 1, "samplerref", "sampler"},
};

constexpr std::pair<std::string_view, std::string_view> suffixes[] = {
    {"rn", "rounded to nearest"}, {"rna", "rounded to nearest, ties away from zero"}, {"rz", "rounded towards zero"},
    {"rm", "rounded down"}, {"rp", "rounded up"}, {"rs", "rounded stochastically"},
    {"rni", "rounded to the nearest integer"}, {"rzi", "truncated to an integer"},
    {"rmi", "rounded down to an integer"}, {"rpi", "rounded up to an integer"},
    {"ftz", "subnormals flushed to zero"}, {"approx", "approximate"}, {"full", "approximate, within 2 ulp"},
    {"satfinite", "clamped to the finite range"}, {"relu", "negative results become 0"},
    {"NaN", "NaN if either is"}, {"cc", "keeps the carry"},
    {"nc", "through the read-only cache"}, {"volatile", "volatile"}, {"relaxed", "relaxed"},
    {"acquire", "acquire"}, {"release", "release"}, {"acq_rel", "acquire and release"}, {"sc", "sequentially consistent"},
    {"cta", "within the block"}, {"cluster", "within the cluster"}, {"gpu", "within the GPU"}, {"gl", "within the GPU"},
    {"sys", "within the whole system"},
    {"ca", "cached at all levels"}, {"cg", "cached in L2 alone"}, {"cs", "streaming: evicted first"},
    {"lu", "last use"}, {"cv", "not from a cache"}, {"wt", "written through"},
    {"trans", "transposed"}, {"sp", "sparse"}, {"multicast::cluster", "to several blocks of the cluster"},
    {"mbarrier::complete_tx::bytes", "an mbarrier counts the bytes"},
};

constexpr special_register specials[] = {
    {"%tid", "threadIdx", extent::threads, "the thread's index in its block"},
    {"%ntid", "blockDim", extent::none, "the threads in a block"},
    {"%ctaid", "blockIdx", extent::blocks, "the block's index in the grid"},
    {"%nctaid", "gridDim", extent::none, "the blocks in the grid"},
    {"%laneid", "", extent::threads, "the thread's lane in its warp, 0 to 31"},
    {"%warpid", "", extent::warps, "the warp's slot, which can change as it runs"},
    {"%nwarpid", "", extent::none, "the number of warp slots"},
    {"%smid", "", extent::blocks, "the multiprocessor that runs the thread"},
    {"%nsmid", "", extent::none, "the range of multiprocessor numbers"},
    {"%gridid", "", extent::none, "the launch's serial number"},
    {"%clusterid", "", extent::blocks, "the cluster's index in the grid"},
    {"%nclusterid", "", extent::none, "the clusters in the grid"},
    {"%cluster_ctaid", "", extent::blocks, "the block's index in its cluster"},
    {"%cluster_nctaid", "", extent::none, "the blocks in a cluster"},
    {"%cluster_ctarank", "", extent::blocks, "the block's rank in its cluster"},
    {"%cluster_nctarank", "", extent::none, "the blocks in a cluster"},
    {"%is_explicit_cluster", "", extent::none, "whether the launch asked for clusters"},
    {"%lanemask_eq", "", extent::threads, "a mask of this lane"},
    {"%lanemask_lt", "", extent::threads, "a mask of the lanes below this one"},
    {"%lanemask_le", "", extent::threads, "a mask of the lanes up to this one"},
    {"%lanemask_gt", "", extent::threads, "a mask of the lanes above this one"},
    {"%lanemask_ge", "", extent::threads, "a mask of the lanes from this one up"},
    {"%clock", "clock()", extent::warps, "the multiprocessor's cycle counter"},
    {"%clock64", "clock64()", extent::warps, "the multiprocessor's cycle counter"},
    {"%clock_hi", "", extent::warps, "the high half of the cycle counter"},
    {"%globaltimer", "", extent::warps, "the time in nanoseconds"},
    {"%globaltimer_lo", "", extent::warps, "the low half of the time in nanoseconds"},
    {"%globaltimer_hi", "", extent::warps, "the high half of the time in nanoseconds"},
    {"%envreg", "", extent::none, "a value that the driver sets for the launch"},
    {"%pm", "", extent::warps, "a performance counter"},
    {"%total_smem_size", "", extent::none, "the block's bytes of shared memory"},
    {"%aggr_smem_size", "", extent::none, "the block's bytes of shared memory, with the system's"},
    {"%dynamic_smem_size", "", extent::none, "the block's bytes of dynamic shared memory"},
    {"%reserved_smem_offset_begin", "", extent::none, "where the system's shared memory begins"},
    {"%reserved_smem_offset_end", "", extent::none, "where the system's shared memory ends"},
    {"%reserved_smem_offset_cap", "", extent::none, "the size of the system's shared memory"},
    {"%reserved_smem_offset_", "", extent::none, "an offset in the system's shared memory"},
    {"%current_graph_exec", "", extent::none, "the device graph that is running"},
};

constexpr std::pair<std::string_view, relation> relations[] = {
    {"eq", relation::eq}, {"ne", relation::ne}, {"lt", relation::lt}, {"le", relation::le}, {"gt", relation::gt},
    {"ge", relation::ge}, {"lo", relation::lt}, {"ls", relation::le}, {"hi", relation::gt}, {"hs", relation::ge},
    {"num", relation::both_numbers}, {"nan", relation::either_nan},
};
// clang-format on

const opcode& find_opcode(std::string_view text) {
  const opcode* best = &unknown_opcode;
  for (const opcode& row : opcodes) {
    if (row.name.size() <= best->name.size() || !text.starts_with(row.name)) continue;
    if (text.size() == row.name.size() || text[row.name.size()] == '.' || text[row.name.size()] == ':') best = &row;
  }
  return *best;
}

void read_relation(mnemonic& form, std::string_view suffix) {
  form.true_if_nan = suffix.size() == 3 && suffix.back() == 'u';
  if (form.true_if_nan) suffix.remove_suffix(1);
  for (const auto& [name, is] : relations) {
    if (name == suffix) form.compares = is;
  }
}

/// Takes the like of "m16" from the front.
int take_extent(std::string_view& text, char letter) {
  int extent = 0;
  if (!text.starts_with(letter)) return 0;
  const char* end = std::from_chars(text.data() + 1, text.data() + text.size(), extent).ptr;
  text.remove_prefix(end - text.data());
  return extent > 0 && extent <= 1024 ? extent : 0;
}

}  // namespace

bool mnemonic::has(std::string_view suffix) const { return std::ranges::find(suffixes, suffix) != suffixes.end(); }

mnemonic decode(std::string_view text) {
  mnemonic form;
  form.text = text;
  form.row = &find_opcode(text);
  form.code = form.row->code;

  int types_seen = 0, spaces_seen = 0;
  for (std::size_t dot = text.find('.', form.row->name.size()); dot != std::string_view::npos;) {
    const std::size_t next = text.find('.', dot + 1);
    const std::string_view suffix = text.substr(dot + 1, next - dot - 1);
    dot = next;
    form.suffixes.push_back(suffix);
    if (const data_type* type = find_type(suffix)) {
      if (types_seen == 0) form.type = *type;
      if (types_seen < 2) form.source_type = *type;
      ++types_seen;
    } else if (const std::optional<space> where = find_space(suffix)) {
      (spaces_seen++ == 0 ? form.in : form.from) = *where;
    } else if (suffix == "v2" || suffix == "v4" || suffix == "v8") {
      form.vector = suffix[1] - '0';
    } else if (form.code == op::setp && form.compares == relation::none) {
      read_relation(form, suffix);
    }
  }
  form.high = form.code != op::setp && form.has("hi");
  form.wide = form.has("wide");
  form.saturates = form.has("sat");
  if (form.code == op::mad && form.type.is_float()) form.code = op::fma;  // the same since sm_20
  return form;
}

matrix_shape shape_of(const mnemonic& form) {
  matrix_shape shape;
  int types = 0;
  for (std::string_view suffix : form.suffixes) {
    types += find_type(suffix) != nullptr ? 1 : 0;
    if (shape.m != 0) continue;
    shape.m = take_extent(suffix, 'm');
    if (shape.m == 0) continue;
    shape.n = take_extent(suffix, 'n');
    shape.k = take_extent(suffix, 'k');
  }
  // A wmma of float16 names only the types of its sums.
  shape.factors = form.text.starts_with("wmma.mma") && types == 2 ? *find_type("f16") : form.source_type;
  return shape;
}

const data_type* find_type(std::string_view name) {
  const auto* found = std::ranges::find(types, name, &data_type::name);
  return found == std::end(types) ? nullptr : found;
}

std::optional<space> find_space(std::string_view name) {
  name = name.substr(0, name.find(':'));
  if (name == "reg") return space::reg;
  if (name == "global" || name == "tex") return space::global;
  if (name == "shared") return space::shared;
  if (name == "local") return space::local;
  if (name == "const") return space::constant;
  if (name == "param") return space::param;
  return std::nullopt;
}

std::string_view to_string(space where) {
  switch (where) {
    case space::generic: return "generic";
    case space::reg: return "register";
    case space::global: return "global";
    case space::shared: return "shared";
    case space::local: return "local";
    case space::constant: return "constant";
    case space::param: return "parameter";
  }
  return {};
}

std::string_view to_string(category kind) {
  switch (kind) {
    case category::unknown: return "unknown";
    case category::arithmetic: return "arithmetic";
    case category::logic: return "logic";
    case category::move: return "move";
    case category::conversion: return "conversion";
    case category::memory: return "memory";
    case category::atomic: return "atomic";
    case category::tensor: return "tensor";
    case category::warp: return "warp";
    case category::synchronisation: return "synchronisation";
    case category::control: return "control";
  }
  return {};
}

std::string_view suffix_words(std::string_view suffix) {
  for (const auto& [name, words] : suffixes) {
    if (name == suffix) return words;
  }
  return "";
}

const special_register* find_special(std::string_view name) {
  name = name.substr(0, name.find('.'));
  if (name.starts_with("%envreg") || name.starts_with("%pm") || name.starts_with("%reserved_smem_offset_")) {
    name = name.substr(0, name.find_first_of("0123456789"));
  }
  const auto* found = std::ranges::find(specials, name, &special_register::name);
  return found == std::end(specials) ? nullptr : found;
}

}  // namespace lockstep::inspect::ptx
