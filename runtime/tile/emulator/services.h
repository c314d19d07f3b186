// What emulated kernels ask of the emulator. It is a table of functions, so a kernel that is loaded at run time links
// against nothing. Kernels include this file, so it includes no system header.
#pragma once

#include "tile/device/types.h"

namespace tile::emulator {

using device::Line;
using device::u32;
using device::u64;
using device::u8;

/// Not zero, so that an address that leaves out the base is caught.
inline constexpr u32 shared_base = 1U << 20;

enum class MmaType : u8 { F16, BF16, TF32, I8, U8, F8E4M3, F8E5M2, I4, U4 };

/// One tensor-core instruction: [m, k] times [k, 8].
struct MmaForm {
  int m;
  int k;
  MmaType operands;
  bool sums_in_f16;
};

/// One thread's part in a `wgmma`: [64, 32 bytes] times [32 bytes, n].
struct GroupProduct {
  int n;
  MmaType operands;
  bool transpose_a;
  bool transpose_b;
  bool accumulate;
  void* sums;           ///< n / 2 words.
  const void* a_words;  ///< 4 words, or null if `a` describes the operand.
  u64 a;
  u64 b;
};

/// Each acts for the thread that is running, and does not return if that thread has made an error.
struct Services {
  int (*thread_id)();
  int (*block_id)();

  void (*barrier)(Line);
  void (*warp_barrier)(Line);
  u32 (*shuffle)(u32 word, int lane, Line);
  void (*load_matrices)(u32* to, u32 address, int count, bool transposed, Line);
  void (*mma)(const MmaForm& form, u32* c, const u32* a, const u32* b, Line);

  /// Only the bytes from `used_from` up to `used_to` are checked for races.
  void (*load_global)(void* to, const void* p, int bytes, int used_from, int used_to, Line);
  void (*store_global)(void* p, const void* from, int bytes, Line);
  /// Checks an atomic access, which the caller then makes.
  void (*check_atomic)(const void* p, int bytes, Line);

  void (*load_shared)(void* to, u32 address, int bytes, Line);
  void (*store_shared)(u32 address, const void* from, int bytes, Line);
  void (*shared_add)(u32 address, int value, Line);
  void (*copy_async)(u32 address, const void* from, int bytes, int valid_bytes, Line);
  void (*commit_copies)();
  void (*wait_copies)(int pending);

  void (*print)(const char* format, ...);
  void (*fail)(const char* message);

  int (*block_count)();
  void (*named_barrier)(int id, int threads, bool waits, Line);
  void (*set_registers)(int count, Line);
  void (*store_matrices)(u32 address, const u32* from, int count, bool transposed, Line);

  void (*init_barrier)(u32 barrier, int count, Line);
  void (*expect_bytes)(u32 barrier, int bytes, Line);
  void (*arrive)(u32 barrier, Line);
  void (*arrive_after_copies)(u32 barrier, Line);
  void (*wait_phase)(u32 barrier, int parity, Line);
  bool (*is_phase_over)(u32 barrier, int parity, Line);
  void (*fence_async_proxy)();

  void (*load_box)(u32 address, const device::TensorMap& map, u32 barrier, const int* start, int rank, Line);
  void (*store_box)(const device::TensorMap& map, u32 address, const int* start, int rank, Line);
  void (*commit_stores)();
  void (*wait_stores)(int pending);

  void (*group_mma)(const GroupProduct& product, Line);
  void (*fence_products)(Line);
  void (*commit_products)(Line);
  void (*wait_products)(int pending, Line);
};

/// Runs one thread of a kernel. `arguments` points at each parameter's value, as in a CUDA launch.
using Entry = void (*)(const Services& services, void** arguments);

}  // namespace tile::emulator
