// Holds the files of tests/cases, and the examples in the docs, to what their comments say.
//
//   // run: KERNEL ARG... => NAME=VALUES...   what `tilec run` gives. Whole numbers are exact.
//   // error: WORDS                           `tilec check` reports an error on this line, with these words in it.
#include <doctest/doctest.h>

#include <algorithm>
#include <cmath>
#include <cstdlib>

#include "examples/kernel_run.h"
#include "support/testing.h"

namespace tile::testing {
namespace {

/// Keeps empty parts, so that lines keep their numbers.
std::vector<std::string> split(const std::string& text, const std::string& separator) {
  std::vector<std::string> parts;
  size_t start = 0;
  for (size_t end = 0; (end = text.find(separator, start)) != std::string::npos; start = end + separator.size()) {
    parts.push_back(text.substr(start, end - start));
  }
  parts.push_back(text.substr(start));
  return parts;
}

/// `[[1,2],[nan,true]]`, flattened.
Values parse_values(std::string text) {
  std::erase_if(text, [](char c) { return c == '[' || c == ']'; });
  if (text.empty()) return {};
  Values values;
  for (const std::string& word : split(text, ",")) {
    values.push_back(word == "true" || word == "false" ? word == "true" : std::stod(word));
  }
  return values;
}

enum class Candidates : uint8_t { First, All };

void check_run(const std::string& path, const std::string& claim, Candidates candidates) {
  INFO("run: ", claim);
  const std::vector<std::string> sides = split(claim, " => ");
  REQUIRE(sides.size() == 2);
  KernelRun run(path, split(sides[0], " "));
  for (const std::string& output : split(sides[1], " ")) {
    const std::vector<std::string> parts = split(output, "=");
    const Values values = parse_values(parts.at(1));
    const auto tolerance = [&](int64_t i) { return values[i] == std::trunc(values[i]) ? 0 : 1e-6; };
    run.expect(parts[0], values, tabulate(std::ssize(values), tolerance));
  }
  run.check();
  if (candidates == Candidates::All) run.verify("sm_75,sm_86");
}

/// An error's own words are its first line and its help, but not the source line, which holds the comment.
void check_errors(const std::string& path, std::map<int, std::string> words_by_line) {
  const ProcessResult result = run_tilec({"check", path});
  INFO(result.err);
  CHECK(result.status == 1);
  for (const std::string& report : split("\n" + result.err, "\n" + path + ":")) {
    const std::vector<std::string> lines = split(report, "\n");
    if (!contains(lines[0], ": error: ")) continue;
    const auto marked = words_by_line.extract(std::stoi(report));
    REQUIRE_MESSAGE(!marked.empty(), "an error that no comment asks for: ", lines[0]);
    CHECK_CONTAINS(lines[0] + (lines.size() > 3 ? lines[3] : ""), marked.mapped());
  }
  for (const auto& missed : words_by_line) FAIL_CHECK("no error on line ", missed.first);
}

void check_claims(const std::string& path, Candidates candidates) {
  int runs = 0;
  int number = 0;
  std::map<int, std::string> errors;
  for (const std::string& line : split(read_text(path), "\n")) {
    ++number;
    if (const auto parts = split(line, "// error: "); parts.size() == 2) errors[number] = parts[1];
    if (const auto parts = split(line, "// run: "); parts.size() == 2) {
      check_run(path, parts[1], candidates);
      ++runs;
    }
  }
  CHECK_MESSAGE((runs > 0 || !errors.empty()), "it claims nothing");
  if (!errors.empty()) check_errors(path, errors);
}

TEST_CASE("the cases hold") {
  for (const std::string& path : files_in("tests/cases", ".tile")) {
    SUBCASE(path.c_str()) { check_claims(path, Candidates::All); }
  }
}

TEST_CASE("the examples in the docs hold") {
  for (const std::string& page : files_in("docs", ".md")) {
    const std::vector<std::string> parts = split(read_text(page), "```tile\n");
    for (size_t number = 1; number < parts.size(); ++number) {
      const std::string source = split(parts[number], "```")[0];
      // A listing that is headed by its file's name may leave its test to the page's commands.
      if (split(source, "\n")[0].ends_with(".tile") && !contains(source, "// run: ")) continue;
      SUBCASE((page + " example " + std::to_string(number)).c_str()) {
        const TempFolder folder;
        write_text(folder / "example.tile", source);
        check_claims(folder / "example.tile", Candidates::First);
      }
    }
  }
}

}  // namespace
}  // namespace tile::testing
