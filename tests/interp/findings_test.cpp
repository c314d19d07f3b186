// Each finding of the sanitizer, beside a correct kernel that it must leave alone; and what is marked unspecified.
#include <doctest/doctest.h>

#include <cmath>

#include "interp/block.h"
#include "interp/harness.h"
#include "support/testing.h"

namespace tile::interp {
namespace {

/// A kernel over `x`, which holds 0, 1, 2, 9, and two tensors of zeros. Its body starts on line 2.
struct Trial {
  std::string run(const std::string& body) {
    return session.run("kernel k(x: i32[4], p: *i32, t: mut i32[4], u: mut f32[4]) {\n" + body + "\n}", {x, x, t, u});
  }

  Tensor x{DType::I32, {4}, {0, 1, 2, 9}};
  Tensor t{DType::I32, {4}};
  Tensor u{DType::F32, {4}};
  Session session{{.bound_errors = true, .notes = true, .step_budget = 1'000'000}};
};

std::string findings(const std::string& body) { return Trial().run(body); }

TEST_CASE("a raw access out of bounds") {
  const std::string text = findings("let i = arange(4);\nt[i] = load(p + i + 1);");
  CHECK_CONTAINS(text, "k.tile:3:8: error: load out of bounds: offset 4 of `p`, which has 4 elements");
  CHECK_CONTAINS(findings("var i = -1; t[0] = load(p + i);"), "offset -1");
  CHECK(findings("let i = arange(4); t[i] = load(p + i + 1, i < 3);") == "");
}

TEST_CASE("races between programs") {
  const std::string text = findings("grid g in 0..4;\nlet next = t[g + 1] ?? 0;\nt[g] = next + 1;");
  CHECK_CONTAINS(text, "k.tile:4:");
  CHECK_CONTAINS(text, "error: race between programs: this writes `t[1]`, which program 0 reads");
  CHECK_CONTAINS(text, "k.tile:3:12: note: program 0 reads it here");
  CHECK_CONTAINS(findings("grid g in 0..2; t[0] += 1;"), "this reads `t[0]`, which program 0 writes");
  CHECK_CONTAINS(findings("grid g in 0..2; t[0] = g as i32;"), "error: race");
  CHECK_CONTAINS(findings("grid g in 0..2; atomic_add(t[0], 1); u[g] = t[0];"), "atomically updates");
  CHECK_CONTAINS(findings("grid g in 0..3; t[0] = 5;"), "warning: two programs write the same value");
  CHECK(findings("grid g in 0..4; t[g] += x[0]; atomic_add(u[0], t[g]);") == "");
}

TEST_CASE("acquire and release order a lock") {
  const auto locked = [](const std::string& take, const std::string& give) {
    return "grid g in 0..5000; while atomic_cas(t[0], 0, 1, order = " + take + ") == 1 {}" +
           "u[0] += 1; atomic_xchg(t[0], 0, order = " + give + ");";
  };
  Trial trial;
  CHECK(trial.run(locked("acquire", "release")) == "");
  CHECK(trial.u.values()[0] == 5000);
  CHECK(trial.session.bounds(trial.u)[0] == 0);
  CHECK_CONTAINS(findings(locked("relaxed", "release")), "error: race");
  CHECK_CONTAINS(findings(locked("acquire", "relaxed")), "error: race");
}

TEST_CASE("the last program to finish may read what the others wrote before they signed off") {
  const std::string sign_off = "let last = atomic_add(t[0], 1, order = acq_rel) == 3;";
  const std::string finish = "if last { t[1] = sum(u[:]) as i32; t[0] = 0; }";
  Trial trial;
  CHECK(trial.run("grid g in 0..4; u[g] = x[g];" + sign_off + finish) == "");
  CHECK(trial.t.values() == Values{0, 12, 0, 0});
  CHECK(trial.session.bounds(trial.t) == Values(4));
  CHECK_CONTAINS(findings("grid g in 0..4;" + sign_off + "u[g] = x[g];" + finish), "error: race");
}

TEST_CASE_FIXTURE(Trial, "a temp must be written before it is read, in this call or an earlier one") {
  session.interpreter.mark_unwritten(t);
  CHECK(run("t[0:3] = 1;") == "");
  CHECK(run("u[0:3] = t[0:3];") == "");
  CHECK_CONTAINS(run("u[:] = t[:];"), "k.tile:2:8: error: `t[3]` is read, but it is part of a `temp`");
  CHECK_CONTAINS(run("atomic_add(t[3], 1);"), "never written");
  session.interpreter.mark_written(t);
  CHECK(run("u[:] = t[:];") == "");
}

TEST_CASE("division by zero, asserts and stale lanes") {
  CHECK_CONTAINS(findings("t[:] = 7 / x[:];"), "k.tile:2:8: warning: integer division by zero");
  CHECK(findings("let v = x[:]; t[:] += 7 % only(v, v != 0);") == "");
  CHECK_CONTAINS(findings("assert(x[:] < 9, \"too big\");"), "error: assertion failed in lane [3]: too big");
  CHECK(findings("assert(x[arange(8)] < 10, \"too big\");") == "");
  const std::string loop = "var v = zeros([3], i32); for i in tiles(4, 3) {\n";
  CHECK_CONTAINS(findings(loop + "v = x[i]; }"), "error: `v` keeps a stale value in lane [1]");
  CHECK(findings(loop + "var w = v; w += 1; v = maximum(w, x[i]); }") == "");
}

TEST_CASE("a loop that cannot end is stopped") {
  CHECK_CONTAINS(findings("grid g in 0..2; if g == 1 { atomic_add(t[0], 1); } while atomic_add(t[0], 0) == 0 {}"),
                 "must not wait for one that has not started");
  CHECK_CONTAINS(findings("var n = 0; while n >= 0 { n += 1; }"), "budget of 1000000 steps");
}

TEST_CASE("the notes for verify") {
  CHECK_CONTAINS(findings("let i = arange(4); t[i] = x[i] + x[i + 1];"), "note: this store leaves elements of `t`");
  CHECK(findings("let i = arange(8); t[i] = x[i];") == "");
  CHECK_CONTAINS(findings("t[:] = x[x[:]] ?? 0;"), "note: an index that came from memory is outside axis 0 of `x`");
}

TEST_CASE("print names the program") {
  std::string printed;
  Session({.print = [&](std::string_view line) {
    printed += line;
  }}).run("kernel k() { grid a in 0..1, i in tiles(3, 2); print(\"i\", i); }", {});
  CHECK(printed == "program (0, 0): i [0, 1]\nprogram (0, 1): i [2, _]\n");
}

/// The bounds on `u` after the body has run.
Values bounds(const std::string& body) {
  Trial trial;
  trial.run("let f = x[:] as f32;" + body);
  return trial.session.bounds(trial.u);
}

TEST_CASE("what IEEE defines is exact, and so are sums of small whole numbers") {
  CHECK(bounds("let a = f * 0.1; u[:] = (a + 0.3) as f16;") == Values(4));
  CHECK(bounds("u[:] = cumsum(f) + sum(dot(f[:, none], f[none, :]), axis = 1);") == Values(4));
  CHECK(bounds("atomic_add(u[x[:] % 2], f);") == Values(4));
  const double inexact = bounds("u[0] = sum(f * 0.1);")[0];
  CHECK((inexact > 1e-7 && inexact < 1e-6));
}

TEST_CASE("errors grow with cancellation, and carry from one call to the next") {
  Trial trial;
  trial.run("u[0] = exp(x[3] as f32);");
  const double first = trial.session.bounds(trial.u)[0];
  CHECK((first > 8103 * 0x1p-23 && first < 8103 * 1e-5));
  trial.run("u[1] = (u[0] - 8103) * 100;");
  CHECK(trial.session.bounds(trial.u)[1] == doctest::Approx(first * 100).epsilon(0.01));
}

TEST_CASE("what the language leaves open is unspecified, and nothing else is") {
  constexpr double open = unspecified;
  CHECK(bounds("u[x[:] % 2] = f; u[2 + x[:] % 2] = 7;") == Values{open, open, 0, 0});
  CHECK(bounds("u[:] = atomic_add(t[x[:] / 2], 1);") == Values{open, open, 0, 0});
  CHECK(bounds("u[:] = only(f, exp(f) > 2.7182818);") == Values{0, open, 0, 0});
  CHECK(bounds("u[:] = (sqrt(f + 3) >= 2) as f32;")[1] >= 1);
  CHECK(bounds("u[0] = argmax(exp(minimum(f, 2))) as f32; u[1] = argmax(exp(f)) as f32;") == Values{open, 0, 0, 0});
  CHECK(bounds("var n = 0.0; if sqrt(f[3]) == 3 { n = 1; } u[0] = n;") == Values{open, 0, 0, 0});
  CHECK(bounds("u[sqrt(f[3]) as i32] = 1;") == Values(4, open));
  CHECK(bounds("u[0:1] = dot(only(f, f > 0)[none, :], (1 / f)[:, none])[0, :];")[0] == open);
  CHECK(bounds("let a = only(f, f > 100)[none, :]; var s = zeros([1, 1], f32);"
               "s = s * max(a, axis = 1, keepdims = true) + dot(a, (1 / f)[:, none]); u[0:1] = s[0, :];")[0] == open);

  Trial tickets;
  tickets.run("grid g in 0..4; u[g] = atomic_add(t[0], 1); atomic_xchg(t[1], g as i32);");
  CHECK(tickets.session.bounds(tickets.u) == Values(4, open));
  CHECK(tickets.session.bounds(tickets.t) == Values{0, open, 0, 0});
}

}  // namespace
}  // namespace tile::interp
