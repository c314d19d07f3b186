// Atomic operations at the scope of the GPU. Each gives the old value.
#pragma once

#include "tile/device/arithmetic.h"

namespace tile::device {

enum class Order { Relaxed, Acquire, Release, AcqRel };

/// Orders this thread's earlier accesses before its later ones, for every thread of the GPU.
using ptx::fence;

namespace detail {

template <AtomicOp Op, class T>
TILE_DEVICE T combine(T old, T value) {
  if constexpr (Op == AtomicOp::Add) {
    return add(old, value);
  } else if constexpr (Op == AtomicOp::Max || Op == AtomicOp::Min) {
    return extreme<Op == AtomicOp::Max>(old, value);
  } else {
    const Bits<T> a = to_bits(old);
    const Bits<T> b = to_bits(value);
    return from_bits<T>(Op == AtomicOp::And ? a & b : Op == AtomicOp::Or ? a | b : Op == AtomicOp::Xor ? a ^ b : b);
  }
}

/// A relaxed operation after a fence releases, and one before a fence acquires.
template <Order O, class Operation>
TILE_DEVICE auto ordered(Operation relaxed) {
  if constexpr (O == Order::Release || O == Order::AcqRel) fence();
  const auto old = relaxed();
  if constexpr (O == Order::Acquire || O == Order::AcqRel) fence();
  return old;
}

template <AtomicOp Op, Order O, class T>
TILE_DEVICE T atomic(T* p, T value, Line line) {
  return ordered<O>([=] {
    if constexpr (ptx::has_atomic<Op, T>) {
      return static_cast<void>(line), ptx::atomic<Op>(p, value);
    } else {
      return ptx::atomic_update(
          p, [=](T old) { return combine<Op>(old, value); }, line);
    }
  });
}

}  // namespace detail

#define TILE_ATOMIC(name, op)                                        \
  template <Order O = Order::Relaxed, class T>                       \
  TILE_DEVICE T name(T* p, Like<T> value, Line line = TILE_CALLER) { \
    return detail::atomic<AtomicOp::op, O>(p, value, line);          \
  }

TILE_ATOMIC(atomic_add, Add)  // A GPU's float instruction flushes subnormals to zero.
TILE_ATOMIC(atomic_max, Max)  // Propagates NaN, as does atomic_min.
TILE_ATOMIC(atomic_min, Min)
TILE_ATOMIC(atomic_and, And)
TILE_ATOMIC(atomic_or, Or)
TILE_ATOMIC(atomic_xor, Xor)
TILE_ATOMIC(atomic_xchg, Exchange)
#undef TILE_ATOMIC

/// Stores `value` if the old value has the bits of `expected`.
template <Order O = Order::Relaxed, class T>
TILE_DEVICE T atomic_cas(T* p, Like<T> expected, Like<T> value, Line line = TILE_CALLER) {
  return detail::ordered<O>([=] {
    if constexpr (sizeof(T) >= 4) {
      return from_bits<T>(ptx::compare_and_swap(p, to_bits(expected), to_bits(value), line));
    } else {
      return ptx::atomic_update(
          p, [=](T old) { return to_bits(old) == to_bits(expected) ? value : old; }, line);
    }
  });
}

/// Adds to a counter in shared memory.
TILE_DEVICE void shared_add(u32 address, i32 value, Line line = TILE_CALLER) { ptx::shared_add(address, value, line); }

}  // namespace tile::device
