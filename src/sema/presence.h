// The operations that choose between values or change presence. Each takes any element type, and pointers.
#pragma once

#include "sema/emitter.h"

namespace tile::sema {

Value where(Emitter& e, const Value& condition, const Value& a, const Value& b);
Value only(Emitter& e, const Value& value, const Value& condition);
Value fill(Emitter& e, const Value& value, const Value& filler);  ///< `??`
Value present(Emitter& e, const Value& value);

/// A pointer's offsets, or any other value as it is.
Value lanes_of(const Value& value);

/// The inverse of `lanes_of`: makes `lanes` pointers again if `original` was one.
Value like(const Value& original, const Value& lanes);

/// Fails unless both are pointers into one parameter, or neither is a pointer.
void check_same_base(Emitter& e, const Value& a, const Value& b);

}  // namespace tile::sema
