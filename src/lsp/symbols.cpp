#include "lsp/symbols.h"

#include <algorithm>
#include <set>

namespace tile::lsp {
namespace {

using syntax::is_one_of;
using syntax::Lexeme;

constexpr size_t longest_declaration = 600;

class SymbolFinder {
 public:
  SymbolFinder(std::string_view text, const std::vector<Lexeme>& tokens) : text_(text), tokens_(tokens) {}

  std::vector<Symbol> run() {
    int first = 0;  // Of a declaration, with its annotations.
    for (int at = 0; at < size(); ++at) {
      if (tokens_[at].depth > 0 || !tokens_[at].starts_statement) continue;
      if (is_one_of(word(at), {"fn", "kernel", "pipeline"})) add_function(first, at);
      if (word(at) == "const" && is_name(at + 1)) add(globals_, Symbol::Kind::Constant, at + 1, at, next_statement(at));
      if (word(at) != "@") first = after_declaration(at);
    }
    std::set<std::string> constants;
    for (const Symbol& global : globals_) {
      if (global.kind == Symbol::Kind::Constant) constants.insert(global.name);
    }
    std::erase_if(locals_, [&](const Symbol& each) {
      return each.kind == Symbol::Kind::Dimension && constants.contains(each.name);
    });
    globals_.insert(globals_.end(), locals_.begin(), locals_.end());
    return std::move(globals_);
  }

 private:
  int size() const { return static_cast<int>(tokens_.size()); }
  std::string_view word(int at) const { return at >= 0 && at < size() ? tokens_[at].text : ""; }
  bool is_name(int at) const { return at < size() && tokens_[at].kind == Lexeme::Kind::Name; }
  uint32_t begin_of(int at) const { return at < size() ? tokens_[at].begin : static_cast<uint32_t>(text_.size()); }

  /// The `;` or brace that ends the statement at `at`, or else the next statement.
  int next_statement(int at) const {
    do {
      ++at;
    } while (at < size() && !tokens_[at].starts_statement && !is_one_of(word(at), {";", "{", "}"}));
    return at;
  }

  int after_declaration(int at) const {
    do {
      ++at;
    } while (at < size() && (tokens_[at].depth > 0 || !tokens_[at].starts_statement || word(at) == "}"));
    return at;
  }

  /// Its declaration is the tokens from `first` up to `end`.
  Symbol& add(std::vector<Symbol>& list, Symbol::Kind kind, int name, int first, int end) {
    const size_t length = std::min<size_t>(tokens_[end - 1].end() - tokens_[first].begin, longest_declaration);
    return list.emplace_back(Symbol{kind, std::string(word(name)),
                                    std::string(text_.substr(tokens_[first].begin, length)), "", tokens_[name].begin});
  }

  void add_local(Symbol::Kind kind, int name, int first, int end, uint32_t scope_begin, int scope_end) {
    Symbol& symbol = add(locals_, kind, name, first, end);
    symbol.scope_begin = scope_begin;
    symbol.scope_end = begin_of(scope_end);
  }

  /// The `///` lines in the gaps before the tokens from `first` to `keyword`.
  std::string doc_before(int first, int keyword) const {
    std::string doc;
    for (int at = first; at <= keyword; ++at) {
      const uint32_t start = at == 0 ? 0 : tokens_[at - 1].end();
      const std::string_view gap = text_.substr(start, tokens_[at].begin - start);
      if (gap.find("///") == std::string_view::npos) continue;
      for (const Lexeme& comment : syntax::read_tokens(gap)) {
        if (comment.text.starts_with("///"))
          doc.append(comment.text.substr(comment.text.starts_with("/// ") ? 4 : 3)).append("\n");
      }
    }
    return doc;
  }

  void add_function(int first, int keyword) {
    const int body = next_statement(keyword);
    const int end = word(body) == "{" ? tokens_[body].closer : body;
    if (is_name(keyword + 1)) {
      const Symbol::Kind kind = word(keyword) == "fn" ? Symbol::Kind::Function : Symbol::Kind::Kernel;
      add(globals_, kind, keyword + 1, keyword, body).doc = doc_before(first, keyword);
    }
    add_parameters(keyword, body, begin_of(std::min(first, keyword)), end);
    if (word(body) == "{") add_locals(body, end);
  }

  /// The tokens of the list item that `at` lies in.
  std::pair<int, int> item_around(int at, int opener, int limit) const {
    const auto separates = [&](int each) {
      return tokens_[each].opener == opener && (word(each) == "," || tokens_[each].closes);
    };
    int first = at;
    int end = at + 1;
    while (first > opener + 1 && !separates(first - 1)) --first;
    while (end < limit && !separates(end)) ++end;
    return {first, end};
  }

  void add_parameters(int keyword, int body, uint32_t scope_begin, int scope_end) {
    std::set<std::string_view> declared;
    for (int at = keyword + 1; at < body && word(at) != "->"; ++at) {
      const int opener = tokens_[at].opener;
      const bool starts_item = at - 1 == opener || is_one_of(word(at - 1), {",", "const", "fn"});
      if (opener < 0 || !is_name(at) || !starts_item) continue;
      const int outer = tokens_[opener].opener;
      const bool is_extent = word(opener) == "[" && outer >= 0 && is_one_of(word(at + 1), {",", "]"});
      if ((outer >= 0 && !is_extent) || (!declared.insert(word(at)).second && is_extent)) continue;
      const auto [first, end] = item_around(at, is_extent ? outer : opener, body);
      const Symbol::Kind kind = is_extent             ? Symbol::Kind::Dimension
                                : word(opener) == "<" ? Symbol::Kind::Generic
                                                      : Symbol::Kind::Parameter;
      add_local(kind, at, first, end, scope_begin, scope_end);
    }
  }

  void add_locals(int body, int end) {
    std::vector<int> block_ends = {end};
    for (int at = body + 1; at < end; ++at) {
      if (word(at) == "{") block_ends.push_back(tokens_[at].closer);
      if (word(at) == "}" && block_ends.size() > 1) block_ends.pop_back();
      if (!tokens_[at].starts_statement || word(at) == "}") continue;
      const int last = next_statement(at);
      const bool is_loop = word(at) == "for" && word(last) == "{";
      // A statement that is still being typed has no `;`, and its names are not in scope within it.
      const uint32_t after = is_one_of(word(last), {";", "{"}) ? tokens_[last].end() : begin_of(last);
      const auto declare = [&](int name, uint32_t scope_begin) {
        add_local(word(at) == "const" ? Symbol::Kind::Constant : Symbol::Kind::Local, name, at, last, scope_begin,
                  is_loop ? tokens_[last].closer : block_ends.back());
      };
      if (is_one_of(word(at), {"let", "var", "const", "temp"}) && is_name(at + 1)) declare(at + 1, after);
      const bool unpacks = is_one_of(word(at), {"let", "var", "const"}) && word(at + 1) == "(";
      for (int name = at + 1; name < last; ++name) {
        if (!is_name(name)) continue;
        if (unpacks && tokens_[name].opener == at + 1) declare(name, after);
        if (word(name + 1) == "in") declare(name, word(at) == "grid" ? tokens_[name].end() : after);
      }
    }
  }

  std::string_view text_;
  const std::vector<Lexeme>& tokens_;
  std::vector<Symbol> globals_;
  std::vector<Symbol> locals_;
};

}  // namespace

std::vector<Symbol> find_symbols(std::string_view text, const std::vector<Lexeme>& tokens) {
  return SymbolFinder(text, tokens).run();
}

std::vector<Import> find_imports(const std::vector<Lexeme>& tokens) {
  std::vector<Import> imports;
  for (size_t at = 0; at < tokens.size(); ++at) {
    if (tokens[at].text != "import") continue;
    Import& import = imports.emplace_back(Import{"", tokens[at].begin, tokens[at].end()});
    for (bool wants_name = true; at + 1 < tokens.size(); ++at, wants_name = !wants_name) {
      const Lexeme& next = tokens[at + 1];
      if (wants_name ? next.kind != Lexeme::Kind::Name : next.text != ".") break;
      import.name += next.text;
      import.end = next.end();
    }
  }
  return imports;
}

}  // namespace tile::lsp
