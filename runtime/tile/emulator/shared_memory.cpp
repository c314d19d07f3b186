#include "tile/emulator/shared_memory.h"

#include <algorithm>
#include <cstring>

#include "tile/emulator/fault.h"

namespace tile::emulator {
namespace {

constexpr u8 poison = 0xff;

[[noreturn]] void refuse(u32 address, int bytes, Use use, const std::string& why) {
  fault(verb_of(use), " ", bytes, " bytes at byte ", static_cast<int>(address - shared_base), " of shared memory", why);
}

}  // namespace

SharedMemory::SharedMemory(int bytes, int threads, RaceDetector& races, TrafficMeter& meter)
    : data_(bytes), histories_(bytes), copies_(threads), races_(races), meter_(meter) {}

void SharedMemory::start_block() {
  std::fill(data_.begin(), data_.end(), poison);
  std::fill(histories_.begin(), histories_.end(), ByteHistory{});
  for (Copies& copies : copies_) copies.in_flight.clear();
}

u32 SharedMemory::checked_offset(u32 address, int bytes, Use use) const {
  const u32 offset = address - shared_base;
  if (size_t{offset} + bytes > data_.size()) {
    refuse(address, bytes, use, concat(" (", data_.size(), " bytes), which is out of range"));
  }
  if ((offset & (bytes - 1)) != 0) refuse(address, bytes, use, ", which is misaligned");
  return offset;
}

void SharedMemory::read(void* to, u32 address, int bytes, Access access) {
  const u32 offset = checked_offset(address, bytes, Use::Read);
  if (const Mark* rival = races_.read(&histories_[offset], bytes, access)) {
    refuse(address, bytes, Use::Read, races_.explain(*rival));
  }
  std::memcpy(to, &data_[offset], bytes);
}

void SharedMemory::load(void* to, u32 address, int bytes, Access access) {
  read(to, address, bytes, access);
  meter_.record(Space::Shared, access, address, bytes);
}

void SharedMemory::load_row(void* to, u32 address, Access access) {
  read(to, address, 16, {lanes_of(access.who / warp_size), Use::Read, access.line});
  meter_.record(Space::Shared, access, address, 16);
}

u32 SharedMemory::write(u32 address, const void* from, int bytes, Access access) {
  const u32 offset = checked_offset(address, bytes, access.use);
  if (const Mark* rival =
          races_.write(&histories_[offset], bytes, access, &data_[offset], static_cast<const u8*>(from))) {
    refuse(address, bytes, access.use, races_.explain(*rival));
  }
  std::memcpy(&data_[offset], from, bytes);
  return offset;
}

void SharedMemory::store_row(u32 address, const void* from, Access access) {
  write(address, from, 16, {lanes_of(access.who / warp_size), Use::Write, access.line});
  meter_.record(Space::Shared, access, address, 16);
}

void SharedMemory::store(u32 address, const void* from, int bytes, Access access) {
  const u32 offset = write(address, from, bytes, access);
  meter_.record(Space::Shared, access, address, bytes);
  if (access.use == Use::Copy) {
    Copies& copies = copies_[access.who];
    copies.in_flight.push_back({offset, bytes, copies.committed});
  }
}

void SharedMemory::add(u32 address, int value, Access access) {
  u32 sum = 0;
  const u32 offset = checked_offset(address, sizeof sum, Use::Atomic);
  if (const Mark* rival = races_.update_atomically(&histories_[offset], sizeof sum, access)) {
    refuse(address, sizeof sum, Use::Atomic, races_.explain(*rival));
  }
  std::memcpy(&sum, &data_[offset], sizeof sum);
  sum += static_cast<u32>(value);
  std::memcpy(&data_[offset], &sum, sizeof sum);
  meter_.record(Space::Shared, access, address, sizeof sum);
}

void SharedMemory::commit_copies(int thread) { ++copies_[thread].committed; }

void SharedMemory::wait_copies(int thread, int pending, u32 time) {
  Copies& copies = copies_[thread];
  while (!copies.in_flight.empty() && copies.in_flight.front().group < copies.committed - pending) {
    const Copy& copy = copies.in_flight.front();
    RaceDetector::land_copy(&histories_[copy.offset], copy.bytes, thread, time);
    copies.in_flight.pop_front();
  }
}

void SharedMemory::hand_over_copies(int thread, int agent, u32 time) {
  std::deque<Copy>& copies = copies_[thread].in_flight;
  for (const Copy& copy : copies) RaceDetector::land_copy(&histories_[copy.offset], copy.bytes, agent, time);
  copies.clear();
}

void SharedMemory::move_async(Use use, u8* data, u32 address, int bytes, int swizzle_bytes, const AsyncAccess& access) {
  const u32 swizzled_bits = std::max(swizzle_bytes, 16) - 16;
  // The swizzle only permutes the parts of a row, so whole rows can be checked as they lie.
  const bool is_whole = (bytes & swizzled_bits) == 0;
  const auto check = [&](u32 first, int count) {
    if (const Mark* rival = races_.access_async(&histories_[first - shared_base], count, use, access)) {
      refuse(first, count, use, races_.explain(*rival, access));
    }
  };
  for (int at = 0; at < bytes; at += 16) {
    const u32 place = (address + at) ^ ((address + at) >> 3 & swizzled_bits);
    const u32 offset = checked_offset(place, 16, use);
    std::memcpy(use == Use::Read ? data + at : &data_[offset], use == Use::Read ? &data_[offset] : data + at, 16);
    if (!is_whole || at + 16 == bytes) check(is_whole ? address : place, is_whole ? bytes : 16);
  }
}

u64 SharedMemory::peek(u32 address, int who) const {
  u64 bits = 0;
  const u32 offset = checked_offset(address, sizeof bits, Use::Read);
  if (const Mark* rival = races_.find_rival(histories_[offset].writer, who)) {
    refuse(address, sizeof bits, Use::Read, races_.explain(*rival));
  }
  std::memcpy(&bits, &data_[offset], sizeof bits);
  return bits;
}

void SharedMemory::peek(u32 address, const AsyncAccess& access) const {
  if (const Mark* rival = races_.find_rival(histories_[address - shared_base].writer, access)) {
    refuse(address, sizeof(u64), Use::Read, races_.explain(*rival, access));
  }
}

}  // namespace tile::emulator
