#include "lower/writer.h"

#include <utility>

namespace tile::lower {
namespace {

using Kind = Statement::Kind;

/// A longer loop stays a loop, and its arrays go to local memory: slow, but it compiles.
constexpr int64_t max_unrolled_trips = 256;

}  // namespace

void Writer::append(Statement statement) {
  if (!comment_.empty()) open_.back()->push_back({.kind = Kind::Comment, .text = std::exchange(comment_, {})});
  open_.back()->push_back(std::move(statement));
}

Code Writer::let(const std::string& name, const Code& value) {
  const Code::Kind kind = value.kind();
  return kind == Code::Kind::Name || kind == Code::Kind::Integer || kind == Code::Kind::Literal ? value
                                                                                                : constant(name, value);
}

Code Writer::let_once(const std::string& name, const std::vector<uint32_t>& key, const Code& value) {
  Code& known = remembered_[key];
  if (!known) known = let(name, value);
  return known;
}

Code Writer::constant(const std::string& name, const Code& value) {
  return declare(name, value.dtype(), "const " + type_name(value.dtype()), 0, value);
}

Code Writer::var(const std::string& name, const Code& value) {
  return declare(name, value.dtype(), type_name(value.dtype()), 0, value);
}

Code Writer::declare(const std::string& name, DType dtype, std::string type, int64_t count, const Code& value) {
  Code target = variable(names_.fresh(name), dtype);
  append({.kind = Kind::Declare, .text = std::move(type), .target = target, .value = value, .count = count});
  return target;
}

void Writer::assign(const Code& target, const Code& value) {
  append({.kind = Kind::Assign, .target = target, .value = value});
}

void Writer::call(const Code& call) { append({.kind = Kind::Call, .value = call}); }

Code Writer::buffer(const std::string& name, int64_t bytes, int& id, int64_t alignment) {
  id = static_cast<int>(kernel_.buffers.size());
  kernel_.buffers.push_back({bytes, alignment});
  Code address = variable(names_.fresh(name), DType::U32);
  append({.kind = Kind::Buffer, .target = address, .touch = {.id = id}});
  return address;
}

Statements Writer::nested(const Body& body) {
  Statements statements;
  std::string outer_comment = std::exchange(comment_, {});
  auto outer_names = remembered_;
  open_.push_back(&statements);
  names_.open();
  if (body) body();
  names_.close();
  open_.pop_back();
  remembered_ = std::move(outer_names);
  comment_ = std::move(outer_comment);
  return statements;
}

void Writer::branch(const Code& condition, const Body& then, const Body& otherwise) {
  if (!condition.constant()) {
    append({.kind = Kind::If, .value = condition, .body = nested(then), .otherwise = nested(otherwise)});
  } else if (const Body& taken = condition.constant() == 1 ? then : otherwise) {
    taken();
  }
}

void Writer::repeat(const std::string& name, int64_t first, int64_t end, const std::function<void(const Code&)>& body,
                    bool unroll) {
  if (end - first == 1) body(integer(first));
  if (end - first <= 1) return;
  Statement loop{.kind = Kind::For, .first = integer(first), .step = integer(1)};
  loop.count = unroll && end - first <= max_unrolled_trips ? Statement::Fully : Statement::Never;
  loop.body = nested([&] {
    loop.target = variable(names_.fresh(name), DType::I32);
    body(loop.target);
  });
  loop.value = binary("<", loop.target, integer(end));
  append(std::move(loop));
}

}  // namespace tile::lower
