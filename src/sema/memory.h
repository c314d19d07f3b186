// Loads, stores and atomics.
#pragma once

#include <optional>

#include "sema/emitter.h"

namespace tile::sema {

Place place_behind(const Pointer& pointer);

Block load(Emitter& e, const Place& place, const Value& mask = Constant::of_bool(true),
           const std::optional<Value>& other = {});

void store(Emitter& e, const Place& place, const Value& value, const Value& mask = Constant::of_bool(true));

struct AtomicUpdate {
  ir::AtomicKind kind = ir::AtomicKind::Add;
  ir::MemoryOrder order = ir::MemoryOrder::Relaxed;
  Value value;
  std::optional<Value> expected;
  Value mask;
};

/// Gives the old value.
Block atomic(Emitter& e, const Place& place, const AtomicUpdate& update);

}  // namespace tile::sema
