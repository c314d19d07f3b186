// Appends statements of thread IR, and keeps their names apart.
#pragma once

#include <functional>
#include <map>

#include "lower/names.h"
#include "lower/thread_ir.h"

namespace tile::lower {

class Writer {
 public:
  using Body = std::function<void()>;

  explicit Writer(ThreadKernel& kernel) : kernel_(kernel), open_{&kernel.body} {}

  NameScopes& names() { return names_; }

  void append(Statement statement);

  /// Goes before the next statement, unless another comment comes first.
  void comment(std::string text) { comment_ = std::move(text); }

  /// A name for `value`, unless it is already a name or a literal.
  Code let(const std::string& name, const Code& value);
  Code constant(const std::string& name, const Code& value);

  /// As `let`, but gives the same name again while that is in scope and `key` is the same.
  Code let_once(const std::string& name, const std::vector<uint32_t>& key, const Code& value);
  Code var(const std::string& name, const Code& value);
  Code declare(const std::string& name, DType dtype, std::string type, int64_t count = 0, const Code& value = {});

  void assign(const Code& target, const Code& value);
  void call(const Code& call);
  void barrier() { append({.kind = Statement::Kind::Barrier}); }
  void touch(Touch touch) { append({.kind = Statement::Kind::Touch, .touch = touch}); }

  /// Reserves shared memory until its last touch. Gives its address, and its id in `id`.
  Code buffer(const std::string& name, int64_t bytes, int& id, int64_t alignment = 0);

  /// A constant condition leaves only its own branch.
  void branch(const Code& condition, const Body& then, const Body& otherwise = {});

  /// Counts from `first` up to `end`. A loop of one trip is only its body.
  void repeat(const std::string& name, int64_t first, int64_t end, const std::function<void(const Code&)>& body,
              bool unroll = true);

  /// The statements that `body` writes, in a scope of their own.
  Statements nested(const Body& body);

 private:
  ThreadKernel& kernel_;
  NameScopes names_;
  std::vector<Statements*> open_;
  std::string comment_;
  std::map<std::vector<uint32_t>, Code> remembered_;
};

}  // namespace tile::lower
