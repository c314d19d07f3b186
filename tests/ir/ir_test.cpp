// The printer and the verifier, on IR that is built by hand.
#include <doctest/doctest.h>

#include "ir/builder.h"
#include "ir/printer.h"
#include "ir/verifier.h"
#include "support/testing.h"

namespace tile::ir {
namespace {

const Type floats{DType::F32, {64}};

/// A kernel that has loaded one tile of `x`.
struct Started {
  Started() {
    const Expr n = Expr::leaf(ExprOp::Dim, 0);
    kernel.signature = {"scale", {"N"}, {{"x", ParamKind::Tensor, DType::F32, {n}, true}}};
    kernel.grid = {Expr::apply(ExprOp::CeilDiv, {n, 64})};
    const ValueId start = build.value(OpKind::Mul, {build.value(OpKind::ProgramId, {}, {}), index(64)}, {});
    i = build.value(OpKind::Tile, {start, build.value(OpKind::Dim, {}, {})}, {DType::I64, {64}});
    kernel[i].name = "i";
    x = build.value(OpKind::Load, {yes, two, i}, floats);
  }

  ValueId index(int64_t value) { return build.constant(Scalar::from_int(DType::I64, value)); }
  std::string flaw() const { return verify(kernel).value_or("none"); }

  Kernel kernel;
  Builder build{kernel};
  ValueId yes = build.constant({DType::Bool, 1});
  ValueId two = build.constant(Scalar::from_int(DType::F32, 2));
  ValueId i;
  ValueId x;
};

TEST_CASE_FIXTURE(Started, "the text keeps names, numbers the rest, and shows annotations") {
  const ValueId cell = build.value(OpKind::Var, {x}, floats);
  kernel[cell].name = "i";
  const std::vector<ValueId> bounds{index(0), index(3), index(1)};
  build.open({Type{}});
  build.append(OpKind::Assign, {cell, build.value(OpKind::Mul, {x, two}, floats)});
  build.append(OpKind::Break, {}, {}, {.label = 7});
  build.append(OpKind::For, bounds, {}, {.label = 7}, {build.close()});
  build.append(OpKind::Store, {yes, build.value(OpKind::Read, {cell}, floats), i});
  build.append(OpKind::Print, {}, {}, {.text = "a\"\n"});

  CHECK(flaw() == "none");
  CHECK(print(kernel, [&](ValueId value) { return value == x ? "loaded" : ""; }) ==
        R"(kernel scale(x: mut f32[N]) grid(cdiv(N, 64)) {
  %0 = program_id axis=0 : i64
  %1 = mul %0, 64 : i64
  %2 = dim N : i64
  %i = tile %1, %2 : i64[64]
  %3 = load x[%i] : f32[64] loaded
  %i.1 = var %3 : f32[64]
  for 0, 3, 1 label=0 (%4: i64) {
    %5 = mul %3, 2:f32 : f32[64]
    assign %i.1, %5
    break label=0
  }
  %6 = read %i.1 : f32[64]
  store x[%i], %6
  print "a\"\x0a"
}
)");
}

TEST_CASE_FIXTURE(Started, "a flaw quotes its op") {
  build.value(OpKind::Add, {x, i}, floats);
  CHECK(flaw() == "operands and result must have one type, in `%4 = add %3, %i : f32[64]`");
}

TEST_CASE_FIXTURE(Started, "a value is not visible outside its region") {
  build.open();
  const ValueId inner = build.value(OpKind::Neg, {x}, floats);
  build.append(OpKind::Scope, {}, {}, {}, {build.close()});
  CHECK(flaw() == "none");
  build.value(OpKind::Neg, {inner}, floats);
  CHECK_CONTAINS(flaw(), "not visible");
}

TEST_CASE("each kind of broken op is found") {
  struct Broken {
    std::string words;
    void (*add)(Started& k);
  };
  const Broken cases[] = {
      {"number of operands", [](Started& k) { k.build.value(OpKind::Add, {k.x}, floats); }},
      {"not visible", [](Started& k) { k.build.value(OpKind::Neg, {ValueId{999}}, floats); }},
      {"one place", [](Started& k) { k.kernel.body.ops.push_back(k.kernel[k.x].def); }},
      {"number of regions", [](Started& k) { k.build.append(OpKind::If, {k.yes}); }},
      {"label", [](Started& k) { k.build.append(OpKind::Break, {}); }},
      {"`yield`", [](Started& k) { k.build.append(OpKind::Yield, {k.x}); }},
      {"cell", [](Started& k) { k.build.value(OpKind::Read, {k.x}, floats); }},
      {"stretch",
       [](Started& k) {
         k.build.value(OpKind::Neg, {k.x}, {DType::F32, {32}});
       }},
      {"this type", [](Started& k) { k.build.value(OpKind::Popcount, {k.x}, floats); }},
      {"lanes",
       [](Started& k) {
         k.build.value(OpKind::Reshape, {k.x}, {DType::F32, {8, 9}});
       }},
      {"leaves the block", [](Started& k) { k.build.value(OpKind::Slice, {k.x}, floats, {.axes = {1}}); }},
      {"add up",
       [](Started& k) {
         k.build.value(OpKind::Cat, {k.x, k.x}, floats);
       }},
      {"wrong type or shape", [](Started& k) { k.build.value(OpKind::Reduce, {k.x}, floats, {.axes = {0}}); }},
      {"ranks",
       [](Started& k) {
         k.build.value(OpKind::Dot, {k.x, k.x}, floats);
       }},
      {"i64 index",
       [](Started& k) {
         k.build.append(OpKind::Store, {k.yes, k.x});
       }},
      {"parameter's type",
       [](Started& k) {
         k.build.append(OpKind::Store, {k.yes, k.i, k.i});
       }},
      {"no such axis", [](Started& k) { k.build.value(OpKind::ProgramId, {}, {}, {.axis = 1}); }},
  };
  for (const Broken& broken : cases) {
    Started started;
    broken.add(started);
    CHECK_CONTAINS(started.flaw(), broken.words);
  }
}

}  // namespace
}  // namespace tile::ir
