// Accesses to shared memory, by 32-bit byte address. Each is aligned to its size. A lone 4-bit value takes a byte.
#pragma once

#include "tile/device/registers.h"

namespace tile::device {

/// The address of the block's dynamic shared memory, a multiple of 1024.
using ptx::shared_memory;

template <class T>
TILE_DEVICE T read_shared(u32 address, Line line = TILE_CALLER) {
  return from_words<T>(ptx::load_shared<sizeof(T)>(address, line).words);
}

template <class T>
TILE_DEVICE void write_shared(u32 address, T value, Line line = TILE_CALLER) {
  ptx::store_shared<sizeof(T)>(address, to_chunk(value), line);
}

/// Writes 16 bytes of zeros.
TILE_DEVICE void clear_shared(u32 address, Line line = TILE_CALLER) { ptx::store_shared<16>(address, {{}}, line); }

template <int V, class Registers>
TILE_DEVICE void load_shared(Registers& registers, int at, u32 address, Line line = TILE_CALLER) {
  set_chunk<V>(registers, at, ptx::load_shared<bytes_of<ElementOf<Registers>, V>>(address, line));
}

template <int V, class Registers>
TILE_DEVICE void store_shared(u32 address, const Registers& registers, int at, Line line = TILE_CALLER) {
  ptx::store_shared<bytes_of<ElementOf<Registers>, V>>(address, get_chunk<V>(registers, at), line);
}

/// The warp loads Count (1, 2 or 4) matrices of 8 rows of 16 bytes, into Count words from element `at`. Lane 8m + r
/// gives the address of row r of matrix m. Lane 4r + c gets word c of row r of each matrix, or of its transpose as a
/// matrix of 16-bit values.
template <int Count, bool Transposed, class Registers>
TILE_DEVICE void load_matrices(Registers& registers, int at, u32 address, Line line = TILE_CALLER) {
  constexpr int elements = Count * 32 / bit_width<ElementOf<Registers>>;
  set_chunk<elements>(registers, at, ptx::load_matrices<Count, Transposed>(address, line));
}

/// Keeps a line number from being taken for a count of bytes.
struct WholeCopy {};

/// Starts a copy of 4, 8 or 16 bytes from global memory; sm_80 and later. Both ends are aligned to its size.
template <int Bytes, class T>
TILE_DEVICE void copy_async(u32 address, const T* from, WholeCopy = {}, Line line = TILE_CALLER) {
  ptx::copy_async<Bytes>(address, from, line);
}

/// Reads only the first `valid_bytes`, and writes zeros for the rest. With none valid, `from` may be anything.
template <int Bytes, class T>
TILE_DEVICE void copy_async(u32 address, const T* from, int valid_bytes, Line line = TILE_CALLER) {
  ptx::copy_async<Bytes>(address, from, valid_bytes, line);
}

/// Closes the group of copies that this thread has started since the last one.
using ptx::commit_copies;

/// wait_copies<Pending>() waits for all but the newest Pending of this thread's groups. Others need a barrier too.
using ptx::wait_copies;

}  // namespace tile::device
