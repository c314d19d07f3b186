// Runs a lambda as a kernel on the emulator, and lists the element types.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "tile/core/dtype.h"
#include "tile/device/device.h"
#include "tile/emulator/emulator.h"

namespace tile::testing {

struct Grid {
  std::vector<emulator::Region> regions;
  int threads = 32;
  int shared_bytes = 0;
  int blocks = 1;
};

/// Each thread calls `body` with its number and the address of shared memory.
using Body = std::function<void(int thread, dev::u32 shared)>;

inline void call_body(const Body* body) { (*body)(dev::thread_id(), dev::shared_memory()); }

inline emulator::Outcome emulate(const Grid& grid, const Body& body) {
  const Body* pointer = &body;
  void* arguments[] = {&pointer};
  return emulator::run({.entry = emulator::enter<call_body>,
                        .blocks = grid.blocks,
                        .threads = grid.threads,
                        .shared_bytes = grid.shared_bytes,
                        .arguments = arguments,
                        .regions = grid.regions,
                        .count = true});
}

template <class T, size_t N>
emulator::Region readable(const std::string& name, const T (&data)[N]) {
  return {.name = name, .begin = data, .bytes = sizeof data};
}

template <class T, size_t N>
emulator::Region writable(const std::string& name, T (&data)[N]) {
  return {.name = name, .begin = data, .bytes = sizeof data, .writable = true};
}

/// Calls `visit(T{}, dtype)` for each element type.
template <class Visit>
void for_each_type(const Visit& visit) {
  visit(bool{}, DType::Bool);
  visit(dev::i4{}, DType::I4);
  visit(dev::i8{}, DType::I8);
  visit(dev::i16{}, DType::I16);
  visit(dev::i32{}, DType::I32);
  visit(dev::i64{}, DType::I64);
  visit(dev::u4{}, DType::U4);
  visit(dev::u8{}, DType::U8);
  visit(dev::u16{}, DType::U16);
  visit(dev::u32{}, DType::U32);
  visit(dev::u64{}, DType::U64);
  visit(dev::f8e4m3{}, DType::F8E4M3);
  visit(dev::f8e5m2{}, DType::F8E5M2);
  visit(dev::f16{}, DType::F16);
  visit(dev::bf16{}, DType::BF16);
  visit(float{}, DType::F32);
  visit(double{}, DType::F64);
}

/// Bit patterns that are awkward as some type: zeros, limits, ties and their neighbours, NaN, then random ones.
std::vector<dev::u64> awkward_bits();

}  // namespace tile::testing
