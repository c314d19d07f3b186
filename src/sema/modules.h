// Loads a file and everything that it imports, and finds what a name at file level refers to.
#pragma once

#include <deque>
#include <initializer_list>
#include <map>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "sema/ptx.h"
#include "sema/reporter.h"
#include "sema/value.h"
#include "syntax/ast.h"

namespace tile::sema {

struct Module;

/// A `const`, `fn`, `kernel` or `pipeline` at file level.
struct Definition {
  /// Each has names of its own, so a kernel can share its name with a function.
  enum class Kind : uint8_t { Constant, Function, Launchable };

  const Module* module = nullptr;
  const ast::Function* function = nullptr;
  const ast::Constant* constant = nullptr;
  std::vector<PtxForm> ptx;

  // A constant is evaluated at its first use. `analyze` uses them all, so `build` never writes these.
  mutable std::optional<Value> value;
  mutable bool is_being_evaluated = false;

  const ast::Identifier& identifier() const { return function != nullptr ? function->name : constant->name; }
  std::string_view name() const { return identifier().text; }
  Kind kind() const;
};

struct Module {
  std::string name;  ///< As it is imported.
  bool is_library = false;
  ast::File file;
  std::vector<const Module*> imports;
  std::deque<Definition> definitions;  ///< Constants and then functions, each in source order.
  std::map<std::pair<Definition::Kind, std::string_view>, const Definition*> by_name;

  /// The file's own definition of one of those kinds, or else an imported one, or null. Fails if two imports have it.
  const Definition* find(Reporter& reporter, std::string_view name,
                         std::initializer_list<Definition::Kind> kinds) const;

  /// Names of that kind that `find` would know, but no more than a suggestion needs.
  std::vector<std::string> visible_names(Definition::Kind kind) const;
};

struct Modules {
  std::deque<Module> all;          ///< The file itself comes first.
  std::vector<std::string> paths;  ///< Of those that are files.
  bool is_complete = true;         ///< Every one was found and parsed.
};

void load_modules(Modules& modules, Sources& sources, FileId file, const std::vector<std::string>& import_paths,
                  Diagnostics& diagnostics);

}  // namespace tile::sema
