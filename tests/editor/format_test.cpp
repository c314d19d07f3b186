// `tilec fmt`: what it does to text, and to files.
#include "syntax/format.h"

#include <filesystem>

#include "cli/transcripts.h"
#include "driver/unit.h"
#include "ir/printer.h"
#include "syntax/parse.h"
#include "syntax/print_ast.h"
#include "syntax/tokens.h"

namespace tile::testing {
namespace {

namespace fs = std::filesystem;

std::vector<std::string> every_source() {
  std::vector<std::string> paths;
  for (fs::recursive_directory_iterator next("."), end; next != end; ++next) {
    const std::string name = next->path().filename();
    if (next.depth() == 0 && (name.starts_with('.') || name.starts_with("build"))) next.disable_recursion_pending();
    if (name.ends_with(".tile") && next->is_regular_file()) paths.push_back(next->path());
  }
  return paths;
}

/// The syntax tree, and the IR of each entry's first candidate. Empty if the text does not parse.
std::string meaning_of(const std::string& path, const std::string& text) {
  Unit unit(path, text, {});
  const std::optional<ast::File> file = syntax::parse(unit.sources(), unit.file(), unit.diagnostics());
  if (!file) return "";
  std::string meaning = "parsed\n" + ast::print(*file);
  const sema::Program& program = *unit.outline(all_targets[0]).program;
  for (const sema::Entry& entry : program.entries()) {
    meaning += entry.doc;
    if (entry.instances.empty() || entry.instances[0]->candidates.empty()) continue;
    if (const auto kernel = program.build(entry.instances[0]->candidates[0], unit.diagnostics()))
      meaning += ir::print(*kernel);
  }
  return meaning;
}

std::string without_space(std::string text) {
  std::erase_if(text, [](char c) { return c == ' ' || c == '\t' || c == '\n' || c == '\r'; });
  return text;
}

/// The same tokens with `gap` between them, and a line end where a comment needs one.
std::string respaced(const std::string& text, const std::string& gap) {
  std::string result;
  bool needs_line_end = false;
  for (const syntax::Lexeme& token : syntax::read_tokens(text)) {
    result.append(needs_line_end || (token.is_comment() && token.line_ends_before > 0) ? "\n"
                  : token.is_comment()                                                 ? " "
                                                                                       : gap);
    result.append(token.text);
    needs_line_end = token.kind == syntax::Lexeme::Kind::LineComment;
  }
  return result;
}

std::string formatted(const std::string& text) {
  const std::optional<std::string> once = syntax::format(text);
  REQUIRE(once);
  CHECK(syntax::format(*once) == once);
  CHECK(without_space(*once) == without_space(text));
  return *once;
}

TEST_CASE("formatting any file in the repository keeps its meaning, and a second time changes nothing") {
  const std::vector<std::string> paths = every_source();
  CHECK(paths.size() > 50);
  for (const std::string& path : paths) {
    INFO(path);
    const std::string text = read_text(path);
    const std::string meaning = meaning_of(path, text);
    const std::optional<std::string> once = syntax::format(text);
    if (once) CHECK(syntax::format(*once) == once);
    if (meaning.empty()) continue;  // `tilec fmt` leaves it alone.
    REQUIRE(once);
    if (*once != text) CHECK(meaning_of(path, *once) == meaning);
    // Most are formatted already, which would show little.
    CHECK(meaning_of(path, formatted(respaced(*once, " "))) == meaning);
    formatted(respaced(*once, "\n"));
  }
}

TEST_CASE("spaces and lines are laid out as usual") {
  const std::string wanted = R"(import std.nn;

/// Doc.
@autotune(B = [1, 2])
@precise
kernel k<T, const B = -4, fn F>(x?: mut strided T[M, 2 * N], p: *mut f32, step: i64) {
  grid i in tiles(M, B), j in 0..N step -1;
  let (a, b) = f(x[i, :], x[0:4, none], axis = -1);  // One.
  var c: f32 = -a - -b * (step - 1) ?? ~1;           // Two.
  // On its own.
  if a < b && !(c > 1) { return; }
  else if x.shape[0] >= 1 {
    c += a /* why */ as f32;
  } else {}
}

fn f(x, n = 4) -> (f32, i32) { return (x,); }
)";
  CHECK(formatted(wanted) == wanted);
  CHECK(formatted(R"(

import std . nn ;


/// Doc.   
@ autotune ( B=[ 1,2 ] ) @precise kernel k < T,const B=- 4,fn F > ( x ? :mut strided T [ M,2*N ],p:* mut f32,step:i64 )
{

	grid i in tiles(M,B),j in 0 .. N step - 1;let(a,b)=f(x[i,:],x[0 : 4,none],axis=-1);// One.
var c:f32=- a- -b*(step-1)??~ 1
   ; // Two.
        // On its own.
if a<b&&!(c>1){return;}
else if x . shape [0]>=1{c+=a/* why */as f32;

}
else{ }}fn f(x,n=4)->(f32,i32){return(x,);})") == wanted);
  CHECK(formatted("") == "");
  CHECK(formatted("\xef\xbb\xbf"
                  "const A=1; /* a\r\n b */\r\nconst B=2;") ==
        "\xef\xbb\xbf"
        "const A = 1; /* a\r\n b */\r\nconst B = 2;\r\n");
}

TEST_CASE("a long line breaks at its loosest operator") {
  const std::string term = "f(" + std::string(25, 'a') + ", " + std::string(25, 'b') + ")";
  CHECK(formatted("fn g() { return " + term + " * " + term + " + " + term + "; }") ==
        "fn g() {\n  return " + term + " *\n      " + term + " + " + term + ";\n}\n");
  const std::string half = term + " * c";
  CHECK(formatted("const A = " + half + " + " + half + ";") == "const A = " + half + " +\n    " + half + ";\n");
}

TEST_CASE("a file is formatted as far as it has been typed") {
  CHECK(formatted("kernel k(x:f32[N]){\nlet a=f(x[0],\nlet b=1\nif b{\nx[0]=b $ 2;\nfn g(){return;}") ==
        "kernel k(x: f32[N]) {\n  let a = f(x[0],\n  let b = 1\n  if b {\n    x[0] = b $ 2;\nfn g() { return; }\n");
  const std::string text = read_text("samples/matmul_w4.tile");
  for (size_t length = 0; length < text.size(); length += 7) formatted(text.substr(0, length));
}

TEST_CASE("fmt changes only what it should") {
  const Workspace here;
  const std::string untidy = "const A=1;";
  for (const char* name : {"src/a.tile", "src/locked.tile", "src/.hidden/b.tile", "src/notes.txt", "real.tile"})
    here.write(name, untidy);
  here.write("src/broken.tile", "const A=;");
  here.write("src/wide.tile", std::string("\xff\xfe/\0/\0", 6));
  fs::create_symlink("../real.tile", here.path("src/link.tile"));
  fs::permissions(here.path("src/a.tile"), static_cast<fs::perms>(0640));
  fs::permissions(here.path("src/locked.tile"), static_cast<fs::perms>(0444));

  CHECK_CONTAINS(here.tilec({"fmt", "--check", "src/a.tile"}, 1), "src/a.tile:1: not formatted");
  CHECK(here.read("src/a.tile") == untidy);
  const std::string report = here.tilec({"fmt", "missing.tile", "src"}, 1);
  for (const char* part :
       {"cannot read missing.tile", "src/broken.tile:1:9: error: ", "src/locked.tile: it is read-only", "UTF-16"})
    CHECK_CONTAINS(report, part);
  CHECK(here.read("src/a.tile") == "const A = 1;\n");
  CHECK(fs::status(here.path("src/a.tile")).permissions() == static_cast<fs::perms>(0640));
  CHECK(here.read("real.tile") == "const A = 1;\n");
  CHECK(fs::is_symlink(here.path("src/link.tile")));
  CHECK(here.read("src/broken.tile") == "const A=;");
  for (const char* name : {"src/locked.tile", "src/.hidden/b.tile", "src/notes.txt"}) CHECK(here.read(name) == untidy);
  CHECK(here.tilec({"fmt", "--check", "src/a.tile"}) == "");
  CHECK(run_tilec({"fmt", "-"}, {.input = untidy}).out == "const A = 1;\n");
  here.tilec({"fmt"}, 2);
}

TEST_CASE("the page on editors prints what it shows") { check_transcripts(read_text("docs/editors.md")); }

}  // namespace
}  // namespace tile::testing
