// Linear layouts, against positions worked out by hand and the fragment formulas of the PTX manual.
#include "layout/layout.h"

#include <doctest/doctest.h>

#include <set>

#include "layout/fragments.h"
#include "layout/shared_layout.h"

using namespace tile::layout;

namespace {

/// The most lanes of one phase that fall in one bank at different addresses.
int worst_conflict(const SharedLayout& shared, const SharedAccess& access, int bytes) {
  const int lanes = std::min(32, 128 / std::max(bytes, 4));
  std::set<Step> words[32];
  for (int lane = 0; lane < lanes; ++lane) {
    const Step address = shared.offset(LinearMap{access.threads}(lane));
    for (Step byte = address; byte < address + bytes; byte += 4) words[byte / 4 % 32].insert(byte / 4);
  }
  size_t worst = 0;
  for (const std::set<Step>& bank : words) worst = std::max(worst, bank.size());
  return static_cast<int>(worst);
}

}  // namespace

TEST_CASE("the example in layout.h") {
  const Layout layout = blocked({8, 16}, 1, 4, 1);
  CHECK(describe(layout, {8, 16}) == "registers (0,1) (0,2) lanes (0,4) (0,8) (1,0) (2,0) (4,0)");
  CHECK(layout.position(2, 13) == 3 * 16 + 6);
}

TEST_CASE("a blocked layout holds every element, and copies only when there are threads to spare") {
  for (const Extents& shape : {Extents{1}, {16}, {4096}, {4, 8}, {128, 32}, {2, 4, 8, 16}}) {
    for (const int warps : {1, 4, 32}) {
      const Layout layout = blocked(shape, static_cast<int>(shape.size()) - 1, 8, warps);
      std::set<Step> seen;
      for (int thread = 0; thread < 32 * warps; ++thread) {
        for (int reg = 0; reg < layout.register_count(); ++reg) seen.insert(layout.position(reg, thread));
      }
      const size_t lanes = size_t{1} << index_bits(shape);
      CHECK(seen.size() == lanes);
      CHECK((layout.copies() != 0) == (lanes < static_cast<size_t>(32 * warps)));
    }
  }
}

TEST_CASE("m16n8k16 fragments lie where PTX puts them") {
  const ProductShape product{16, 8, 16, 16};
  const Layout c = accumulator_layout({16, 8}, product, 1, false);
  const Layout a = operand_layout(c, {16, 8}, {16, 16}, Side::Left, product);
  const Layout b = operand_layout(c, {16, 8}, {16, 8}, Side::Right, product);
  for (Step lane = 0; lane < 32; ++lane) {
    const Step group = lane / 4;
    const Step pair = lane % 4 * 2;
    const auto at = [&](const Layout& layout, Step reg) {
      return layout.position(static_cast<int>(reg), static_cast<int>(lane));
    };
    for (Step i = 0; i < 4; ++i) CHECK(at(c, i) == (group + i / 2 * 8) * 8 + pair + i % 2);
    for (Step i = 0; i < 8; ++i) CHECK(at(a, i) == (group + i / 2 % 2 * 8) * 16 + pair + i % 2 + i / 4 * 8);
    for (Step i = 0; i < 4; ++i) CHECK(at(b, i) == (pair + i % 2 + i / 2 * 8) * 8 + group);
  }
}

TEST_CASE("a result with whole rows is already the next product's left operand") {
  const ProductShape product{16, 8, 8, 16};
  const Layout scores = accumulator_layout({128, 64}, product, 8, true);
  const Layout sums = accumulator_layout({128, 128}, product, 8, true);
  CHECK(same_threads(scores, operand_layout(sums, {128, 128}, {128, 64}, Side::Left, product)));
}

TEST_CASE("swizzles leave no bank conflict for 16-byte stores and ldmatrix") {
  const ProductShape product{16, 8, 8, 16};
  for (const int64_t k : {16, 32, 64, 128}) {
    const Extents shape = {128, k};
    const Steps order = joined(axis_steps(shape, 1), axis_steps(shape, 0));
    const Layout reader =
        operand_layout(accumulator_layout({128, 128}, product, 4, false), {128, 128}, shape, Side::Left, product);
    const SharedAccess write = vector_access(blocked(shape, 1, 8, 4), order, 2);
    const SharedAccess read = read_access(reader, order, 2);
    REQUIRE(read.kind == SharedAccess::Kind::Matrices);
    const SharedLayout shared = swizzled(order, 2, write, read);
    CHECK(worst_conflict(shared, write, 16) == 1);
    CHECK(worst_conflict(shared, read, 16) == 1);
    CHECK(worst_conflict(swizzled(order, 2, write, write), read, 16) > 1);
  }
}
