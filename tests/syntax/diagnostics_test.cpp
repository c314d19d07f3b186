// Source positions, the printed form of diagnostics, and suggested names.
#include "support/diagnostics.h"

#include <doctest/doctest.h>

#include "support/suggest.h"
#include "support/testing.h"

namespace tile {
namespace {

/// An error at the first `part` of `text`.
std::string point_at(std::string_view part, const std::string& text) {
  Sources sources;
  const FileId file = sources.add("k.tile", text);
  const auto begin = static_cast<uint32_t>(sources.text(file).find(part));
  return render(Diagnostic{.range = {file, begin, begin + static_cast<uint32_t>(part.size())}, .message = "m"},
                sources);
}

TEST_CASE("the caret lines up") {
  CHECK(point_at("bad", "one\r\na = bad;") == "k.tile:2:5: error: m\na = bad;\n    ^~~\n");
  CHECK(point_at("x", "\ta\tx\n") == "k.tile:1:4: error: m\n\ta\tx\n\t \t^\n");
  CHECK(point_at("x", "幅幅 x") == "k.tile:1:4: error: m\n幅幅 x\n     ^\n");
  CHECK(point_at("x", "e\u0301 x") == "k.tile:1:4: error: m\ne\u0301 x\n  ^\n");
  CHECK(point_at("b\nc", "ab\ncd") == "k.tile:1:2: error: m\nab\n ^\n");
  CHECK(point_at("", "") == "k.tile:1:1: error: m\n\n^\n");
}

TEST_CASE("a source line cannot control the terminal") {
  CHECK(point_at("x", "\x1b[2J\xff x") == "k.tile:1:7: error: m\n\ufffd[2J\ufffd x\n      ^\n");
}

TEST_CASE("a very long line is shown around the caret") {
  const std::string side(100, 'a');
  const std::string far(5000, 'b');
  CHECK(point_at("x", far + side + "x" + side + far) ==
        "k.tile:1:5101: error: m\n..." + side + "x" + side.substr(1) + "...\n" + std::string(103, ' ') + "^\n");
}

TEST_CASE("UTF-16 is read in either byte order, with or without a mark") {
  using namespace std::string_view_literals;
  for (const std::string_view bytes :
       {"\xff\xfek\0\xe9\0\x3d\xd8\x00\xde"sv, "\xfe\xff\0k\0\xe9\xd8\x3d\xde\x00"sv, "k\0\xe9\0\x3d\xd8\x00\xde"sv}) {
    Sources sources;
    CHECK(sources.text(sources.add("k.tile", bytes)) == "ké\U0001f600");
  }
}

TEST_CASE("repeats are dropped, and a flood is capped") {
  Diagnostics diagnostics;
  diagnostics.report({.severity = Severity::Warning, .message = "w", .fix = "f"});
  CHECK_FALSE(diagnostics.has_errors());
  for (int i = 0; i < 2 * (max_rendered_errors + 7); ++i) diagnostics.report({.message = std::to_string(i / 2)});
  CHECK(diagnostics.has_errors());
  const std::string text = render(diagnostics, Sources{});
  CHECK(text.starts_with("warning: w\nhelp: f\nerror: 0\nerror: 1\n"));
  CHECK(text.ends_with("error: 49\nnote: 7 more not shown\n"));
}

TEST_CASE("only a close name is suggested") {
  const std::vector<std::string> names = {"x", "sum", "value", "values", "BLOCK", "maximum"};
  CHECK(did_you_mean("valeus", names) == "did you mean `values`?");
  CHECK(closest_name("block", names) == "BLOCK");
  CHECK(closest_name("maxmum", names) == "maximum");
  CHECK(closest_name("smu", names) == "sum");
  CHECK(did_you_mean("y", names).empty());
  CHECK(did_you_mean("weights", names).empty());
}

}  // namespace
}  // namespace tile
