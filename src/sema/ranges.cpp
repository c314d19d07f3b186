#include "sema/ranges.h"

#include "sema/arithmetic.h"
#include "sema/convert.h"
#include "sema/host_expr.h"
#include "sema/language_limits.h"
#include "sema/shapes.h"

namespace tile::sema {
namespace {

using ir::OpKind;

Block apply(Emitter& e, OpKind kind, const Value& a, const Value& b) {
  return to_block(e, arithmetic(e, kind, {a, b}));
}

Constant number(int64_t value) { return Constant::of_integer(value); }

bool counts_down(const Range& range) { return range.step.is<Constant>() && range.step.get<Constant>().integer < 0; }

bool is_zero(const Emitter& e, const Block& block) {
  const ir::OpId def = e.kernel[block.id].def;
  return def && e.kernel[def].kind == OpKind::Const && e.kernel[def].attrs.bits == 0;
}

Block distance_from_lo(Emitter& e, const Block& lo, const Block& position) {
  return is_zero(e, lo) ? position : apply(e, OpKind::Sub, position, lo);
}

/// The position after that many steps.
Block advance(Emitter& e, const Range& range, const Block& steps) {
  const bool is_unit_step = range.step.is<Constant>() && range.step.get<Constant>().integer == 1;
  const Block distance = is_unit_step ? steps : apply(e, OpKind::Mul, steps, range.step);
  return is_zero(e, range.lo) ? distance : apply(e, OpKind::Add, range.lo, distance);
}

Block within(Emitter& e, const Range& range, const Block& position) {
  const Block lo = counts_down(range) ? apply(e, OpKind::Add, range.hi, number(1)) : range.lo;
  const Block hi = counts_down(range) ? apply(e, OpKind::Add, range.lo, number(1)) : range.hi;
  return e.emit(OpKind::Within, {position.id, lo.id, hi.id}, DType::I64);
}

Expr program_count(Emitter& e, const Range& range) {
  const Expr lo = to_host(e, range.lo);
  const Expr hi = to_host(e, range.hi);
  const Expr step = to_host(e, range.step);
  const Expr span = literal_of(lo) == 0 ? hi : Expr::apply(ExprOp::Sub, {hi, lo});
  Expr count = literal_of(step) == 1 ? span : Expr::apply(ExprOp::CeilDiv, {span, step});
  const bool is_natural = span.nodes().size() == 1 && (span.nodes()[0].op == ExprOp::Dim || literal_of(span) >= 0);
  if (!is_natural || counts_down(range)) count = Expr::apply(ExprOp::Max, {count, 0});
  if (range.step.is<Constant>()) return count;
  return Expr::apply(ExprOp::Where, {Expr::apply(ExprOp::Gt, {step, 0}), count, 0});
}

}  // namespace

Range counted_range(Emitter& e, const Value& lo, const Value& hi, const Value& step) {
  Range range{to_scalar_index(e, lo), to_scalar_index(e, hi)};
  if (step.is<Constant>()) {
    if (constant_integer(e, step) == 0) e.fail(Diag::ZeroStep);
    range.step = cast(e, step, DType::I64);
  } else {
    range.step = to_scalar_index(e, step);
  }
  return range;
}

Range tiled_range(BuiltinCall& call) {
  const bool has_lo = call.has("size");
  return {.lo = has_lo ? call.get("lo", to_scalar_index) : call.e.index(0),
          .hi = call.get(has_lo ? "hi" : "lo", to_scalar_index),
          .step = number(call.get(has_lo ? "size" : "hi", tile_size)).cast(DType::I64),
          .is_tiled = true,
          .reverse = call.flag("reverse")};
}

int64_t tile_size(Emitter& e, const Value& value) {
  constant_integer(e, value);
  const Extent extent = to_extent(e, value);
  e.check_shape({extent});
  return extent.size;
}

std::vector<ir::ValueId> loop_bounds(Emitter& e, const Range& range) {
  if (!range.reverse) return {range.lo.id, range.hi.id, to_block(e, range.step).id};
  const Block count = apply(e, OpKind::CeilDiv, distance_from_lo(e, range.lo, range.hi), range.step);
  const Block last = advance(e, range, apply(e, OpKind::Sub, count, number(1)));
  const Block before_first = apply(e, OpKind::Sub, range.lo, number(1));
  return {last.id, before_first.id, to_block(e, arithmetic(e, OpKind::Neg, {range.step})).id};
}

Block loop_position(Emitter& e, const Range& range, ir::ValueId parameter) {
  return range.reverse ? within(e, range, {parameter}) : Block{parameter};
}

Block grid_position(Emitter& e, const Range& range) {
  if (e.kernel.grid.size() == max_axes) e.fail(Diag::TooManyAxes, "grid", max_axes, max_axes + 1);
  const ir::Attributes axis{.axis = static_cast<int>(e.kernel.grid.size())};
  e.kernel.grid.push_back(program_count(e, range));
  Block steps = e.emit(OpKind::ProgramId, {}, DType::I64, {}, axis);
  if (range.reverse) {
    const Block last = apply(e, OpKind::Sub, e.emit(OpKind::Programs, {}, DType::I64, {}, axis), number(1));
    steps = apply(e, OpKind::Sub, last, steps);
  }
  return within(e, range, advance(e, range, steps));
}

Block Tiles::make(const Tile& tile) {
  Extent extent{tile.size};
  if (!tile.name.empty()) {
    names_.push_back(tile.name);
    extent.tile = count();
  }
  Block block = e_.emit(OpKind::Tile, {tile.start.id, tile.hi.id}, DType::I64, {extent});
  tiles_.emplace(block.id, tile);
  return block;
}

Block Tiles::variable(const Range& range, const Block& position, std::string_view name) {
  Block block = position;
  if (range.is_tiled) {
    e_.name(position, std::string(name) + "_start");
    block = make({position, range.hi, constant_integer(e_, range.step), range.lo, name});
  }
  e_.name(block, name);
  return block;
}

std::optional<Value> Tiles::member(const Value& value, std::string_view name) {
  const auto found = value.is<Block>() ? tiles_.find(value.get<Block>().id) : tiles_.end();
  if (found == tiles_.end()) return std::nullopt;
  const Tile& tile = found->second;
  if (name == "start") return cast(e_, tile.start, DType::I64);
  if (name == "end") return apply(e_, OpKind::Minimum, apply(e_, OpKind::Add, tile.start, number(tile.size)), tile.hi);
  if (name != "id" || !tile.lo) return std::nullopt;
  return cast(e_, apply(e_, OpKind::Div, distance_from_lo(e_, *tile.lo, tile.start), number(tile.size)), DType::I64);
}

}  // namespace tile::sema
