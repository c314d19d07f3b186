// The lexer, with tokens a third the size of ANTLR's own. A file may have millions, and all are kept while it is
// parsed.
#pragma once

#include <TileLexer.h>

#include <memory>
#include <string>

#include "support/check.h"
#include "syntax/source_stream.h"

namespace tile::syntax {

class LeanLexer final : public grammar::TileLexer {
 public:
  explicit LeanLexer(SourceStream& source) : TileLexer(&source) {}

  using TileLexer::emit;
  antlr4::Token* emit() override {
    emit(std::make_unique<LeanToken>(*this));
    return token.get();
  }

 private:
  class LeanToken final : public antlr4::WritableToken {
   public:
    /// The token that `lexer` has just matched.
    explicit LeanToken(LeanLexer& lexer)
        : lexer_(lexer),
          begin_(lexer.tokenStartCharIndex),
          end_(lexer.getCharIndex()),
          line_(lexer.tokenStartLine),
          column_(lexer.tokenStartCharPositionInLine),
          type_(static_cast<int16_t>(lexer.type)),
          channel_(lexer.channel) {}

    std::string getText() const override {
      return getInputStream()->getText(antlr4::misc::Interval(getStartIndex(), getStopIndex()));
    }
    size_t getType() const override { return type_; }
    size_t getLine() const override { return line_; }
    size_t getCharPositionInLine() const override { return column_; }
    size_t getChannel() const override { return channel_; }
    size_t getTokenIndex() const override { return index_; }
    size_t getStartIndex() const override { return begin_; }
    size_t getStopIndex() const override { return size_t{end_} - 1; }
    antlr4::TokenSource* getTokenSource() const override { return &lexer_; }
    antlr4::CharStream* getInputStream() const override { return lexer_.getInputStream(); }
    std::string toString() const override { return getText(); }

    void setText(const std::string& /*text*/) override { TILE_BUG("a token's text is always the source's"); }
    void setType(size_t type) override { type_ = static_cast<int16_t>(type); }
    void setLine(size_t line) override { line_ = line; }
    void setCharPositionInLine(size_t column) override { column_ = column; }
    void setChannel(size_t channel) override { channel_ = channel; }
    void setTokenIndex(size_t index) override { index_ = index; }

   private:
    LeanLexer& lexer_;
    uint32_t begin_;
    uint32_t end_;
    uint32_t line_;
    uint32_t column_;
    uint32_t index_ = 0;
    int16_t type_;  ///< The end of the file is -1.
    uint16_t channel_;
  };
};

}  // namespace tile::syntax
