// What a launch checks, picks and queues.
#include "tile/launch/execute.h"

#include <cstring>
#include <limits>
#include <map>

#include "launch/plans.h"
#include "support/testing.h"
#include "tile/launch/compare.h"
#include "tile/launch/host_queue.h"
#include "tile/launch/kernel_launches.h"

namespace tile::testing {
namespace {

const char* const table = R"(plan sm_75
kernel fast kernel general kernel big kernel by_type kernel rows
instance scale "" names [x, out, bias, by] dims [M, N]
  param x tensor f32 [M, N]
  param out tensor f32 [M, N] mut
  param bias tensor f32 [2 * N] optional
  param by scalar f32
  require by > float(0.5) "by > 0.5"
  variant "B=64"
    require N <= 64 "N <= 64"
    guard address(x) % 16 == 0 && stride(x, 0) % 4 == 0
    launch fast threads 32 shared 0 grid [M] with [pointer(x), i32(N), scalar(by), i32(given(bias))]
  variant "B=64" general
    require N <= 64 "N <= 64"
    launch general threads 32 shared 0 grid [M, cdiv(N, 16)] with [first_program]
  variant "B=128" class 1
    require N <= 128 "N <= 128"
    launch big threads 32 shared 60000 grid [M] with []
instance pick "T=f16 ON=false" names [x] dims [N] param x tensor f16 [N, 64] choice "false"
  variant "" launch by_type threads 32 shared 0 grid [1] with []
instance pick "T=f16 ON=false D=128" names [x] dims [N] param x tensor f16 [N, 128] choice "false"
  variant "" launch by_type threads 32 shared 0 grid [2] with []
instance pick "T=i4 ON=true" names [x] dims [N] param x tensor i4 [N, 3] choice "true"
  variant "" launch by_type threads 32 shared 0 grid [3] with []
instance clear "" names [sum, source] dims [A, B, C]
  param sum tensor i32 [A, B, C] mut strided zeroed
  param source tensor i32 [A, B, C] optional
  alias source sum
  variant "" launch rows threads 32 shared 0 grid [0] with []
instance twice "" names [x, out, second] dims [M, N]
  param x tensor f32 [M, N] param out tensor f32 [M, N - 1] mut param second scalar f32
  variant ""
    temp h tensor f32 [M, N] mut
    call scale instance 0 if 1 with [all(x), all(h), none, scalar(2)]
    call scale instance 0 if M > 1 with [slice(h, [0, 1], [M, N - 1]), all(out), none, scalar(second)]
entry scale selectors [] instances [0]
entry pick selectors [ON] instances [1, 2, 3]
entry clear selectors [] instances [4]
entry twice selectors [] instances [5]
)";

enum EntryNumber { Scale, Pick, Clear, Twice };

/// Writes down each launch as "KERNEL BLOCKS(ARGUMENTS)".
class Recorder final : public HostQueue, LaunchTarget {
 public:
  /// The log, or else the error, which must have come before anything was queued.
  std::string launch(int entry, const std::vector<Argument>& arguments, const Stream& stream = {}) {
    log_.clear();
    const Status status = execute(plans_[0], {entry, arguments, stream}, *this);
    CHECK((status.ok() || log_.empty()));
    return status.ok() ? join(log_, " ") : status.message();
  }

  int shared_limit = INT_MAX;

 private:
  Status run(const plan::KernelStep& step, const BoundArguments& bound) override {
    return for_each_launch(step.call, bound, *this, [&](unsigned blocks, void** values) {
      std::vector<int64_t> numbers(step.call.args.size());
      for (size_t index = 0; index < numbers.size(); ++index)
        std::memcpy(&numbers[index], values[index], sizeof(int64_t));
      log_.push_back(concat(plans_[0].kernels[step.kernel], " ", blocks, "(", join(numbers, ","), ")"));
      return Status();
    });
  }

  int multiprocessors() const override { return 1; }
  Status make_map(const BoxedTensor&, device::TensorMap&) override { return {}; }
  int shared_bytes() const override { return shared_limit; }

  std::vector<plan::Plan> plans_ = read_plans(table);
  std::vector<std::string> log_;
};

Argument f32_at(uintptr_t address, const std::vector<int64_t>& shape, const std::vector<int64_t>& strides = {}) {
  return tensor_at(address, DType::F32, shape, strides);
}

std::string scale(const Argument& x, const Argument& out, const Argument& bias = {}, float by = 1) {
  return Recorder().launch(Scale, {x, out, bias, argument(by)});
}

TEST_CASE("a launch takes the first variant whose requirements and guards hold") {
  CHECK(scale(f32_at(4096, {3, 8}), f32_at(8192, {3, 8})) == "fast 3(4096,8,1065353216,0)");
  CHECK(scale(f32_at(4096, {3, 8}), f32_at(8192, {3, 8}), f32_at(64, {16})) == "fast 3(4096,8,1065353216,1)");
  CHECK(scale(f32_at(4100, {3, 20}), f32_at(8192, {3, 20})) == "general 6(0)");
  CHECK(scale(f32_at(4096, {3, 7}), f32_at(8192, {3, 7})) == "general 3(0)");
  CHECK_CONTAINS(scale(f32_at(4096, {1, 7}), f32_at(8192, {1, 7})), "fast");  // One row has no stride to be wrong.
  CHECK(scale(f32_at(4096, {3, 65}), f32_at(8192, {3, 65})) == "big 3()");
  CHECK(scale(f32_at(0, {0, 8}), f32_at(0, {0, 8})).empty());
}

TEST_CASE("a grid over 2^31 is launched in parts") {
  constexpr int64_t rows = 5'000'000'000;
  CHECK(scale(f32_at(4, {rows, 1}), f32_at(uintptr_t{1} << 40, {rows, 1})) ==
        "general 2147483647(0) general 2147483647(2147483647) general 705032706(4294967294)");
}

TEST_CASE("programs of one length take the fewest thread blocks that need no more rounds") {
  const auto blocks = [](const std::string& words, int64_t programs) {
    const std::vector<plan::Plan> plans =
        read_plans(concat(R"(plan sm_90 kernel k instance k "" names [] dims [] )",
                          R"(variant "" launch k threads 32 shared 0 )", words, " grid [1] with []"));
    CHECK_CONTAINS(plan::to_text(plans), words + " grid");
    return resident_blocks(std::get<plan::KernelStep>(plans[0].instances[0].variants[0].steps[0]).call, programs, 132);
  };
  CHECK(blocks("resident 1 even", 5) == 5);
  CHECK(blocks("resident 1 even", 132) == 132);
  CHECK(blocks("resident 1 even", 133) == 67);
  CHECK(blocks("resident 1 even", 512) == 128);
  CHECK(blocks("resident 1", 512) == 132);
  CHECK(blocks("resident 2", 512) == 264);
}

TEST_CASE("each wrong argument is named") {
  const Argument x = f32_at(4096, {3, 8});
  const Argument out = f32_at(8192, {3, 8});
  CHECK(scale(x, f32_at(8192, {3, 6})) == "scale: N is 8 in `x` but 6 in `out`");
  CHECK(scale(x, out, f32_at(64, {8})) == "scale: `bias` has extent 8 on axis 0, but must have 16, since N = 8");
  CHECK(scale(x, f32_at(8192, {24})) == "scale: `out` has rank 1, but must have rank 2");
  CHECK(scale(tensor_at(4096, DType::I32, {3, 8}), out) == "scale: `x` is i32, but must be f32");
  CHECK(scale({}, out) == "scale: `x` is not optional, but was left out");
  CHECK(scale(argument(1.0F), out) == "scale: `x` must be a tensor");
  CHECK(scale(f32_at(0, {3, 8}), out) == "scale: `x` is a null pointer, but has elements");
  CHECK(scale(f32_at(4098, {3, 8}), out) == "scale: `x` is not aligned to its 4-byte elements");
  CHECK_CONTAINS(scale(f32_at(4096, {3, 8}, {1, 3}), out), "`x` has a last stride of 3");
  CHECK_CONTAINS(scale(f32_at(4096, {-3, 8}), out), "`x` has extent -3 on axis 0");
  CHECK_CONTAINS(scale(f32_at(4096, {max_extent + 1, 8}), out), "outside 0 to 2^48");
  CHECK_CONTAINS(scale(f32_at(4096, {3, 8}, {INT64_MIN, 1}), out), "`x` has strides that reach outside");
  CHECK(scale(x, out, {}, 0.25) == "scale: @require(by > 0.5) does not hold for by = 0.25");
  CHECK(scale(f32_at(4096, {1, 129}), f32_at(8192, {1, 129})) == "scale: @require(N <= 128) does not hold for N = 129");
  CHECK(Recorder().launch(Scale, {x}) == "scale: it takes 4 arguments, not 1");

  Recorder small_gpu;
  small_gpu.shared_limit = 49152;
  CHECK_CONTAINS(small_gpu.launch(Scale, {f32_at(4096, {1, 65}), f32_at(8192, {1, 65}), {}, argument(1.0F)}),
                 "needs 60000 bytes of shared memory, and this GPU has 49152");
}

TEST_CASE("overlap is refused only where it is certain") {
  const Argument x = f32_at(4096, {3, 8});
  CHECK_CONTAINS(scale(x, x), "`x` and `out` overlap, and `out` is `mut`");
  CHECK_CONTAINS(scale(x, f32_at(4096 + 23 * 4, {3, 8})), "overlap");
  CHECK_CONTAINS(scale(x, f32_at(4096 + 24 * 4, {3, 8})), "fast");
  CHECK_CONTAINS(scale(x, f32_at(4096 + 16 * 4, {3, 8}, {-8, 1})), "overlap");
  CHECK_CONTAINS(scale(f32_at(4096, {3, 8}, {16, 1}), f32_at(4096 + 8 * 4, {3, 8}, {16, 1})), "fast");
  CHECK_CONTAINS(scale(f32_at(4096, {3, 8}, {16, 1}), f32_at(4096 + 7 * 4, {3, 8}, {16, 1})), "overlap");
  CHECK_CONTAINS(scale(x, f32_at(8192, {3, 8}), f32_at(4096, {16})), "fast");  // Neither is `mut`.
  CHECK_CONTAINS(scale(f32_at(4096, {3, 8}, {0, 1}), f32_at(8192, {3, 8})), "fast");
  CHECK_CONTAINS(scale(x, f32_at(8192, {3, 8}, {0, 1})), "overlap itself");
  CHECK_CONTAINS(scale(x, f32_at(8192, {3, 8}, {7, 1})), "overlap itself");
}

TEST_CASE("types, shapes and selectors pick the instance") {
  const auto pick = [](DType dtype, int64_t width, const Argument& on, const std::vector<int64_t>& strides = {}) {
    return Recorder().launch(Pick, {tensor_at(64, dtype, {2, width}, strides), on});
  };
  CHECK(pick(DType::F16, 64, argument(false)) == "by_type 1()");
  CHECK(pick(DType::F16, 128, argument(false)) == "by_type 2()");
  CHECK(pick(DType::I4, 3, argument(true)) == "by_type 3()");
  CHECK_CONTAINS(pick(DType::I4, 3, argument(true), {3, 1}), "each row of 4-bit values must start on a byte");
  CHECK(pick(DType::F16, 64, argument(true)) == "pick: `x` is f16, but must be i4");
  CHECK_CONTAINS(pick(DType::F16, 64, argument(7)), "it was not compiled for ON=7");
  CHECK_CONTAINS(pick(DType::F16, 96, argument(false)), "D=128: `x` has extent 96 on axis 1, but must have 128");
}

TEST_CASE("@zeroed clears the elements and nothing between them") {
  for (const std::vector<int64_t>& strides :
       std::vector<std::vector<int64_t>>{{12, 4, 1}, {15, 5, 1}, {20, 5, 1}, {1, 2, 6}, {31, 9, 2}, {-20, 5, -1}}) {
    std::vector<int32_t> memory(128, 7);
    std::vector<int32_t> expected = memory;
    for (int index = 0; index < 24; ++index)
      expected[32 + index / 12 * strides[0] + index / 4 % 3 * strides[1] + index % 4 * strides[2]] = 0;
    const Argument sum = tensor_at(reinterpret_cast<uintptr_t>(&memory[32]), DType::I32, {2, 3, 4}, strides);
    CHECK(Recorder().launch(Clear, {sum, strides[2] == 1 ? sum : Argument()}).empty());
    CHECK(memory == expected);
  }
}

TEST_CASE("a pipeline passes slices and temps, and is checked whole before it starts") {
  const auto twice = [](int64_t rows, float second, const Stream& stream = {}) {
    return Recorder().launch(Twice, {f32_at(4096, {rows, 8}), f32_at(8192, {rows, 7}), argument(second)}, stream);
  };
  CHECK(twice(3, 1) == "fast 3(4096,8,1073741824,0) general 3(0)");
  CHECK(twice(1, 0) == "fast 1(4096,8,1073741824,0)");
  CHECK(twice(3, 0) == "twice: scale: @require(by > 0.5) does not hold for by = 0");

  size_t bytes = 0;
  CHECK(twice(3, 1, Stream().measuring_workspace(bytes)).empty());
  std::vector<char> workspace(bytes);
  CHECK(bytes >= sizeof(float) * 3 * 8);
  CHECK_CONTAINS(twice(3, 1, Stream().with_workspace(workspace.data(), bytes)), "general 3");
  CHECK_CONTAINS(twice(3, 1, Stream().with_workspace(workspace.data(), 16)), "bytes of workspace, but was given 16");
  CHECK(twice(3, 1, Stream().with_workspace(f32_at(8200, {}).data, bytes)) == "twice: the workspace overlaps `out`");
}

TEST_CASE("a grid that is too large is refused before the launch ahead of it") {
  const std::vector<plan::Plan> plans =
      read_plans(R"(plan sm_75 kernel k instance k "" names [n] dims [] param n scalar i64
      variant "" launch k threads 32 shared 0 grid [1] with [] launch k threads 32 shared 0 grid [n, n] with []
      entry k selectors [] instances [0])");
  const std::vector<Argument> arguments = {argument(int64_t{1} << 30)};
  Rehearsal rehearsal;
  CHECK(rehearse(plans[0], {0, arguments}, INT_MAX, rehearsal).message() == "k: the grid has more than 2^48 programs");
}

TEST_CASE("expressions follow the language's arithmetic, and survive the plan table") {
  const std::map<std::string, int64_t> formulas = {{"-7 / 2", -4},
                                                   {"-7 % 2", 1},
                                                   {"7 % -3", -2},
                                                   {"-7 / -2", 3},
                                                   {"5 / 0 + 5 % 0", 0},
                                                   {"cdiv(-4, 3)", -1},
                                                   {"cdiv(7, 2)", 4},
                                                   {"10 - (4 - 3)", 9},
                                                   {"10 - 4 - 3", 3},
                                                   {"(1 + 2) * 3", 9},
                                                   {"1 << 64", 0},
                                                   {"-8 >> 99", -1},
                                                   {"next_pow2(65)", 128},
                                                   {"-9223372036854775808 / -1", INT64_MIN},
                                                   {"convert(300, i8)", 44},
                                                   {"convert(float(-1.9), i32)", -1},
                                                   {"where(1 < float(1.5), abs(-3), 4)", 3},
                                                   {"not(2) || invert(0) == -1", 1},
                                                   {"max(neg(2), min(5, 6 ^ 3))", 5}};
  for (const auto& formula : formulas) {
    const Signature signature =
        read_plans("plan sm_75 instance k \"\" names [] dims [] key [" + formula.first + "]")[0].instances[0].signature;
    CHECK_MESSAGE(BoundArguments(signature, {}).integer(signature.key[0]) == formula.second, formula.first);
    CHECK(plan::to_text(signature.key[0], signature) == formula.first);
  }
}

TEST_CASE("the plan table reads back as it was written, and refuses a newer format") {
  std::vector<plan::Plan> plans = read_plans(table);
  Signature& signature = plans[0].instances[0].signature;
  signature.requirements[0].text = "\"quoted\" \\ )plan\" \n \xc3\xa9";
  signature.dims[0] = "x";  // The same as a parameter.
  const std::string text = plan::to_text(plans);
  std::vector<plan::Plan> again;
  REQUIRE(plan::from_text(text, again).ok());
  CHECK(plan::to_text(again) == text);
  CHECK(again[0].instances[0].signature.requirements[0].text == signature.requirements[0].text);
  CHECK(again[0].instances[0].signature.dims == signature.dims);
  CHECK_CONTAINS(plan::from_text("tile-plan 2", again).message(), "its format is 2");
  CHECK_CONTAINS(
      plan::from_text(R"(tile-plan 1 plan sm_75 instance k "" names [] dims [] key [log2(8)])", again).message(),
      "`log2` is unknown");
  CHECK(!plan::from_text(text.substr(0, text.find("with")), again).ok());
}

TEST_CASE("a comparison names the first wrong element") {
  const f16 halves[] = {1, 2, 99, 3, 4.5, 99};
  double exact[] = {1.0004, 2, 3, 4.5};
  const View<const f16, 2> actual(halves, {2, 2}, {3, 1});
  const View<double, 2> expected(exact, {2, 2});
  CHECK(compare(actual, expected).ok());
  CHECK(compare(actual, expected, {}).message() == "[0, 0] is 1 but should be 1.0004; 1 of 4 elements is wrong");
  exact[2] = 3.02;
  exact[3] = std::numeric_limits<double>::quiet_NaN();
  CHECK_CONTAINS(compare(actual, expected).message(), "[1, 0] is 3 but should be 3.02, to within 0.003");
  CHECK_CONTAINS(compare(actual, expected, {1e9}).message(), "[1, 1] is 4.5 but should be nan");
  CHECK_CONTAINS(compare(actual, View<double, 2>(exact, {1, 4})).message(),
                 "has the shape [2, 2] but should have [1, 4]");
  const int64_t large[] = {(int64_t{1} << 60) + 1, int64_t{1} << 60};
  CHECK(!compare(View<const int64_t, 0>(large), View<const int64_t, 0>(large + 1)).ok());
}

}  // namespace
}  // namespace tile::testing
