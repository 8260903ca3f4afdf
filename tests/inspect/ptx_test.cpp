#include <lockstep/error.hpp>
#include <lockstep/inspect/diff.hpp>

#include <fmt/core.h>

#include <random>
#include <set>

#include "support/command.hpp"

namespace lockstep::testing {
namespace {

using namespace inspect;
using names = std::set<std::string_view>;

/// A kernel that has `in` in %rd1, `out` in %rd2, `n` in %r2, its index in %r1, and `&in[i]` and `&out[i]` in %rd4 and
/// %rd5. The body begins on line 18.
std::string kernel(const std::string& body, const std::string& target = "sm_90") {
  return ".version 8.0\n.target " + target + R"(
.address_size 64
.visible .entry _Z6squarePKfPfi(.param .u64 p0, .param .u64 p1, .param .u32 p2)
{
  .reg .pred %p<9>; .reg .f32 %f<9>; .reg .f64 %fd<9>; .reg .b32 %r<19>; .reg .b64 %rd<19>;
  ld.param.u64 %rd1, [p0];
  ld.param.u64 %rd2, [p1];
  ld.param.u32 %r2, [p2];
  mov.u32 %r3, %ctaid.x;
  mov.u32 %r4, %ntid.x;
  mov.u32 %r5, %tid.x;
  mad.lo.s32 %r1, %r3, %r4, %r5;
  mul.wide.s32 %rd3, %r1, 4;
  add.s64 %rd4, %rd1, %rd3;
  add.s64 %rd5, %rd2, %rd3;

)" + body +
         "\nDONE:\n  ret;\n}\n";
}

std::string mapping(const std::string& step) {
  return kernel("setp.ge.s32 %p1, %r1, %r2;\n@%p1 bra DONE;\nld.global.f32 %f1, [%rd4];\n" + step +
                "\nst.global.f32 [%rd5], %f2;");
}

const std::string square = mapping("fma.rn.f32 %f2, %f1, %f1, 0f3FC00000;");

std::string repeating(const std::string& limit) {
  return mapping(
      "mov.f32 %f2, %f1; mov.u32 %r6, 0;\nAGAIN: fma.rn.f32 %f2, %f2, %f2, 0f3FC00000; fma.rn.f32 %f2, %f2, %f2, "
      "0f3FC00000;\n"
      "add.s32 %r6, %r6, 2; setp.ne.s32 %p2, %r6, " +
      limit + "; @%p2 bra AGAIN;");
}

std::string replaced(std::string text, std::string_view old, std::string_view now) {
  EXPECT_HAS(text, std::string{old});
  for (std::size_t at = 0; (at = text.find(old, at)) != std::string::npos; at += now.size())
    text.replace(at, old.size(), now);
  return text;
}

explanation explained(const std::string& text, const explain_options& options = {}) {
  return explain(code_file{text, "a.ptx"}, options);
}
explained_kernel first_of(const std::string& text, const explain_options& options = {}) {
  return explained(text, options).modules.at(0).kernels.at(0);
}
difference compared(const std::string& a, const std::string& b) {
  return diff(code_file{a, "a.ptx"}, code_file{b, "b.ptx"});
}

/// A line for each instruction.
std::string words_of(const explained_kernel& kernel) {
  std::string text;
  for (const instruction_group& group : kernel.groups) {
    for (const explained_instruction& one : group.instructions) text += one.meaning + " // " + one.note + "\n";
  }
  return text;
}

template <class Part>
names kinds_of(const std::vector<Part>& parts) {
  names kinds;
  for (const Part& one : parts) kinds.insert(one.kind);
  return kinds;
}

names findings_in(const std::string& text) { return kinds_of(first_of(text).findings); }

std::string refusal_of(const std::string& text, const explain_options& options = {}) {
  try {
    return "accepted: " + to_text(explained(text, options));
  } catch (const value_error& failure) {
    return failure.what();
  }
}

TEST(PtxExplain, SaysWhatASquareDoesAndCosts) {
  const explained_module unit = explained(square).modules.at(0);
  EXPECT_HAS(unit.version_words, "CUDA 12.0; to compile it a driver must be 525");
  EXPECT_HAS(unit.target_words, "Hopper");

  const explained_kernel& kernel = unit.kernels.at(0);
  EXPECT_EQ(kernel.signature, "square(float const*, float*, int)");
  EXPECT_EQ(kernel.parameters.at(1).type, "float*");
  EXPECT_EQ(kernel.parameters.at(1).use, "points to memory that is written");
  EXPECT_EQ(kernel.per_thread, (work{.instructions = 16,
                                     .loads = 1,
                                     .stores = 1,
                                     .loaded_bytes = 4,
                                     .stored_bytes = 4,
                                     .fmas = 1,
                                     .float32_operations = 2,
                                     .integer_operations = 5}));
  EXPECT_EQ(kernel.limit->gpu, "H100");
  EXPECT_EQ(kernel.limit->bound_by, bound::memory);
  EXPECT_EQ(kernel.limit->intensity, 0.25);
  EXPECT_EQ(kinds_of(kernel.findings), names{"fma"});
  for (const char* line : {"%r1 = blockIdx.x * blockDim.x + threadIdx.x //", "\nif (ix < arg2) //", "%f1 = arg0[ix] //",
                           "%f2 = %f1 * %f1 + 1.5 //", "arg1[ix] = %f2 //"}) {
    EXPECT_HAS(words_of(kernel), line);
  }
}

TEST(PtxExplain, SaysEachKindOfInstruction) {
  const std::pair<const char*, const char*> cases[] = {
      {"add.rz.ftz.f32 %f1, %f2, 0fBF800000;",
       "%f1 = %f2 - 1 // add in float32, rounded towards zero, subnormals flushed to zero"},
      {"mul.rn.f64 %fd1, %fd2, 0d3FB999999999999A;", "%fd1 = %fd2 * 0.1 //"},
      {"mov.b32 %r1, 1069547520; add.f32 %r2, %r3, %r1;", "%r2 = %r3 + 1.5"},
      {"cvt.rzi.s32.f32 %r1, %f1;", "%r1 = int32(%f1) // convert from float32, truncated to an integer"},
      {"setp.ltu.f32 %p1, %f1, %f2;", "%p1 = !(%f1 >= %f2)"},
      {"setp.lt.f32 %p1, %f1, %f2; @!%p1 trap;", "if (!(%f1 < %f2)) abort"},
      {"setp.neu.f32 %p1, %f1, %f2; @!%p1 trap;", "if (%f1 == %f2) abort"},
      {"setp.lt.s32 %p1, %r1, 3; setp.eq.s32 %p2, %r2, 0; or.pred %p3, %p1, %p2; @%p3 bra L; neg.s32 %r1, %r1; L: ret;",
       "if (%r1 >= 3 && %r2 != 0) //"},
      {"mov.b32 %r1, %f1; setp.lt.u32 %p1, %r1, 7; @%p1 trap;", "if (%r1 < 7) abort"},
      {"mul.f32 %f2, %f1, %f1; add.f32 %f3, %f2, %f1;", "multiply in float32, which ptxas may fuse\n"},
      {"mul.f32 %f2, %f1, %f1; div.rn.f32 %f3, %f2, %f1;", "multiply in float32\n"},
      {"mov.u32 %r1, %laneid;", "the thread's lane in its warp"},
      {"ld.global.nc.v4.f32 {%f1, %f2, %f3, %f4}, [%rd1+16];",
       "load 16 bytes from global memory, through the read-only cache"},
      {"atom.global.cas.b32 %r1, [%rd1], %r2, %r3;", "%r1 = atomicCAS(&global[%rd1], %r2, %r3)"},
      {"shfl.sync.down.b32 %r1, %r2, 16, 31, -1;", "%r1 = __shfl_down_sync(%r2, 16)"},
      {"bar.sync 0;", "__syncthreads()"},
      {"mma.sync.aligned.m16n8k16.row.col.f32.bf16.bf16.f32 {%f1,%f2,%f3,%f4}, {%r1,%r2,%r3,%r4}, {%r5,%r6}, "
       "{%f1,%f2,%f3,%f4};",
       "16x16 by 16x8 of bfloat16, summed in float32"},
      {"cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes [%r1], [%rd1], 1024, [%r2];",
       "shared[%r1] = global[%rd1] // start a bulk copy"},
  };
  for (const auto& [fragment, words] : cases) EXPECT_HAS(words_of(first_of(fragment)), words);
}

TEST(PtxExplain, ShowsAndCountsWhatItDoesNotKnow) {
  const std::string text = mapping("// begin inline asm\nfrobnicate.f32 %f2, %f1;\n// end inline asm");
  EXPECT_EQ(first_of(text).unknown_instructions, 1);
  EXPECT_EQ(findings_in(text), names{"unknown-instruction"});
  EXPECT_HAS(to_text(explained(text)), "frobnicate.f32 %f2, %f1");
  EXPECT_HAS(to_text(explained(text)), "inline PTX: unknown instruction");
  EXPECT_HAS(explained(replaced(square, "8.0", "19.0")).modules[0].version_words, "newer than CUDA");
  EXPECT_FALSE(first_of(replaced(square, "sm_90", "sm_190")).limit);
}

TEST(PtxExplain, GroupsInlinedCodeUnderTheUsersLine) {
  const std::string text = mapping(R"(.loc 1 7 3
    .loc 2 90 1, function_name $L__name, inlined_at 1 7 3
    abs.f32 %f3, %f1;
    .loc 2 90 1
    abs.f32 %f3, %f3;
    .loc 1 7 9
    // begin inline asm
    .loc 1 8 9
    neg.f32 %f2, %f3;
    // end inline asm)") + R"(.file 1 "mine.cu"
    .file 2 "/usr/include/math.h"
    .section .debug_str { $L__name: .b8 95, 90, 51, 97, 98, 115, 102, 0 })";
  const std::vector<instruction_group> groups = first_of(text).groups;
  ASSERT_EQ(groups.size(), 2);
  EXPECT_EQ(groups[1].source, (source_line{"mine.cu", 7, ""}));
  EXPECT_EQ(groups[1].note, "inlines abs");
}

TEST(PtxExplain, NamesKernelsAsTheirAuthorsDo) {
  const auto name_of = [](const char* mangled) { return first_of(replaced(square, "_Z6squarePKfPfi", mangled)).name; };
  EXPECT_EQ(name_of("plain"), "plain");
  EXPECT_EQ(name_of("_ZN2ns5scaleIfEEvPT_"), "ns::scale");
  EXPECT_EQ(name_of("_ZN12_GLOBAL__N_15scaleEPf"), "scale");
  EXPECT_EQ(name_of("__nv_static_24__f4510a67_4_a_cu_3ecce0c0__Z5scalePf"), "scale");
  EXPECT_EQ(name_of("_ZN8lockstep6detail5entryIXadL_Z9block_sumNS_4spanIKlEENS2_IlEEEEJS4_S5_EEEvDpT0_"), "block_sum");
}

TEST(PtxExplain, CountsLoops) {
  const explained_kernel fixed = first_of(repeating("1000"));
  ASSERT_EQ(fixed.loops.size(), 1);
  EXPECT_EQ(fixed.loops[0].trips, 500);
  EXPECT_EQ(fixed.loops[0].unrolled, 2);
  EXPECT_EQ(fixed.loops[0].per_trip.fmas, 2);
  EXPECT_EQ(fixed.per_thread.fmas, 1000);
  EXPECT_EQ(fixed.limit->bound_by, bound::arithmetic);
  EXPECT_EQ(fixed.limit->intensity, 250);

  const explained_kernel open = first_of(repeating("%r2"));
  EXPECT_EQ(open.loops.at(0).summary, "arg2 / 2 iterations; unrolled 2 times");
  EXPECT_TRUE(open.has_open_loop);
  EXPECT_EQ(open.per_thread.fmas, 0);
  EXPECT_EQ(open.limit->caveats.at(0), "if its loops make few iterations, it is memory-bound");
}

TEST(PtxExplain, CountsATripThatEndsInItsMiddle) {
  const std::string step = "fma.rn.f32 %f2, %f2, %f2, %f2;";
  const auto fmas = [](const std::string& before, const std::string& after) {
    return first_of(mapping("mov.u32 %r6, 0; AGAIN:" + before + "setp.eq.s32 %p2, %r6, 1000; @%p2 bra OUT;" + after +
                            "add.s32 %r6, %r6, 4; bra.uni AGAIN; OUT:"))
        .per_thread.fmas;
  };
  EXPECT_EQ(fmas(step, step + step + step), 1001);
  EXPECT_EQ(fmas(step + step + step, step), 1003);
}

TEST(PtxExplain, WeighsEachOperationByItsTime) {
  const auto ridge_of = [](const std::string& step) {
    const roofline limit = first_of(mapping(step), {.gpu = "H100"}).limit.value();
    return limit.flops_per_second / limit.bytes_per_second;
  };
  EXPECT_DOUBLE_EQ(ridge_of("fma.rn.f32 %f2, %f1, %f1, %f1;"), 20);
  EXPECT_DOUBLE_EQ(ridge_of("add.f32 %f2, %f1, %f1;"), 10);
  EXPECT_DOUBLE_EQ(ridge_of("sin.approx.f32 %f2, %f1;"), 1.25);
  EXPECT_DOUBLE_EQ(8 * ridge_of("div.rn.f64 %fd2, %fd1, %fd1;"), ridge_of("add.f64 %fd2, %fd1, %fd1;"));
}

TEST(PtxExplain, TheBoundDependsOnTheGpu) {
  const std::string text = repeating("60");  // 15 operations for each byte
  EXPECT_EQ(first_of(text, {.gpu = "H100"}).limit->bound_by, bound::memory);
  EXPECT_EQ(first_of(text, {.gpu = "H200"}).limit->bound_by, bound::arithmetic);
  EXPECT_EQ(first_of(kernel("cp.async.bulk.shared::cluster.global [%r1], [%rd1], %r2, [%r2];")).limit->bound_by,
            bound::unknown);
}

TEST(PtxExplain, FindsWhatMayDifferFromACpu) {
  EXPECT_EQ(findings_in(mapping("mul.f32 %f3, %f1, %f1; add.f32 %f2, %f3, %f1;")), names{"may-fuse"});
  EXPECT_EQ(findings_in(mapping("mul.rn.f32 %f3, %f1, %f1; add.rn.f32 %f2, %f3, %f1;")), names{});
  EXPECT_EQ(findings_in(mapping("add.f32 %f3, %f1, %f1; mul.f32 %f2, %f3, %f1;")), names{});
  EXPECT_EQ(findings_in(mapping("div.approx.f32 %f2, %f1, %f1;")), names{"approximate"});
  EXPECT_EQ(findings_in(mapping("add.ftz.f32 %f2, %f1, %f1;")), names{"flush-to-zero"});
  EXPECT_EQ(findings_in(mapping("atom.global.add.f32 %f2, [%rd2], %f1;")), names{"float-atomic"});
  EXPECT_EQ(findings_in(kernel("red.global.add.u32 [%rd2], 1;")), names{});
}

TEST(PtxExplain, FindsABarrierThatSomeThreadsMiss) {
  const auto barrier_under = [](const std::string& test) {
    return first_of(kernel(test + "\n@%p1 bra DONE;\nbar.sync 0;")).findings;
  };
  EXPECT_EQ(barrier_under("setp.ge.s32 %p1, %r1, %r2;").at(0).lines, std::vector{20});
  EXPECT_EQ(kinds_of(barrier_under("setp.ge.s32 %p1, %r5, 64;")), names{"divergent-barrier"});
  EXPECT_EQ(kinds_of(barrier_under("setp.ge.s32 %p1, %r3, %r2;")), names{});
  EXPECT_EQ(findings_in(kernel("setp.ge.s32 %p1, %r5, 64; @%p1 bra DONE; bar.sync 1, 64;")), names{});
}

TEST(PtxExplain, ChoosesKernelsByName) {
  const std::string other = square.substr(square.find(".visible"));
  const std::string three =
      square + replaced(other, "_Z6square", "_Z10square_all") + replaced(other, "_Z6square", "_Z4cube");
  const auto count = [&](const char* name) { return explained(three, {.kernel = name}).modules.at(0).kernels.size(); };
  EXPECT_EQ(count(""), 3);
  EXPECT_EQ(count("square"), 1);
  EXPECT_EQ(count("squ"), 2);
  EXPECT_EQ(count("_Z4cubePKfPfi"), 1);
  EXPECT_EQ(refusal_of(three, {.kernel = "root"}),
            "a.ptx has no kernel named 'root'; it has cube, square and square_all");
  EXPECT_EQ(explained(three, {.most_kernels = 2}).unexplained.size(), 3);
}

TEST(PtxReader, IgnoresLineEndsBlanksAndComments) {
  const std::string clean = to_text(explained(square));
  for (const std::string& text :
       {replaced(square, "\n", "\r\n"), replaced(square, "\n", "\r"), replaced(square, " ", "\t"),
        replaced(square, ", ", " /* ; */ ,"), replaced(square, "\n", " // }\n"), replaced(square, " ", "\xC2\xA0"),
        "\xEF\xBB\xBF" + square, square + '\0'}) {
    EXPECT_EQ(to_text(explained(text)), clean);
    EXPECT_TRUE(compared(square, text).is_same());
  }
}

TEST(PtxReader, TellsRegistersApartWhateverTheirNumbers) {
  const std::string text =
      ".reg .b32 %r<2000000000>; mov.u32 %r1999999999, 5; mov.u32 %r9, 6; { .reg .b32 %r<10>; mov.u32 %r9, 7; } "
      "add.s32 %r1, %r1999999999, %r9;";
  EXPECT_HAS(words_of(first_of(text)), "%r1 = 11 //");
}

TEST(PtxReader, NamesTheLineOfAFault) {
  EXPECT_HAS(refusal_of(square.substr(0, square.find("fma"))),
             "a.ptx:21: the text ends inside the function that begins on line 4");
  EXPECT_HAS(refusal_of(replaced(square, "0f3FC00000;", "0f3FC00000")),
             "a.ptx:22: found 'st.global.f32' where PTX has a ',' or the ';' of the instruction on line 21");
  EXPECT_HAS(refusal_of(replaced(square, "bra DONE", "bra GONE")), "a.ptx:19: this branch leads to no label");
  EXPECT_HAS(refusal_of(replaced(square, "0f3FC00000", "0f3FC0")), "a.ptx:21: found '0f3FC0'");
  EXPECT_HAS(refusal_of(mapping("fma.rn.f32 %f2, %f1;")), "a.ptx:21: fma takes at least 4 operands");
  EXPECT_HAS(refusal_of(kernel(std::string(100'000, '{'))),
             "a.ptx:18: these braces are nested more than 64 deep; see whether");
  EXPECT_HAS(refusal_of(kernel("mov.u32 %r1, " + std::string(100'000, '('))),
             "a.ptx:18: this operand is nested more than 32 deep; write");
  EXPECT_HAS(refusal_of("__global__ void f() {}"), "a.ptx:1: this is no PTX; if it is CUDA source");
  EXPECT_HAS(refusal_of("<html>Not found</html>"), "a.ptx:1:");
}

// The sanitizers' builds make the most of this; tests/inspect/fuzz_ptx.cpp goes further.
TEST(PtxReader, SurvivesDamage) {
  const std::string whole = repeating("%r2");
  std::mt19937 random{6};
  int accepted = 0, refused = 0;
  for (int round = 0; round < 1500; ++round) {
    std::string text = whole;
    const std::size_t at = random() % text.size(), from = random() % text.size(), length = 1 + random() % 12;
    if (round % 3 == 0) text.replace(at, length, whole, from, length);
    if (round % 3 == 1) text[at] = whole[from];
    if (round % 3 == 2) text.resize(at);
    try {
      EXPECT_HAS(to_html(explained(text)), "</html>");
      EXPECT_HAS(to_html(compared(whole, text)), "</html>");
      EXPECT_TRUE(compared(text, text).is_same()) << text;
      ++accepted;
    } catch (const value_error& failure) {
      EXPECT_HAS(failure.what(), "a.ptx:");
      ++refused;
    }
  }
  EXPECT_GT(accepted, 100);
  EXPECT_GT(refused, 100);
}

TEST(PtxDiff, IgnoresTheNumbersOfRegistersAndLabels) {
  const difference found =
      compared(square, replaced(replaced(replaced(square, "%f1", "%f7"), "%rd4", "%rd17"), "DONE", "$L__BB3_9"));
  EXPECT_TRUE(found.is_same()) << to_text(found);
}

TEST(PtxDiff, NamesEachKindOfChange) {
  const auto only_change = [](const std::string& before, const std::string& after) {
    const std::vector<change> changes = compared(before, after).kernels.at(0).changes;
    return changes.size() == 1 ? fmt::format("{}: {} > {}", changes[0].kind, changes[0].before, changes[0].after)
                               : to_text(compared(before, after));
  };
  EXPECT_EQ(only_change(square, replaced(square, "0f3FC00000", "0f40400000")), "constant: 1.5 > 3");
  EXPECT_EQ(only_change(square, replaced(square, "0f3FC00000", "0f3FC00001")), "constant: 1.5 > 1.5000001");
  EXPECT_EQ(only_change(square, mapping("mul.f32 %f2, %f1, 0f40000000;")), "instruction: fma.rn.f32 > mul.f32");
  EXPECT_EQ(only_change(square, replaced(square, "0f3FC00000", "%f1")), "literal-to-register: 1.5 > a register");
  EXPECT_EQ(only_change(square, replaced(square, "%tid.x", "%tid.y")), "operand: %tid.x > %tid.y");
  EXPECT_EQ(only_change(square, replaced(square, "[%rd4]", "[%rd4+4]")), "offset:  > ");
  EXPECT_EQ(only_change(square, replaced(square, "%p1, %r1, %r2", "%p1, %r2, %r1")), "operand:  > ");
  EXPECT_EQ(only_change(square, replaced(square, "@%p1", "@!%p1")), "operand: guard > guard");
  EXPECT_EQ(only_change(square, replaced(square, "p2)", "p2) .maxntid 128")), "launch-bounds:  > .maxntid 128");
  EXPECT_EQ(only_change(kernel("neg.s32 %r6, %r1; abs.s32 %r7, %r2;"), kernel("abs.s32 %r7, %r2; neg.s32 %r6, %r1;"))
                .substr(0, 5),
            "moved");

  const kernel_diff looped = compared(square, repeating("1000")).kernels.at(0);
  EXPECT_EQ(looped.changes.at(0).summary, "a new loop: 500 iterations; unrolled 2 times, so 1000 of the source's");
  EXPECT_TRUE(kinds_of(looped.effects).contains("bound"));
}

TEST(PtxDiff, ComparesHeadersVariablesAndLists) {
  EXPECT_EQ(compared(square, replaced(square, "sm_90", "sm_80")).summary,
            ".target sm_90 became sm_80; the code is the same");
  EXPECT_EQ(kinds_of(compared(square + ".const .f32 k = 1.0;", square + ".const .f32 k = 2.0;").changes),
            names{"variable"});
  EXPECT_EQ(kinds_of(compared(square, square + ".entry more() { ret; }").changes), names{"kernel-added"});
  EXPECT_EQ(kinds_of(compared(square, replaced(square, "6square", "4cube")).kernels.at(0).changes), names{"signature"});
}

TEST(PtxDiff, SeesFunctionsThatOnlyAPointerReaches) {
  const std::string text = kernel("call %rd1, (), SHAPE;") + ".func far() { .reg .b32 %r1; mov.u32 %r1, 77; ret; }";
  const code_file before{text, "a.ptx"}, after{replaced(text, "77", "78"), "b.ptx"};
  for (const char* name : {"", "square"})
    EXPECT_HAS(diff(before, after, {.kernel = name}).summary, "far: the constant 77 became 78");
}

TEST(PtxDiff, SeesWhatChangedInALoop) {
  const std::string open = repeating("%r2");
  EXPECT_HAS(to_text(compared(open, replaced(open, "AGAIN:", "AGAIN: ld.f32 %f3, [%rd4]; ld.f32 %f4, [%rd5];"))),
             "loads per iteration of loop 1: 0 -> 2");
  EXPECT_HAS(to_text(compared(open, replaced(open, "AGAIN:", "AGAIN: .pragma \"nounroll\";"))),
             "loops that ptxas may not unroll: 0 -> 1");
}

TEST(PtxDiff, FollowsAConstantIntoARegister) {
  const auto held = [](const std::string& literal) {
    return compared(square, mapping("mov.f32 %f3, " + literal + "; fma.rn.f32 %f2, %f1, %f1, %f3;")).summary;
  };
  EXPECT_HAS(held("0f3FC00000"), "a constant moved between a register and its instruction");
  EXPECT_HAS(held("0f40400000"), "the constant 1.5 became 3");
}

TEST(PtxDiff, FindsFewChangesInALongKernel) {
  std::string body;
  for (int at = 0; at < 6000; ++at) body += fmt::format("add.s32 %r6, %r6, {};\n", at);
  const std::string edited =
      replaced(replaced(replaced(body, " 10;", " -1;"), " 5990;", " -2;"), " 3000;", " 3000; not.b32 %r6, %r6;");
  const std::vector<change> changes = compared(kernel(body), kernel(edited)).kernels.at(0).changes;
  ASSERT_EQ(changes.size(), 3);
  EXPECT_EQ(changes[1].summary, "the constant 5990 became -2");
  EXPECT_EQ(changes[2].summary, "1 instruction added: 1 not.b32");
}

using PtxCommand = with_command;

TEST_F(PtxCommand, ReadsFragmentsAndReportsByItsStatus) {
  EXPECT_HAS(command({"ptx", "explain", "-"}, "fma.rn.f32 %f2, %f1, %f1, 0f3FC00000;").output, "%f2 = %f1 * %f1 + 1.5");
  write("a.ptx", square);
  write("b.ptx", replaced(square, "0f3FC00000", "0f40400000"));
  write("cut.ptx", square.substr(0, 300));
  EXPECT_LACKS(output_of({"ptx", "explain", "a.ptx"}), "\x1b");
  EXPECT_HAS(output_of({"ptx", "explain", "a.ptx", "--json"}), R"("bound": "memory")");
  EXPECT_HAS(command({"ptx", "diff", "a.ptx", "b.ptx", "--json"}).output, R"("kind": "constant")");
  EXPECT_EQ(command({"ptx", "diff", "a.ptx", "a.ptx"}).status, 0);
  EXPECT_EQ(command({"ptx", "diff", "a.ptx", "b.ptx"}).status, 1);
  for (const words& wrong : {words{"ptx", "diff", "a.ptx", "cut.ptx"},
                             {"ptx", "diff", "a.ptx"},
                             {"ptx"},
                             {"ptx", "explain", "a.ptx", "--gpu", "Z9"},
                             {"ptx", "explain", "a.ptx", "--target", "sm_90"},
                             {"ptx", "explain", "a.ptx", "--html", "./a.ptx"}}) {
    EXPECT_EQ(command(wrong).status, 2) << wrong.back();
  }
  EXPECT_EQ(read("a.ptx"), square);
}

TEST_F(PtxCommand, NamesTheParametersOfATritonKernel) {
  write("k.py", "def scale(x, BLOCK: tl.constexpr, n: int):\n");
  write("k.ptx", R"(.entry scale(.param .u64 a, .param .u32 b, .param .u64 .ptr .global c) { .loc 1 1 0
    ld.param.u64 %rd1, [a]; ld.param.u32 %r1, [b]; st.global.u32 [%rd1], %r1; ret; } .file 1 "k.py")");
  const std::string text = output_of({"ptx", "explain", "k.ptx"});
  for (const char* part : {"x[0] = n", "x: pointer", "n: 32 bits", "arg2: pointer, is not used"})
    EXPECT_HAS(text, part);
}

TEST_F(PtxCommand, KeepsNamesAndSourceAsText) {
  write("<b>.cu", "<script>alert('\x1b[2J')</script> & more\n");
  write("notes.txt", "private\n");
  const std::string text =
      mapping(".loc 1 1 1\nneg.f32 %f2, %f1;\n.loc 2 1 1") + ".file 1 \"/elsewhere/<b>.cu\"\n.file 2 \"notes.txt\"\n";
  write("<i>.ptx", text);
  write("other.ptx", replaced(text, "neg", "abs"));
  for (const words& line :
       {words{"ptx", "explain", "<i>.ptx", "--html", "-"}, {"ptx", "diff", "<i>.ptx", "other.ptx", "--html", "-"}}) {
    const std::string page = command(line).output;
    EXPECT_HAS(page, "&lt;script&gt;alert(&#39;\\x1b[2J&#39;)&lt;/script&gt; &amp; more");
    for (const char* unwanted : {"<script", "<i>", "<b>.cu", "private", "://"}) EXPECT_LACKS(page, unwanted);
  }
  EXPECT_HAS(output_of({"ptx", "explain", "<i>.ptx"}), "alert('\\x1b[2J')");
}

class PtxFromNvcc : public with_command {
protected:
  void SetUp() override {
    if (!os::find_program("nvcc")) GTEST_SKIP() << "no nvcc in PATH";
  }
};

TEST_F(PtxFromNvcc, ExplainsAndComparesSource) {
  const std::string source = R"(__global__ void square(const float* in, float* out, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) {
    out[i] = in[i] * in[i] + 1.5f;
  }
})";
  write("a.cu", source);
  const std::string text = output_of({"ptx", "explain", "a.cu", "--target", "sm_90"});
  for (const char* part : {"a.cu:4  out[i] = in[i] * in[i] + 1.5f;", "if (i < n)", "= in[i]", "1 load, 1 store, 1 fma;",
                           "memory-bound on H100", "occupancy 100%"}) {
    EXPECT_HAS(text, part);
  }

  const std::tuple<const char*, const char*, const char*> edits[] = {
      {"1.5f", "3.0f", "square: the constant 1.5 became 3\n"},
      {"in[i] + 1.5f", "2.0f", "square: fma.rn.f32 became add.f32\n"},  // nvcc doubles by adding
      {"1.5f", "in[i]", "square: the literal 1.5 became a register\n"},
      {"out[i] =", "for (int k = 0; k < n; ++k) out[i] +=", "square: a new loop"},
  };
  for (const auto& [old, now, summary] : edits) {
    write("b.cu", replaced(source, old, now));
    EXPECT_HAS(complaint_of({"ptx", "diff", "a.cu", "b.cu", "--target", "sm_90", "--no-ptxas"}), summary);
  }
  EXPECT_HAS(complaint_of({"ptx", "diff", "a.cu", "--target", "sm_90,sm_80"}),
             ".target sm_90 became sm_80; the code is the same");
  EXPECT_HAS(complaint_of({"ptx", "diff", "a.cu", "--target", "sm_90", "--b-flag=--fmad=false"}),
             "the finding fma is gone");
}

TEST_F(PtxFromNvcc, FindsEachFaultAndNoOther) {
  write("all.cu", R"(#define I (blockIdx.x * blockDim.x + threadIdx.x)
__global__ void promoted(float* x) { x[I] *= 0.1; }
__global__ void doubles(const double* x, float* y) { y[I] = x[I] * 0.1; }
__global__ void counts(int* x, int n) { int b[64] = {}; for (int k = 0; k < n; ++k) ++b[x[k] & 63]; x[I] = b[n & 63]; }
__global__ void column(float* x, int n) { x[I * n] = 0; }
__global__ void field(float4* p) { p[I].x = 0; }
__global__ void pairs(float* x, float a) { x[2 * I] = a; x[2 * I + 1] = a; }
__global__ void gather(float* x, const int* at) { x[at[I]] = 0; }
template <int W> __global__ void tile(float* x) {
  __shared__ float t[32][W];
  t[threadIdx.y][threadIdx.x] = x[I]; __syncthreads(); x[I] = t[threadIdx.x][threadIdx.y];
}
template __global__ void tile<32>(float*);
template __global__ void tile<33>(float*);
__global__ void parity(float* x) { if (threadIdx.x % 2) x[I] = sqrtf(x[I]); else x[I] = 1 / x[I]; }
__global__ void by_warp(float* x) { if (threadIdx.x / 32 % 2) x[I] = sqrtf(x[I]); else x[I] = 1 / x[I]; }
__global__ void leader(float* x) { if (threadIdx.x % 32 == 0) x[I] = 0; }
__global__ void tree(float* x) {
  for (unsigned k = 1; k < blockDim.x; k *= 2) { if (threadIdx.x % (2 * k) == 0) x[I] += x[I + k]; __syncthreads(); }
}
__global__ void compared(float* x) { if (x[I] > 0.1) x[I] = 0; }
__global__ void escape(int* x) { float z = 0, c = I * 1e-3F; int k = 0; for (; k < 99 && z < 2; ++k) z += c; x[I] = k; }
__global__ void collatz(int* x) { int k = 0; for (unsigned n = I + 1; n != 1; ++k) n = n % 2 ? 3 * n + 1 : n / 2; x[I] = k; }
__global__ void cases(float* x, const int* c) {
  switch (c[I]) { case 0: x[I] += 1; break; case 1: x[I] *= 3; break; case 2: x[I] = 0; break; case 3: x[I] /= 3; }
}
struct view { float* data; int stride; };
__global__ void viewed(view x) { x.data[I * x.stride] = 0; }
__global__ void rows(float* x, int n) {
  for (int k = threadIdx.x; k < n; k += 32) x[k] += 1;
  for (int k = threadIdx.x; k < n; k += 32) x[k + n] *= 3;
}
__global__ void table(float* x, const float* t) {
  __shared__ float s[512];
  for (int k = threadIdx.x; k < 512; k += blockDim.x) s[k] = t[k];
  __syncthreads();
  x[I] = s[511 - threadIdx.x] * 3;
}
__global__ void sine(float* x) { x[I] = sinf(x[I]); }
__global__ void __launch_bounds__(1024, 2) crowded(float* x) {
  float v[64];
  _Pragma("unroll") for (int k = 0; k < 64; ++k) v[k] = x[k * 1024 + I];
  __syncthreads();
  _Pragma("unroll") for (int k = 0; k < 64; ++k) x[k * 1024 + I] = v[63 - k];
}
__noinline__ __device__ void wait() { __syncthreads(); }
__global__ void hang(int n) { if (I < n) wait(); }
)");
  ASSERT_EQ(start({"nvcc", "-arch=compute_80", "-lineinfo", "-fatbin", "all.cu"}).status, 0);
  const code_file fatbin{path("all.fatbin")};
  const std::pair<const char*, names> cases[] = {
      {"promoted", {"float64-in-float32"}},
      {"doubles", {}},
      {"counts", {"local-memory"}},
      {"column", {"strided-access"}},
      {"field", {"strided-access"}},
      {"pairs", {}},
      {"gather", {"scattered-access"}},
      {"tile<32>", {"bank-conflict"}},
      {"tile<33>", {}},
      {"parity", {"divergent-branch"}},
      {"by_warp", {}},
      {"leader", {}},
      {"tree", {"divergent-branch"}},
      {"compared", {"float64-in-float32"}},
      {"escape", {"divergent-branch", "may-fuse"}},
      {"collatz", {"divergent-branch"}},
      {"cases", {"divergent-branch"}},
      {"sine", {"fma"}},
      {"hang", {"divergent-barrier"}},
  };
  const auto named = [&](const char* name) { return explain(fatbin, {.kernel = name}).modules.at(0).kernels.at(0); };
  for (const auto& [name, kinds] : cases) EXPECT_EQ(kinds_of(named(name).findings), kinds) << name;

  EXPECT_EQ(named("tree").loops.at(0).summary, "at most 11 iterations");
  EXPECT_EQ(named("rows").loops.at(2).summary, "up to 3 iterations that loop 4 leaves over");
  EXPECT_EQ(named("rows").loops.at(3).unrolled, 4);
  EXPECT_DOUBLE_EQ(named("table").limit->intensity, 1.0 / 12);  // two loads and a store
  EXPECT_EQ(named("column").findings.at(0).severity, finding::level::warning);
  EXPECT_EQ(named("viewed").findings.at(0).severity, finding::level::note);
  const finding promotion = named("promoted").findings.at(0);
  EXPECT_EQ(promotion.source.line, 2);
  EXPECT_HAS(promotion.remedy, "0.1 is a double");

  const explained_kernel crowded =
      explain(fatbin, {.kernel = "crowded", .dynamic_shared = 200'000, .ptxas = "ptxas"}).modules[0].kernels[0];
  EXPECT_EQ(kinds_of(crowded.findings), (names{"register-spill", "cannot-launch"}));
  EXPECT_EQ(crowded.assembled->registers, 32);

  // An A100's SM has 164 KiB, and each block takes 4 static, 16 dynamic and 1 for the system.
  const explain_options options{.kernel = "tile<32>", .block = 128, .dynamic_shared = 16384, .ptxas = "ptxas"};
  EXPECT_TRUE(
      first_of(replaced(replaced(square, "\n", " // \xC3\xA9\r"), "  ", "\xC2\xA0"), {.ptxas = "ptxas"}).assembled);
  const resources used = explain(fatbin, options).modules[0].kernels[0].assembled.value();
  EXPECT_EQ(used.shared_bytes, 4096);
  EXPECT_GT(used.registers, 4);
  EXPECT_EQ(used.blocks_per_sm, 7);
  EXPECT_EQ(used.limited_by, "shared memory");
}

}  // namespace
}  // namespace lockstep::testing
