// Each diagnostic appears on the line that a comment marks, and nowhere else. Goldens pin its text, and the IR.
#include <doctest/doctest.h>

#include <algorithm>
#include <map>

#include "ir/printer.h"
#include "sema/checked.h"
#include "support/testing.h"

namespace tile::testing {
namespace {

constexpr std::string_view messages[] = {
#define TILE_DIAG(id, severity, message, fix) message,
#include "sema/diagnostics.def"
};

/// Whether `text` could have come from `pattern`, in which each of {0} to {4} stands for anything.
bool matches(std::string_view pattern, std::string_view text) {
  const size_t hole = pattern.find('{');
  if (hole == std::string_view::npos) return pattern == text;
  if (text.substr(0, hole) != pattern.substr(0, hole)) return false;
  for (size_t rest = hole; rest <= text.size(); ++rest) {
    if (matches(pattern.substr(hole + 3), text.substr(rest))) return true;
  }
  return false;
}

void check_marks(const Checked& checked, std::string_view text) {
  std::map<int, std::string> reported;
  for (const Diagnostic& diagnostic : checked.diagnostics.all()) {
    const int line = checked.sources.position(diagnostic.range).line;
    const std::string kind = diagnostic.severity == Severity::Error ? "error: " : "warning: ";
    CHECK_MESSAGE(reported.emplace(line, kind + diagnostic.message + " " + diagnostic.fix).second, "two on line ",
                  line);
  }
  for (int line = 1; !text.empty(); ++line) {
    const std::string_view content = text.substr(0, text.find('\n'));
    text.remove_prefix(std::min(content.size() + 1, text.size()));
    INFO("line ", line);
    const size_t mark = std::min(content.find("// error: "), content.find("// warning: "));
    if (mark == std::string_view::npos) {
      CHECK_EQ(reported[line], "");
      continue;
    }
    const size_t word = content.find(": ", mark) + 2;
    CHECK(reported[line].starts_with(content.substr(mark + 3, word - mark - 3)));
    CHECK_CONTAINS(reported[line], content.substr(word));
  }
}

std::string call_chain(int length) {
  std::string text = "kernel k(x: mut f32[1]) { x[0] = f0(x[0]); }\n";
  for (int i = 0; i < length; ++i)
    text += "fn f" + std::to_string(i) + "(x) { return f" + std::to_string(i + 1) + "(x); }\n";
  return text + "fn f" + std::to_string(length) + "(x) { return x; }\n";
}

TEST_CASE("every diagnostic has an example") {
  std::vector<std::string> seen;
  const auto collect = [&](const Checked& checked) {
    for (const Diagnostic& diagnostic : checked.diagnostics.all()) {
      seen.push_back(diagnostic.message);
      for (const Diagnostic& note : diagnostic.notes) seen.push_back(note.message);
    }
  };
  for (const std::string& path : files_in("tests/golden/sema/diagnostics", ".tile")) {
    INFO(path);
    const std::string text = read_text(path);
    const Checked checked(text, path);
    check_marks(checked, text);
    check_golden(path + ".txt", checked.messages());
    collect(checked);
  }
  const Checked deep(call_chain(5000));
  check_golden("tests/golden/sema/diagnostics/call_chain.txt", deep.messages());
  collect(deep);
  for (const std::string_view pattern : messages) {
    const auto is_example = [&](const std::string& message) { return matches(pattern, message); };
    CHECK_MESSAGE(std::any_of(seen.begin(), seen.end(), is_example), "no example of: ", std::string(pattern));
  }
}

TEST_CASE("one run reports every common mistake") {
  const std::string text = read_text("tests/cases/mistakes.tile");
  check_marks(Checked(text), text);
}

TEST_CASE("calls nest 256 deep") { CHECK_EQ(Checked(call_chain(256)).messages(), ""); }

TEST_CASE("inlining that doubles at each level stops at the limit") {
  std::string text =
      "kernel k(x: mut f32[1]) { x[0] = f0(x[0]); }\nfn f40(x) { return tanh(sin(cos(exp(x as f16)))); }\n";
  for (int i = 0; i < 40; ++i) {
    const std::string next = "f" + std::to_string(i + 1);
    text.append("fn f" + std::to_string(i))
        .append("(x) { return ")
        .append(next)
        .append("(")
        .append(next)
        .append("(x)); }\n");
  }
  const Checked checked(text);
  CHECK_EQ(checked.diagnostics.all().size(), 1);
  CHECK_CONTAINS(checked.messages(), "1000000 operations");
}

TEST_CASE("the IR is stable") {
  for (const std::string path :
       {"tests/golden/sema/ir/lowering.tile", "samples/matmul.tile", "samples/attention.tile"}) {
    const Checked checked(read_text(path), path);
    REQUIRE_EQ(checked.messages(), "");
    std::map<std::string, std::string> first_candidates;
    for (const ir::Kernel& kernel : checked.kernels) first_candidates.emplace(kernel.signature.name, ir::print(kernel));
    for (const auto& [name, text] : first_candidates) check_golden("tests/golden/sema/ir/" + name + ".txt", text);
  }
}

}  // namespace
}  // namespace tile::testing
