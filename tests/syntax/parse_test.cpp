// The syntax: what each form parses to, each error, odd encodings, and the limits.
#include "syntax/parse.h"

#include <doctest/doctest.h>

#include <ctime>

#include "support/testing.h"
#include "syntax/print_ast.h"

namespace tile {
namespace {

/// The printed tree, or the errors.
std::string parse(std::string_view text, const std::string& path = "k.tile") {
  Sources sources;
  Diagnostics diagnostics;
  const std::optional<ast::File> file = syntax::parse(sources, sources.add(path, text), diagnostics);
  CHECK(file.has_value() != diagnostics.has_errors());
  return file ? ast::print(*file) : render(diagnostics, sources);
}

void check_expression(const std::string& source, const std::string& tree) {
  CHECK(parse("const C = " + source + ";") == "const C = " + tree + "\n");
}

std::string repeat(std::string_view text, size_t count) {
  std::string result;
  while (count-- > 0) result += text;
  return result;
}

/// Each way to nest `depth` deep.
std::vector<std::string> nestings(size_t depth) {
  const auto constant = [](const std::string& value) { return "const C = " + value + ";"; };
  const auto body = [](const std::string& statements) { return "fn f() {" + statements + "}"; };
  return {constant(repeat("(", depth) + "1" + repeat(")", depth)),
          constant(repeat("[", depth) + repeat("]", depth)),
          constant(repeat("f(", depth) + repeat(")", depth)),
          constant(repeat("-", depth) + "1"),
          constant("1" + repeat("+1", depth)),
          constant("a" + repeat("||a", depth)),
          constant("a" + repeat("[0]", depth)),
          constant("a" + repeat(".b", depth)),
          constant("a" + repeat(" as T", depth)),
          body(repeat("if a {", depth - 1) + repeat("}", depth - 1)),
          body(repeat("while a {", depth - 1) + repeat("}", depth - 1)),
          body("if a {}" + repeat("else if a {}", depth - 2))};
}

double cpu_seconds_to_parse(const std::string& text) {
  const std::clock_t start = std::clock();
  parse(text);
  return static_cast<double>(std::clock() - start) / CLOCKS_PER_SEC;
}

TEST_CASE("trees and errors match their goldens") {
  for (const std::string& path : testing::files_in("tests/golden/syntax", ".tile")) {
    testing::check_golden(path + ".txt", parse(testing::read_text(path), path.substr(path.rfind('/') + 1)));
  }
}

TEST_CASE("operators bind as the reference says") {
  check_expression("a || b && c == d | e ^ f & g << h + i * -j[0] as T",
                   "(|| a (&& b (== c (| d (^ e (& f (<< g (+ h (* i (as (- (index j 0)) T))))))))))");
  check_expression("!a.b(c) as T / d - e >> f & g ^ h | i < j && k || l",
                   "(|| (&& (< (| (^ (& (>> (- (/ (as (! (call (. a b) c)) T) d) e) f) g) h) i) j) k) l)");
  check_expression("a - b - c", "(- (- a b) c)");
  check_expression("a / b % c * d", "(* (% (/ a b) c) d)");
  check_expression("a as i8 as b.dtype", "(as (as a i8) (. b dtype))");
  check_expression("a ?? b ?? -1", "(?? (?? a b) (- 1))");
  check_expression("(a ?? 0) + ((b < c) == d)", "(+ (?? a 0) (== (< b c) d))");
}

TEST_CASE("literals have their values") {
  check_expression("[0xFF, 0x1e, 1_000, 010, 18446744073709551615]", "(list 255 30 1000 10 18446744073709551615)");
  check_expression("[1.5, 1e3, 2.5E-1, 1_0.0_1, 0.0]", "(list 1.5 1000.0 0.25 10.01 0.0)");
}

TEST_CASE("encoding, line ends and blanks do not change the tree") {
  const std::string plain = "/// Größe 幅\nkernel k() {\n  return;\n}\n";
  const std::string tree = parse(plain);
  CHECK_CONTAINS(tree, "doc \"Größe 幅\"");
  CHECK(parse("\ufeff" + plain) == tree);
  CHECK(parse("/// Größe 幅 \t\r\nkernel k() {\r\n\treturn;\r\n}") == tree);
  CHECK(parse("/// Größe 幅\rkernel\u00a0k() {\r\u3000return;\r} // end") == tree);
  CHECK(parse("").empty());
}

TEST_CASE("bytes that are not text are named") {
  CHECK_CONTAINS(parse("\n// caf\xe9\n"), "k.tile:2:7: error: this file is not UTF-8 text: it has a byte 0xE9");
  CHECK_CONTAINS(parse("// \xed\xa0\x80"), "0xED");
  CHECK_CONTAINS(parse("// \xc0\x80"), "0xC0");
  CHECK_CONTAINS(parse(std::string("const\0", 6)), "0x00");
  CHECK_CONTAINS(parse("const \x1b"), "invisible character U+001B");
}

TEST_CASE("a file that is cut anywhere parses or has a located error") {
  const std::string whole = testing::read_text("tests/golden/syntax/everything.tile");
  for (size_t size = 0; size < whole.size(); ++size) {
    Sources sources;
    Diagnostics diagnostics;
    if (syntax::parse(sources, sources.add("k.tile", whole.substr(0, size)), diagnostics)) continue;
    REQUIRE(diagnostics.has_errors());
    CHECK(diagnostics.all().front().range.end <= size);
    CHECK(render(diagnostics, sources).starts_with("k.tile:"));
  }
}

TEST_CASE("nesting is taken up to its limit, and refused past it") {
  const std::string refusal = "nesting is deeper than the limit of 256";
  for (const std::string& text : nestings(syntax::max_nesting)) CHECK_FALSE(testing::contains(parse(text), "error"));
  for (const std::string& text : nestings(syntax::max_nesting + 1)) CHECK_CONTAINS(parse(text), refusal);
  for (const std::string& text : nestings(100'000)) CHECK_CONTAINS(parse(text), refusal);
}

TEST_CASE("a file past the size limit is refused") {
  CHECK_CONTAINS(parse(std::string(syntax::max_source_bytes + 1, ' ')), "larger than the limit of 4 MiB");
}

TEST_CASE("a flood of errors ends early") {
  const std::string report = parse("fn f() {\n" + repeat("let = ;\n", 100'000) + "}");
  CHECK_CONTAINS(report, "k.tile:51:5: error");
  CHECK_CONTAINS(report, "too many errors");
}

TEST_CASE("parsing takes linear time") {
  for (const char* piece : {"x[i] += f(a, b) * 2;\n", "/* ", ") "}) {
    const auto seconds = [&](size_t count) { return cpu_seconds_to_parse("fn f() {" + repeat(piece, count) + "}"); };
    CHECK(seconds(10'000) < 30 * seconds(1'000) + 0.1);
  }
}

}  // namespace
}  // namespace tile
