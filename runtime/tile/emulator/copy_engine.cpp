#include "tile/emulator/copy_engine.h"

#include <algorithm>
#include <cstring>

#include "tile/emulator/fault.h"

namespace tile::emulator {

device::TensorMap make_tensor_map(const BoxedTensor& tensor) {
  static_assert(sizeof tensor <= sizeof(device::TensorMap));
  device::TensorMap map = {};
  std::memcpy(&map, &tensor, sizeof tensor);
  return map;
}

/// Also fills `box_` with zeros.
BoxedTensor CopyEngine::open_box(const device::TensorMap& map, u32 address, const int* start, int rank) {
  BoxedTensor tensor;
  std::memcpy(static_cast<void*>(&tensor), &map, sizeof tensor);
  if (const std::string flaw = tensor.find_flaw(); !flaw.empty()) fault("uses a bad tensor map: ", flaw);
  if (rank != tensor.rank) fault("gives ", rank, " coordinates for a tensor map of ", tensor.rank, " axes");
  const int alignment = std::max(128, 8 * tensor.swizzle_bytes);
  if (address % alignment != 0) {
    fault("has a box at byte ", static_cast<int>(address - shared_base),
          " of shared memory, which is misaligned: it must be a multiple of ", alignment);
  }
  if (int64_t{start[0]} * tensor.element_bytes % 16 != 0) {
    fault("starts a box at element ", start[0], " of a row, which is misaligned: it must be a multiple of 16 bytes");
  }
  int64_t bytes = tensor.element_bytes;
  for (int axis = 0; axis < rank; ++axis) bytes *= tensor.box[axis];
  if (bytes > shared_.size()) fault("has a box of ", bytes, " bytes, which is out of range of shared memory");
  box_.assign(bytes, 0);
  return tensor;
}

/// Calls `move(in_box, in_tensor, bytes)` for the part of each row of `box_` that is inside the tensor.
template <class Move>
void CopyEngine::for_each_row(const BoxedTensor& tensor, const int* start, Traffic& traffic, const Move& move) {
  const int size = tensor.element_bytes;
  const int64_t first = std::max(start[0], 0);
  const int64_t bytes = (std::min(int64_t{start[0]} + tensor.box[0], tensor.extents[0]) - first) * size;
  const int64_t row_bytes = int64_t{tensor.box[0]} * size;
  ++traffic.requests;
  for (int64_t row = 0; bytes > 0 && row * row_bytes < static_cast<int64_t>(box_.size()); ++row) {
    int64_t offset = first * size;
    int64_t rest = row;
    int axis = 1;
    for (; axis < tensor.rank; rest /= tensor.box[axis++]) {
      const int64_t index = start[axis] + rest % tensor.box[axis];
      if (index < 0 || index >= tensor.extents[axis]) break;
      offset += index * tensor.stride_bytes[axis];
    }
    if (axis < tensor.rank) continue;
    u8* in_tensor = static_cast<u8*>(tensor.base) + offset;
    move(&box_[row * row_bytes + (first - start[0]) * size], in_tensor, static_cast<int>(bytes));
    traffic.bytes += bytes;
    traffic.transactions += (static_cast<int64_t>(reinterpret_cast<uintptr_t>(in_tensor) % 32) + bytes + 31) / 32;
  }
}

void CopyEngine::load(u32 address, const device::TensorMap& map, u32 barrier, const int* start, int rank,
                      Access access) {
  const BoxedTensor tensor = open_box(map, address, start, rank);
  const int bytes = static_cast<int>(box_.size());
  const AsyncAccess box = barriers_.start_box(barrier, bytes, access);
  for_each_row(tensor, start, counters_.global_loads,
               [&](u8* in_box, const u8* in_tensor, int count) { global_.load_row(in_box, in_tensor, count, box); });
  shared_.move_async(Use::Write, box_.data(), address, bytes, tensor.swizzle_bytes, box);
  ++counters_.box_loads;
}

void CopyEngine::store(const device::TensorMap& map, u32 address, const int* start, int rank, Access access) {
  const BoxedTensor tensor = open_box(map, address, start, rank);
  if (*std::min_element(start, start + rank) < 0) fault("stores a box at a negative coordinate");
  if (!tensor.is_empty() && tensor.extents[0] * tensor.element_bytes % 16 != 0) {
    fault("stores a box to rows of ", tensor.extents[0] * tensor.element_bytes, " bytes, which is no multiple of 16");
  }
  Stores& stores = stores_[access.who];
  if (stores.agent == 0) stores.agent = ordering_.add_agent(Agent::BoxStores);
  stores.latest = stores.open;
  stores.line = access.line;
  AsyncAccess box = {stores.agent, stores.open, access.who, 1, access.line};
  shared_.move_async(Use::Read, box_.data(), address, static_cast<int>(box_.size()), tensor.swizzle_bytes, box);
  box.time = end_of_time;  // No wait covers the writes.
  for_each_row(tensor, start, counters_.global_stores,
               [&](const u8* in_box, u8* in_tensor, int count) { global_.store_row(in_tensor, in_box, count, box); });
  ++counters_.box_stores;
}

void CopyEngine::commit_stores(int thread) { ++stores_[thread].open; }

void CopyEngine::wait_stores(int thread, int pending) {
  const auto found = stores_.find(thread);
  if (found == stores_.end()) return;
  Stores& stores = found->second;
  if (stores.agent == 0 || stores.open <= stores.awaited + pending + 1) return;
  stores.awaited = stores.open - pending - 1;
  ordering_.finish(stores.agent, stores.awaited + 1, thread);
}

void CopyEngine::end_thread(int thread) const {
  const auto found = stores_.find(thread);
  if (found == stores_.end() || found->second.latest <= found->second.awaited) return;
  fault("has ended without `commit_stores` and `wait_stores` for the `store_box` on line ", found->second.line);
}

}  // namespace tile::emulator
