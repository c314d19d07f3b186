// Turns the ANTLR parse tree into the AST.
#pragma once

#include "support/diagnostics.h"
#include "syntax/ast.h"
#include "syntax/source_stream.h"

namespace tile::syntax {

/// `tree` must have parsed without error. Reports what the grammar takes but the language does not. Throws `TooDeep`.
ast::File build_ast(Grammar::FileContext* tree, antlr4::TokenStream& tokens, const SourceStream& source,
                    Diagnostics& diagnostics);

}  // namespace tile::syntax
