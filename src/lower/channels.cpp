#include "lower/channels.h"

#include <fmt/core.h>

#include "lower/box_copy.h"
#include "lower/mask.h"

namespace tile::lower {
namespace {

using ir::Op;
using ir::OpKind;
using ir::ValueId;

constexpr int64_t slot_barrier_bytes = 24;
constexpr int piece_bytes = 16;
constexpr size_t unrolled_piece_bits = 2;

Code slot_address(const SharedBlock& ring, const Code& slot) {
  return ring.address + slot * integer(ring.layout.bytes());
}

passes::Box box_of_block(const Lowering& lowering, ValueId block) {
  return passes::box_of(lowering.kernel, lowering.facts, lowering.context, lowering.kernel[block].def);
}

/// The producer's warp writes zeros over the lanes that the engine loaded and the mask does not want.
void trim(Lowering& lowering, const Mask& mask, const SharedBlock& block, DType dtype) {
  Writer& out = lowering.out;
  Steps rest = block.layout.order;
  const auto take = [&](size_t bits) {
    const auto end = rest.begin() + static_cast<int>(std::min(bits, rest.size()));
    Steps taken(rest.begin(), end);
    rest.erase(rest.begin(), end);
    return taken;
  };
  const Steps piece = take(layout::log2(piece_bytes / block.layout.element_bytes));
  Steps lanes = take(layout::lane_bits);
  lanes.resize(layout::lane_bits);
  const Steps unrolled = take(unrolled_piece_bits);
  const Code lane = out.constant("lane", binary("&", lowering.thread, integer(layout::warp_size - 1)));
  const auto address = [&](const Point& point) { return block.address + point.number(block.layout.offset); };
  const auto trim_piece = [&](const Point& first) {
    const auto trim_lanes = [&] {
      for_each(out, first, piece, "e", [&](const Point& point) {
        out.branch(unary("!", mask.at(point)), [&] {
          out.call(primitive("write_shared", dtype, {address(point), literal({dtype, 0})}));
        });
      });
    };
    out.branch(
        mask.somewhere(first, piece),
        [&] { out.branch(unary("!", mask.varying(piece).throughout(first, piece)), trim_lanes); },
        [&] { out.call(primitive("clear_shared", dtype, {address(first)})); });
  };
  const int64_t busy_lanes = int64_t{1} << layout::without(lanes, 0).size();
  out.branch(busy_lanes == layout::warp_size ? truth(true) : binary("<", lane, integer(busy_lanes)), [&] {
    out.repeat(
        "pieces", 0, int64_t{1} << rest.size(),
        [&](const Code& index) {
          for_each(out, Point().with(lane, lanes).with(index, rest), unrolled, "v", trim_piece);
        },
        false);
  });
}

/// A box that its mask cuts inside the tensor first comes to the producer itself, which trims it and passes it on.
void send(Lowering& lowering, const Op& op) {
  Writer& out = lowering.out;
  const RoleState& roles = lowering.roles;
  const Channel& channel = roles.channels[op.attrs.param];
  const Code slot = out.constant("slot", method(channel.object, "reserve", DType::I32));
  if (roles.edge) out.call(primitive("warp_barrier", DType::Bool));

  std::vector<passes::Box> boxes;
  std::vector<Mask> masks;
  Code is_whole = truth(true);
  int64_t bytes = 0;
  for (const ValueId block : op.operands) {
    boxes.push_back(box_of_block(lowering, block));
    masks.emplace_back(lowering, boxes.back().edges, lowering.kernel.shape(block));
    is_whole = both(is_whole, masks.back().everywhere());
    bytes += lowering.schedule.shared[block].bytes();
  }
  is_whole = out.let("is_whole", is_whole);
  const Code full = method(channel.object, "full", DType::U32, {slot});
  const Code landed = out.constant(
      "landed",
      is_whole.constant() == 1 ? full : select(is_whole, full, method(roles.edge, "full", DType::U32, {integer(0)})));
  out.branch(roles.is_sender, [&] {
    out.call(primitive("arrive_expecting", DType::Bool, {landed, integer(bytes)}));
    for (size_t k = 0; k < op.operands.size(); ++k) {
      const layout::SharedLayout& shared = lowering.schedule.shared[op.operands[k]];
      const BoxCopy copy(lowering, lowering.kernel.def(op.operands[k]), boxes[k], shared);
      for_each(out, {}, copy.copies(), "box", [&](const Point& corner) {
        out.call(copy.load(slot_address(channel.rings[k], slot) + corner.number(shared.offset), landed, corner));
      });
    }
  });
  out.branch(unary("!", is_whole), [&] {
    out.call(method(roles.edge, "receive", DType::I32));
    for (size_t k = 0; k < op.operands.size(); ++k) {
      const SharedBlock block{slot_address(channel.rings[k], slot), lowering.schedule.shared[op.operands[k]]};
      if (!masks[k].is_empty()) trim(lowering, masks[k], block, lowering.kernel.dtype(op.operands[k]));
    }
    out.call(primitive("fence_async_proxy", DType::Bool));
    out.call(primitive("warp_barrier", DType::Bool));
    out.branch(roles.is_sender, [&] { out.call(primitive("arrive", DType::Bool, {full})); });
  });
}

}  // namespace

void declare_channels(Lowering& lowering, std::vector<int>& buffers) {
  const ir::Kernel& kernel = lowering.kernel;
  const std::vector<int>& slots = lowering.schedule.roles.channels;
  Writer& out = lowering.out;
  RoleState& roles = lowering.roles;
  roles.channels.resize(slots.size());
  std::vector<std::string> names(slots.size());
  bool has_edges = false;
  int64_t slot_count = 1;
  kernel.walk(kernel.body, [&](ir::OpId, const Op& op) {
    if (op.kind != OpKind::Send) return;
    for (const ValueId block : op.operands) has_edges = has_edges || !box_of_block(lowering, block).edges.empty();
    std::vector<SharedBlock>& rings = roles.channels[op.attrs.param].rings;
    if (!rings.empty()) return;
    slot_count += slots[op.attrs.param];
    for (const ValueId block : op.operands) {
      const std::string name = lowering.interface.argument(kernel.def(block).attrs.param).text() + "_";
      const layout::SharedLayout& shared = lowering.schedule.shared[block];
      const int64_t alignment = std::min<int64_t>(shared.bytes(), 1024);  // Another send may have a wider swizzle.
      rings.push_back(
          {out.buffer(name + "ring", shared.bytes() * slots[op.attrs.param], buffers.emplace_back(), alignment),
           shared});
      names[op.attrs.param] += name;
    }
  });

  const Code barriers = out.buffer("barriers", slot_count * slot_barrier_bytes, buffers.emplace_back());
  std::vector<Code> objects;
  int64_t offset = 0;
  const auto declare = [&](const std::string& name, int count) {
    const Code start(Code::Kind::List, DType::U32, "", {barriers + integer(offset)});
    offset += count * slot_barrier_bytes;
    return objects.emplace_back(out.declare(name, DType::U32, fmt::format("dev::Channel<{}>", count), 0, start));
  };
  for (size_t k = 0; k < slots.size(); ++k) roles.channels[k].object = declare(names[k] + "channel", slots[k]);
  if (has_edges) roles.edge = declare("edge", 1);
  out.branch(binary("==", lowering.thread, integer(0)), [&] {
    for (const Code& object : objects)
      out.call(method(object, "init", DType::Bool, {integer(lowering.context.knobs.warps)}));
    out.call(primitive("fence_async_proxy", DType::Bool));
  });
}

void lower_channel_op(Lowering& lowering, ir::OpId id) {
  const Op& op = lowering.kernel[id];
  Channel& channel = lowering.roles.channels[op.attrs.param];
  if (op.kind == OpKind::Send) {
    send(lowering, op);
  } else if (op.kind == OpKind::Receive) {
    channel.slot =
        lowering.out.constant("slot", method(channel.object, op.attrs.axis == 1 ? "take" : "receive", DType::I32));
  } else if (op.kind == OpKind::Foresee) {
    lowering.out.branch(lowering.scalar(op.operands[0]),
                        [&] { lowering.out.call(method(channel.object, "await_next", DType::Bool)); });
  } else if (op.kind == OpKind::Glance) {
    lowering.out.call(method(channel.object, "glance", DType::Bool));
  } else if (op.kind == OpKind::Received) {
    lowering.shared[op.result()] = {slot_address(channel.rings[op.attrs.axis], channel.slot),
                                    lowering.schedule.shared[op.result()]};
  } else {
    if (!lowering.schedule.timings[id].follows_finish) lowering.out.call(primitive("warp_barrier", DType::Bool));
    lowering.out.call(method(channel.object, "keep", DType::Bool, {integer(op.attrs.axis)}));
  }
}

}  // namespace tile::lower
