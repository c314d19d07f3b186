#include "tile/emulator/races.h"

#include <cstring>

#include "tile/emulator/fault.h"

namespace tile::emulator {
namespace {

bool is(Mark mark, Use use) { return static_cast<Use>(mark.use) == use; }
bool is_equal(Mark a, Mark b) { return std::memcmp(&a, &b, sizeof a) == 0; }

Mark stamp(u32 time, int who, Use use, Line line) {
  return {time, static_cast<u64>(who), static_cast<u64>(use), static_cast<u64>(line)};
}

std::string name_of_users(int who) {
  return who < max_threads ? concat("thread ", who) : concat("warp ", warp_of(who));
}

}  // namespace

const char* verb_of(Use use) {
  static constexpr const char* verbs[] = {"reads", "writes", "atomically updates", "starts a copy to"};
  return verbs[static_cast<int>(use)];
}

std::string RaceDetector::explain(const Mark& earlier) const {
  const int line = earlier.line;
  if (earlier.who > crowd) {
    static constexpr const char* names[] = {"copy", "`load_box`", "`store_box`", "product"};
    return concat(", where the ", names[static_cast<int>(ordering_.kind_of(earlier.who))], " that started on line ",
                  line, " has not been waited for: a race");
  }
  const std::string users = name_of_users(earlier.who);
  if (is(earlier, Use::Copy)) {
    return concat(", where the copy that ", users, " started on line ", line, " has not been waited for: a race");
  }
  const char* verb = is(earlier, Use::Read) ? " read" : is(earlier, Use::Write) ? " wrote" : " atomically updated";
  return concat(", which ", users, verb, " on line ", line, " with no barrier between: a race");
}

std::string RaceDetector::explain(const Mark& earlier, const AsyncAccess& access) const {
  for (int who = access.starter; who < access.starter + access.starters; ++who) {
    if (!is_ordered(earlier, who)) return explain(earlier);
  }
  return concat(", which was written on line ", static_cast<int>(earlier.line), " with no `fence_async_proxy` between");
}

void RaceDetector::start_block() {
  crowds_.clear();
  first_crowd_ = 1;
  last_join_ = {};
}

void RaceDetector::pass_barrier() {
  if (ordering_.has_agents()) return;  // A barrier does not wait for those.
  first_crowd_ += crowds_.size();
  crowds_.clear();
}

inline Mark RaceDetector::mark(Access access) const {
  return stamp(ordering_.time_of(access.who), access.who, access.use, access.line);
}

/// Not for a crowd.
inline bool RaceDetector::is_ordered(Mark earlier, int who) const {
  return !is(earlier, Use::Copy) && ordering_.precedes(earlier.who, earlier.time, who);
}

inline const RaceDetector::Crowd* RaceDetector::crowd_of(Mark mark) const {
  return mark.time < first_crowd_ ? nullptr : &crowds_[mark.time - first_crowd_];
}

const Mark* RaceDetector::find_rival(const Mark& earlier, int who) const {
  const Mark* rest = &earlier;
  while (rest->who == crowd) {
    const Crowd* members = crowd_of(*rest);
    if (members == nullptr) return nullptr;
    if (!is_ordered(members->latest, who)) return &members->latest;
    rest = &members->rest;
  }
  return is_ordered(*rest, who) ? nullptr : rest;
}

const Mark* RaceDetector::find_rival(const Mark& earlier, const AsyncAccess& access) const {
  if (earlier.time == 0) return nullptr;
  if (earlier.who == crowd) {
    const Crowd* members = crowd_of(earlier);
    if (members == nullptr) return nullptr;
    const Mark* rival = find_rival(members->latest, access);
    return rival != nullptr ? rival : find_rival(members->rest, access);
  }
  const bool needs_fence =
      !is(earlier, Use::Read) && (earlier.who < crowd || ordering_.kind_of(earlier.who) == Agent::Copies);
  for (int who = access.starter; who < access.starter + access.starters; ++who) {
    // What has been fenced on its way here is ordered too.
    const bool safe = needs_fence ? !is(earlier, Use::Copy) && ordering_.is_fenced(earlier.who, earlier.time, who)
                                  : is_ordered(earlier, who);
    if (!safe) return &earlier;
  }
  return nullptr;
}

/// Whether all that follows `latest` is sure to follow `earlier`.
inline bool RaceDetector::is_superseded(Mark earlier, Mark latest) const {
  if (earlier.who == latest.who) return true;
  return latest.who < crowd ? is_ordered(earlier, latest.who) : ordering_.is_before_barrier(earlier.who, earlier.time);
}

/// Lanes of a warp that make an access at the same time count as the whole warp, so this may widen `latest`.
Mark RaceDetector::without_superseded(Mark earlier, Mark& latest) {
  if (earlier.who != crowd) {
    if (is_superseded(earlier, latest)) return {};
    if (latest.who > crowd || warp_of(earlier.who) != warp_of(latest.who) || earlier.time != latest.time)
      return earlier;
    latest.who = lanes_of(warp_of(latest.who));
    return {};
  }
  const Crowd* found = crowd_of(earlier);
  if (found == nullptr) return {};
  const Crowd members = *found;
  const Mark first = without_superseded(members.latest, latest);
  const Mark rest = without_superseded(members.rest, latest);
  if (first.time == 0) return rest;
  return is_equal(rest, members.rest) ? earlier : gather(first, rest);
}

Mark RaceDetector::gather(Mark latest, Mark rest) {
  if (rest.time == 0) return latest;
  if (first_crowd_ + crowds_.size() == end_of_time)
    fault("has shared ", end_of_time, " reads, and does not seem to end");
  crowds_.push_back({latest, rest});
  return stamp(first_crowd_ + crowds_.size() - 1, crowd, static_cast<Use>(latest.use), 0);
}

inline Mark RaceDetector::join(Mark earlier, Mark latest) {
  if (earlier.who != crowd && is_superseded(earlier, latest)) return latest;
  if (is_equal(earlier, last_join_.earlier) && is_equal(latest, last_join_.latest)) return last_join_.joined;
  last_join_ = {earlier, latest, earlier};
  const Crowd* members = earlier.who == crowd ? crowd_of(earlier) : nullptr;
  const bool is_included = members != nullptr && latest.who < crowd && members->latest.time == latest.time &&
                           static_cast<int>(members->latest.who) == lanes_of(warp_of(latest.who));
  if (!is_included) {
    const Mark rest = without_superseded(earlier, latest);
    last_join_.joined = gather(latest, rest);
  }
  return last_join_.joined;
}

const Mark* RaceDetector::read(ByteHistory* bytes, int count, Access access) {
  const Mark latest = mark(access);
  for (ByteHistory* byte = bytes; byte < bytes + count;) {
    const ByteHistory before = *byte;
    if (const Mark* rival = find_rival(byte->writer, access.who)) return rival;
    const Mark others = join(before.others, latest);
    for (; byte < bytes + count && is_equal(byte->writer, before.writer) && is_equal(byte->others, before.others);
         ++byte)
      byte->others = others;
  }
  return nullptr;
}

const Mark* RaceDetector::update_atomically(ByteHistory* bytes, int count, Access access) {
  const Mark latest = mark(access);
  for (ByteHistory* byte = bytes; byte < bytes + count; ++byte) {
    const Mark* rival = is(byte->writer, Use::Atomic) ? nullptr : find_rival(byte->writer, access.who);
    if (rival == nullptr) rival = find_rival(byte->others, access.who);
    if (rival != nullptr) return rival;
    byte->writer = join(byte->writer, latest);
  }
  return nullptr;
}

const Mark* RaceDetector::write(ByteHistory* bytes, int count, Access access, const u8* before, const u8* after) {
  const Mark latest = mark(access);
  ByteHistory cleared = {};
  for (int i = 0; i < count; ++i) {
    ByteHistory& byte = bytes[i];
    const Mark writer = byte.writer;
    // A value that was there before the last barrier or signal is the same only by luck, and excuses nothing.
    if (before[i] == after[i] && writer.who < crowd && !is(writer, Use::Atomic) &&
        !ordering_.is_before_barrier(writer.who, writer.time) &&
        !ordering_.is_signalled(writer.who, writer.time, access.who)) {
      if (!is_ordered(writer, access.who))
        byte.others = join(byte.others, stamp(writer.time, writer.who, Use::Write, writer.line));
    } else if (!is_equal(writer, cleared.writer) || !is_equal(byte.others, cleared.others)) {
      if (const Mark* rival = find_rival(byte.writer, access.who)) return rival;
      if (const Mark* rival = find_rival(byte.others, access.who)) return rival;
      cleared = byte;
    }
    byte.writer = latest;
  }
  return nullptr;
}

const Mark* RaceDetector::access_async(ByteHistory* bytes, int count, Use use, const AsyncAccess& access) {
  const Mark latest = stamp(access.time, access.agent, use, access.line);
  for (ByteHistory* byte = bytes; byte < bytes + count;) {
    const ByteHistory before = *byte;
    const Mark* rival = find_rival(byte->writer, access);
    if (rival == nullptr && use == Use::Write) rival = find_rival(byte->others, access);
    if (rival != nullptr) return rival;
    const ByteHistory after =
        use == Use::Write ? ByteHistory{latest, {}} : ByteHistory{before.writer, join(before.others, latest)};
    while (byte < bytes + count && is_equal(byte->writer, before.writer) && is_equal(byte->others, before.others))
      *byte++ = after;
  }
  return nullptr;
}

void RaceDetector::land_copy(ByteHistory* bytes, int count, int who, u32 time) {
  for (ByteHistory* byte = bytes; byte < bytes + count; ++byte) {
    byte->writer = stamp(time, who, Use::Write, byte->writer.line);
  }
}

}  // namespace tile::emulator
