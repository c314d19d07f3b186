#include "lower/shared_memory.h"

#include <fmt/core.h>

#include <bit>

#include "lower/mask.h"

namespace tile::lower {
namespace {

using layout::SharedAccess;
using passes::shared_element_bytes;
using passes::shared_vector_bytes;

constexpr int64_t max_exchange_bytes = int64_t{32} * 1024;

void touch(Lowering& lowering, const SharedBlock& block, Touch::Mode mode) {
  if (block.buffer >= 0) lowering.out.touch({Touch::Space::Shared, block.buffer, mode});
}

/// Whether this thread holds any of the part that `start` picks, which may be decided by its warp number.
Code holds_part(Lowering& lowering, const Layout& layout, const SharedBlock& block, const Point& start) {
  const Steps outside = layout::without(layout.threads, layout::combined(block.layout.order));
  return binary("==", lowering.origin(layout).number(outside), start.number(outside));
}

/// The registers of `layout` that one transfer loops over.
Steps looped_registers(const Layout& layout, const SharedBlock& block, const SharedAccess& access) {
  return layout::without(layout.registers, layout::combined(access.registers) | ~layout::combined(block.layout.order));
}

/// Row-major order, for a block that is read at positions only known at run time.
layout::SharedLayout unswizzled(const ir::Shape& shape, DType dtype) {
  layout::SharedLayout plain{layout::projection(shape, shape).images, shared_element_bytes(dtype), {}};
  for (const Step step : plain.order) plain.offset.images.push_back(step * plain.element_bytes);
  return plain;
}

/// The index bits that pick the round. None is a lane bit, so that a warp always acts as one.
Steps round_steps(const Layout& from, const Layout& to, int element_bytes) {
  const Step all = layout::combined(from.registers) | layout::combined(from.threads);
  const Step lanes = layout::combined(from.lanes()) | layout::combined(to.lanes());
  const Step in_registers = layout::combined(from.registers) & layout::combined(to.registers);
  Steps rounds;
  for (const Step choices : {in_registers, all & ~lanes & ~in_registers}) {
    for (Step step = Step{1} << 31; step != 0; step >>= 1) {
      const int64_t bytes = int64_t{element_bytes} << (std::popcount(all) - rounds.size());
      if ((choices & step) != 0 && bytes > max_exchange_bytes) rounds.insert(rounds.begin(), step);
    }
  }
  return rounds;
}

/// Registers for the bytes of 4-bit values whose layout starts with the bit that pairs them.
Registers declare_bytes(Lowering& lowering, const Registers& nibbles) {
  const Layout& held = nibbles.layout;
  return Registers::declare(lowering.out, "pairs", DType::U8,
                            {{held.registers.begin() + 1, held.registers.end()}, held.threads});
}

void assign_words(Lowering& lowering, const Registers& target, const Registers& source) {
  lowering.out.assign(target.array,
                      primitive("repacked<" + type_name(target.dtype()) + ">", target.dtype(), {source.array}));
}

SharedAccess writing(const Layout& layout, const Steps& order, DType dtype) {
  return vector_access(layout, order, shared_element_bytes(dtype), shared_vector_bytes(dtype));
}

SharedAccess reading(const Layout& layout, const Steps& order, DType dtype) {
  return read_access(layout, order, shared_element_bytes(dtype), shared_vector_bytes(dtype));
}

/// For an op that sends its first operand through shared memory.
void remark_on_trip(Lowering& lowering, const ir::Op& op, std::string_view what) {
  const ir::Value& block = lowering.kernel[op.operands[0]];
  const int64_t bytes = ir::lane_count(block.type.shape) * shared_element_bytes(block.type.dtype);
  Remark& remark = lowering.context.decided(
      op, fmt::format("{} {} through shared memory: {} bytes are written, and read after a barrier",
                      block.name.empty() ? "a block" : "`" + block.name + "`", what, bytes));
  remark.topic = "layout";
  remark.figures = {{"bytes", bytes}};
}

}  // namespace

SharedCursor::SharedCursor(Lowering& lowering, const SharedBlock& block, const Steps& threads) : block_(block) {
  const Steps offsets = Layout{{}, threads}.through(block.layout.offset).threads;
  const Code offset = lowering.out.let_once("at", offsets, Point().with(lowering.thread, offsets).number());
  thread_offset_ = Point().with_position(offset, layout::combined(offsets));
}

Code SharedCursor::address(const Point& from_origin) const {
  return block_.address + thread_offset_.plus(from_origin.through(block_.layout.offset)).number();
}

SharedBlock declare_shared(Lowering& lowering, const std::string& name, layout::SharedLayout layout) {
  SharedBlock block;
  block.address = lowering.out.buffer(name, layout.bytes(), block.buffer, layout.alignment());
  block.layout = std::move(layout);
  return block;
}

void write_block(Lowering& lowering, const SharedBlock& block, const Registers& source, const Point& start) {
  if (block.layout.paired != 0 && source.dtype() != DType::U8) {
    const Registers bytes = declare_bytes(lowering, source);
    assign_words(lowering, bytes, source);
    return write_block(lowering, block, bytes, start);
  }
  const SharedAccess access = writing(source.layout, block.layout.order, source.dtype());
  const Registers from = rearranged(lowering.out, source, access.registers);
  const std::string name = fmt::format("store_shared<{}>", 1 << access.registers.size());
  const SharedCursor cursor(lowering, block, access.threads);
  touch(lowering, block, Touch::Mode::Write);
  lowering.out.branch(both(lowering.is_owner(from.layout), holds_part(lowering, from.layout, block, start)), [&] {
    for_each(lowering.out, start, looped_registers(from.layout, block, access), "v", [&](const Point& point) {
      lowering.out.call(primitive(name, from.dtype(), {cursor.address(point), from.array, from.index(point)}));
    });
  });
}

void read_block(Lowering& lowering, const Registers& target, const SharedBlock& block, const Point& start) {
  if (block.layout.paired != 0 && target.dtype() != DType::U8) {
    const Registers bytes = declare_bytes(lowering, target);
    read_block(lowering, bytes, block, start);
    return assign_words(lowering, target, bytes);
  }
  SharedAccess access = reading(target.layout, block.layout.order, target.dtype());
  // A vector lands in consecutive registers.
  while (!target.leads_with(access.registers)) access.registers.pop_back();
  const int count = 1 << access.registers.size();
  const std::string name = access.kind == SharedAccess::Kind::Vector
                               ? fmt::format("load_shared<{}>", count)
                               : fmt::format("load_matrices<{}, {}>", count * bit_width(target.dtype()) / 32,
                                             access.kind == SharedAccess::Kind::TransposedMatrices);
  const SharedCursor cursor(lowering, block, access.threads);
  touch(lowering, block, Touch::Mode::Read);
  lowering.out.branch(holds_part(lowering, target.layout, block, start), [&] {
    for_each(lowering.out, start, looped_registers(target.layout, block, access), "v", [&](const Point& point) {
      lowering.out.call(primitive(name, target.dtype(), {target.array, target.index(point), cursor.address(point)}));
    });
  });
}

Registers exchange(Lowering& lowering, const Registers& source, const Layout& to, const std::string& name) {
  const DType dtype = source.dtype();
  const int bytes = shared_element_bytes(dtype);
  const Steps rounds = round_steps(source.layout, to, bytes);
  const Steps order = exchange_order(source.layout, to, layout::combined(rounds), bytes, shared_vector_bytes(dtype));
  const SharedAccess write = writing(source.layout, order, dtype);
  const SharedAccess read = reading(to, order, dtype);
  const Registers from = rearranged(lowering.out, source, write.registers);
  Registers result = Registers::declare(lowering.out, name, dtype, led_by(to, read.registers));
  const SharedBlock block = declare_shared(lowering, "exchange", swizzled(order, bytes, write, read));
  for_each(lowering.out, {}, rounds, "round", [&](const Point& start) {
    write_block(lowering, block, from, start);
    read_block(lowering, result, block, start);
  });
  return result;
}

void lower_convert(Lowering& lowering, ir::OpId convert) {
  const ir::Op& op = lowering.kernel[convert];
  const ir::ValueId source = op.operands[0];
  const ir::Shape& shape = lowering.kernel.shape(source);
  const Layout& to = lowering.schedule.frames[convert];
  const Layout& from = lowering.schedule.layouts[source];
  if (!from) {
    lowering.registers[op.result()] = lowering.in_registers(source, shape, to);
    return;
  }
  remark_on_trip(lowering, op, "changes layout");
  lowering.registers[op.result()] =
      exchange(lowering, lowering.in_registers(source, shape, from), to, lowering.name_of(op.result(), "moved"));
}

void lower_take(Lowering& lowering, ir::OpId take) {
  const ir::Op& op = lowering.kernel[take];
  const ir::Type& from = lowering.kernel.type(op.operands[0]);
  const Layout& held = lowering.schedule.layouts[op.operands[0]];
  const Registers source = lowering.in_registers(
      op.operands[0], from.shape,
      held ? held : layout::blocked(from.shape, from.rank() - 1, 1, lowering.context.knobs.warps));
  remark_on_trip(lowering, op, "is sliced, joined or gathered from");
  const SharedBlock block = declare_shared(lowering, "table", unswizzled(from.shape, from.dtype));
  write_block(lowering, block, source);

  const Registers result = Registers::declare(lowering.out, lowering.name_of(op.result(), "picked"), from.dtype,
                                              lowering.schedule.frames[take]);
  touch(lowering, block, Touch::Mode::Read);
  lowering.for_each_register(result.layout, [&](const Point& point) {
    Code position = integer(0);
    for (int axis = 0; axis < from.rank(); ++axis) {
      const Code index =
          as(lowering.lane(op.operands[axis + 1], lowering.kernel.shape(op.result()), point), DType::I32);
      position = position * integer(from.shape[axis]) + binary("&", index, integer(from.shape[axis] - 1));
    }
    const Code address = block.address + position * integer(block.layout.element_bytes);
    result.set(lowering.out, point, primitive("read_shared<" + type_name(from.dtype) + ">", from.dtype, {address}));
  });
  lowering.registers[op.result()] = result;
}

void lower_histogram(Lowering& lowering, ir::OpId histogram) {
  const ir::Op& op = lowering.kernel[histogram];
  const ir::Shape& shape = lowering.kernel.shape(op.operands[0]);
  const ir::Shape& bins = lowering.kernel.shape(op.result());
  const Layout& frame = lowering.schedule.frames[histogram];
  const Registers counts = Registers::declare(lowering.out, lowering.name_of(op.result(), "counts"), DType::I32,
                                              lowering.schedule.layouts[op.result()], true);
  const SharedBlock block = declare_shared(lowering, "bins", unswizzled(bins, DType::I32));
  write_block(lowering, block, counts);

  const Mask mask(lowering, op.operands[1], shape);
  touch(lowering, block, Touch::Mode::Write);
  lowering.for_each_register(frame, [&](const Point& point) {
    const Code bin = lowering.out.let("bin", as(lowering.lane(op.operands[0], point), DType::U64));
    lowering.out.branch(
        both(both(lowering.is_owner(frame), mask.at(point)), binary("<", bin, integer(bins[0], DType::U64))), [&] {
          lowering.out.call(
              primitive("shared_add", DType::I32, {block.address + as(bin, DType::I32) * integer(4), integer(1)}));
        });
  });
  read_block(lowering, counts, block);
  lowering.registers[op.result()] = counts;
}

}  // namespace tile::lower
