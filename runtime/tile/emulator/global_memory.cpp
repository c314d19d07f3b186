#include "tile/emulator/global_memory.h"

#include <algorithm>
#include <cstdlib>
#include <cstring>

#include "tile/emulator/fault.h"

namespace tile::emulator {
namespace {

constexpr int longest_spin = 1 << 20;

u64 address_of(const void* p) { return reinterpret_cast<uintptr_t>(p); }
int64_t offset_in(const Region& region, const void* p) {
  return static_cast<int64_t>(address_of(p) - address_of(region.begin));
}

bool holds(const Region& region, const void* p, int bytes) {
  const int64_t offset = offset_in(region, p);
  return offset >= 0 && offset <= region.bytes - bytes;
}

/// Leaves the axes with positive strides, the largest first, after merging into the element those that leave no gap.
/// Axes that interleave are dropped, since dividing an offset by their strides would not find its indices.
void simplify_axes(Region& region) {
  std::vector<Region::Axis> given = std::move(region.axes);
  region.axes.clear();
  for (Region::Axis& axis : given) axis.stride_bytes = std::abs(axis.stride_bytes);
  std::sort(given.begin(), given.end(), [](const auto& a, const auto& b) { return a.stride_bytes < b.stride_bytes; });
  int64_t span = region.element_bytes;
  for (const Region::Axis& axis : given) {
    if (axis.extent <= 1 || axis.stride_bytes == 0) continue;
    if (axis.stride_bytes < span) return region.axes.clear();
    const bool adjoins = region.axes.empty() && axis.stride_bytes == span;
    span += (axis.extent - 1) * axis.stride_bytes;
    if (adjoins) {
      region.element_bytes = span;
    } else {
      region.axes.insert(region.axes.begin(), axis);
    }
  }
}

bool touches_gap(const Region& region, const void* p, int bytes) {
  if (region.axes.empty()) return false;
  int64_t offset = offset_in(region, p);
  for (const Region::Axis& axis : region.axes) {
    offset -= std::min(offset / axis.stride_bytes, axis.extent - 1) * axis.stride_bytes;
  }
  return offset + bytes > region.element_bytes;
}

/// How far `p` is from the region: 0 inside it.
u64 distance(const Region& region, const void* p) {
  const int64_t offset = offset_in(region, p);
  if (offset < 0) return 0 - static_cast<u64>(offset);
  return offset < region.bytes ? 0 : offset - region.bytes + 1;
}

}  // namespace

GlobalMemory::GlobalMemory(std::vector<Region> regions, RaceDetector& races, TrafficMeter& meter)
    : regions_(std::move(regions)), races_(races), meter_(meter) {
  std::stable_partition(regions_.begin(), regions_.end(), [](const Region& region) { return region.writable; });
  for (Region& region : regions_) simplify_axes(region);
}

void GlobalMemory::start_block() {
  pass_barrier();
  spin_ = {};
}

void GlobalMemory::pass_barrier() {
  if (!histories_.empty()) histories_.clear();
}

void GlobalMemory::load(void* to, const void* p, int bytes, int used_from, int used_to, Access access) {
  check_alignment(p, bytes, Use::Read);
  read(to, p, bytes, used_from, used_to, access);
  meter_.record(Space::Global, access, address_of(p), bytes);
}

void GlobalMemory::load_prefix(void* to, const void* p, int bytes, int valid_bytes, Access access) {
  if (valid_bytes < 0 || valid_bytes > bytes)
    fault("says that ", valid_bytes, " of a copy's ", bytes, " bytes are valid");
  if (valid_bytes == 0) return;
  check_alignment(p, bytes, Use::Read);
  read(to, p, valid_bytes, 0, valid_bytes, access);
  meter_.record(Space::Global, access, address_of(p), bytes);
}

void GlobalMemory::read(void* to, const void* p, int bytes, int used_from, int used_to, Access access) {
  if (find_region(p, bytes, Use::Read).writable) {
    if (const Mark* rival = races_.read(history_of(p) + used_from, used_to - used_from, access)) {
      refuse(p, bytes, Use::Read, races_.explain(*rival));
    }
  }
  std::memcpy(to, p, bytes);
  spin_.turns = 0;
}

void GlobalMemory::store(void* p, const void* from, int bytes, Access access) {
  check_alignment(p, bytes, Use::Write);
  find_region(p, bytes, Use::Write);
  if (const Mark* rival =
          races_.write(history_of(p), bytes, access, static_cast<const u8*>(p), static_cast<const u8*>(from))) {
    refuse(p, bytes, Use::Write, races_.explain(*rival));
  }
  std::memcpy(p, from, bytes);
  meter_.record(Space::Global, access, address_of(p), bytes);
}

void GlobalMemory::load_row(void* to, const u8* p, int bytes, const AsyncAccess& access) {
  check_row(p, bytes, Use::Read, access);
  std::memcpy(to, p, bytes);
}

void GlobalMemory::store_row(u8* p, const void* from, int bytes, const AsyncAccess& access) {
  check_row(p, bytes, Use::Write, access);
  std::memcpy(p, from, bytes);
}

void GlobalMemory::check_row(const u8* p, int bytes, Use use, const AsyncAccess& access) {
  if (!find_region(p, bytes, use).writable) return;
  for (int at = 0, count = 0; at < bytes; at += count) {
    count = std::min(bytes - at, history_bytes - static_cast<int>(address_of(p + at) % history_bytes));
    if (const Mark* rival = races_.access_async(history_of(p + at), count, use, access)) {
      refuse(p, bytes, use, races_.explain(*rival, access));
    }
  }
}

void GlobalMemory::check_atomic(const void* p, int bytes, Access access) {
  check_alignment(p, bytes, Use::Atomic);
  find_region(p, bytes, Use::Atomic);
  if (const Mark* rival = races_.update_atomically(history_of(p), bytes, access)) {
    refuse(p, bytes, Use::Atomic, races_.explain(*rival));
  }
  check_progress(p, bytes, access);
  meter_.record(Space::Global, access, address_of(p), bytes);
}

void GlobalMemory::check_progress(const void* p, int bytes, Access access) {
  u64 value = 0;
  std::memcpy(&value, p, bytes);
  if (spin_.address != p || spin_.value != value || spin_.thread != access.who) spin_ = {p, value, access.who};
  if (++spin_.turns > longest_spin) {
    refuse(p, bytes, Use::Atomic, " again and again, waiting for a block that has not started: a deadlock");
  }
}

void GlobalMemory::check_alignment(const void* p, int bytes, Use use) const {
  if ((address_of(p) & (bytes - 1)) != 0) refuse(p, bytes, use, ", which is misaligned");
}

const Region& GlobalMemory::find_region(const void* p, int bytes, Use use) const {
  const char* why = ", which is out of range";
  for (const Region& region : regions_) {
    if (!holds(region, p, bytes)) continue;
    if (use == Use::Read || (region.writable && !touches_gap(region, p, bytes))) return region;
    why = region.writable ? ", which is in the padding between its elements" : ", which is read-only";
  }
  refuse(p, bytes, use, why);
}

ByteHistory* GlobalMemory::history_of(const void* p) {
  return &histories_[address_of(p) / history_bytes][address_of(p) % history_bytes];
}

void GlobalMemory::refuse(const void* p, int bytes, Use use, const std::string& why) const {
  const auto nearest = std::min_element(regions_.begin(), regions_.end(), [p](const Region& a, const Region& b) {
    return distance(a, p) < distance(b, p);
  });
  const std::string place = nearest == regions_.end() ? concat("address ", address_of(p))
                                                      : concat("byte ", offset_in(*nearest, p), " of `", nearest->name,
                                                               "` (", nearest->bytes, " bytes)");
  fault(verb_of(use), " ", bytes, " bytes at ", place, why);
}

}  // namespace tile::emulator
