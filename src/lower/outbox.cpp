#include "lower/outbox.h"

#include <fmt/core.h>

#include <algorithm>

#include "layout/boxes.h"
#include "lower/address.h"
#include "lower/box_copy.h"
#include "lower/mask.h"
#include "lower/shared_memory.h"

namespace tile::lower {
namespace {

using AccessKind = layout::SharedAccess::Kind;

constexpr int unrolled_row_bits = 3;

layout::SharedAccess widest_access(const Layout& held, const layout::SharedLayout& shared) {
  const std::optional<layout::SharedAccess> matrices =
      shared.element_bytes == 2 ? matrix_access(held, shared.order, 2) : std::nullopt;
  return matrices ? *matrices : vector_access(held, shared.order, shared.element_bytes);
}

class OutboxStore {
 public:
  OutboxStore(Lowering& lowering, ir::OpId id)
      : lowering_(lowering),
        out_(lowering.out),
        id_(id),
        op_(lowering.kernel[id]),
        type_(lowering.kernel.type(op_.data())),
        frame_(lowering.schedule.frames[id]),
        shared_(layout::outbox(frame_, type_.shape, lowering.schedule.accesses[id].axis,
                               passes::shared_element_bytes(type_.dtype))
                    .value_or(layout::SharedLayout{})),
        box_(passes::box_of(lowering.kernel, lowering.facts, lowering.context, id)),
        access_(widest_access(frame_, shared_)),
        boxes_(layout::without(frame_.registers, layout::combined(shared_.order))),
        warps_(frame_.threads.begin() + layout::lane_bits, frame_.threads.end()) {}

  int box_count() const { return 1 << boxes_.size(); }

  void run() {
    const bool is_deferred = id_ == lowering_.schedule.roles.deferred_store;
    is_deferred ? defer() : store_now();
    const std::string route = is_deferred ? ", to TMA, under the next program's products"
                              : box_      ? ", to TMA"
                                          : ", without TMA since " + box_.obstacle;
    const std::string& name = lowering_.kernel.signature.params[op_.attrs.param].name;
    lowering_.context
        .decided(op_, fmt::format("store of `{}`: each warp passes its rows through shared memory{}", name, route))
        .topic = "access";
  }

  void declare_unsent() {
    Unsent& unsent = lowering_.roles.unsent;
    const std::string name = lowering_.interface.argument(op_.attrs.param).text();
    out_.comment("Each program's result waits here, and is stored under the next one's products.");
    unsent.block = Registers::declare(out_, name + "_unsent", type_.dtype, led_by(frame_, access_.registers), true);
    for (const int axis : box_.axes)
      unsent.corner.push_back(out_.var(fmt::format("{}_corner{}", name, axis), integer(0)));
    unsent.next_box = out_.var("next_box", integer(box_count()));
  }

  void drain(bool one_box) {
    const Unsent& unsent = lowering_.roles.unsent;
    const Code& next = unsent.next_box;
    const BoxCopy copy(lowering_, op_, box_, shared_);
    const auto send = [&](const SharedBlock& outbox, const Point& start) {
      store_by_engine(copy, outbox, copy.moved(unsent.corner, start));
    };
    out_.comment(one_box ? "A box of the previous result." : "What is left of the previous result.");
    out_.branch(binary("<", next, integer(box_count())), [&] {
      out_.repeat("box", 0, box_count(), [&](const Code& index) {
        out_.branch(binary(one_box ? "==" : "<=", next, index), [&] { pass_box(unsent.block, index, send); });
      });
      out_.assign(next, one_box ? next + integer(1) : integer(box_count()));
    });
  }

 private:
  using Sender = std::function<void(const SharedBlock& outbox, const Point& start)>;

  void call(const std::string& name) { out_.call(primitive(name, DType::Bool)); }

  void store_now() {
    const Registers block = lowering_.in_registers(op_.data(), type_.shape, frame_, access_.registers);
    const Code by_engine = box_ ? out_.let("by_engine", engine_can_store()) : truth(false);
    pass_boxes(block, [&](const SharedBlock& outbox, const Point& start) {
      out_.branch(
          by_engine,
          [&] {
            const BoxCopy copy(lowering_, op_, box_, shared_);
            store_by_engine(copy, outbox, copy.coordinates(start.with(lowering_.warp, warps_)));
          },
          [&] { store_by_lanes(outbox, start); });
    });
  }

  /// Only what the engine can store waits, since that needs no more of this program than its coordinates.
  void defer() {
    const Unsent& unsent = lowering_.roles.unsent;
    lowering_.copy_into(unsent.block, op_.data(), type_.shape);
    const auto leave = [&] {
      const std::vector<Code> corner =
          BoxCopy(lowering_, op_, box_, shared_).coordinates(Point().with(lowering_.warp, warps_));
      for (size_t k = 0; k < corner.size(); ++k) out_.assign(unsent.corner[k], corner[k]);
      out_.assign(unsent.next_box, integer(0));
    };
    out_.branch(engine_can_store(), leave, [&] {
      pass_boxes(unsent.block, [&](const SharedBlock& outbox, const Point& start) { store_by_lanes(outbox, start); });
    });
  }

  void pass_boxes(const Registers& block, const Sender& send) {
    out_.repeat("box", 0, box_count(), [&](const Code& index) { pass_box(block, index, send); });
  }

  /// Writes one box of `block` to the slot whose turn it is, and has `send` take it from there.
  void pass_box(const Registers& block, const Code& index, const Sender& send) {
    const int slots = lowering_.roles.outbox_boxes;
    const Code slot = binary("&", index, integer(slots - 1));
    const SharedBlock outbox{out_.let("outbox_at", lowering_.roles.outbox + slot * integer(layout::max_outbox_bytes)),
                             shared_};
    const Point start = Point().with(index, boxes_);
    const SharedCursor cursor(lowering_, outbox, access_.threads);
    const Steps in_box =
        layout::without(frame_.registers, layout::combined(boxes_) | layout::combined(access_.registers));
    const int count = 1 << access_.registers.size();
    const std::string write =
        access_.kind == AccessKind::Vector
            ? fmt::format("store_shared<{}>", count)
            : fmt::format("store_matrices<{}, {}>", count / 2, access_.kind == AccessKind::TransposedMatrices);
    call(fmt::format("wait_stores<{}>", slots - 1));
    call("warp_barrier");
    for_each(out_, start, in_box, "v", [&](const Point& point) {
      out_.call(primitive(write, type_.dtype, {cursor.address(point), block.array, block.index(point)}));
    });
    if (box_) call("fence_async_proxy");
    call("warp_barrier");
    send(outbox, start);
    // One group for each slot, so that a wait always frees the slot that comes next.
    for (int group = 0; group < std::max(slots / box_count(), 1); ++group) call("commit_stores");
  }

  /// The engine writes whole pieces of 16 bytes, so it cannot stop inside one.
  Code engine_can_store() const {
    const Code row = lowering_.interface.extent(op_.attrs.param, box_.axes[0]);
    const int piece = 16 / shared_.element_bytes;
    const std::optional<int64_t> known = row.constant();
    const Code has_whole_pieces =
        known ? truth(*known % piece == 0) : binary("==", binary("&", row, integer(piece - 1)), integer(0));
    return both(has_whole_pieces, Mask(lowering_, box_.edges, type_.shape).everywhere());
  }

  void store_by_engine(const BoxCopy& copy, const SharedBlock& outbox, const std::vector<Code>& coordinates) {
    out_.branch(binary("==", binary("&", lowering_.thread, integer(layout::warp_size - 1)), integer(0)),
                [&] { out_.call(copy.store(outbox.address, coordinates)); });
  }

  /// Neighbouring lanes take neighbouring elements, which is coalesced wherever the rows start.
  void store_by_lanes(const SharedBlock& outbox, const Point& start) {
    const auto lanes_end = shared_.order.begin() + layout::lane_bits;
    const auto unrolled_end = std::min(lanes_end + unrolled_row_bits, shared_.order.end());
    const Steps rolled(unrolled_end, shared_.order.end());
    const Layout spread{layout::joined({lanes_end, shared_.order.end()}, boxes_),
                        layout::joined({shared_.order.begin(), lanes_end}, warps_)};
    const Addresses addresses(lowering_, id_, spread);
    const SharedCursor cursor(lowering_, outbox, spread.threads);
    const Mask mask(lowering_, op_.mask(), type_.shape);
    const auto store_lane = [&](const Point& point) {
      const Code value = out_.constant(
          "value", primitive("read_shared<" + type_name(type_.dtype) + ">", type_.dtype, {cursor.address(point)}));
      out_.branch(mask.at(lowering_.origin(spread).plus(point)), [&] {
        out_.call(primitive("store", type_.dtype, {addresses.address(point), value}));
      });
    };
    out_.repeat(
        "rows", 0, int64_t{1} << rolled.size(),
        [&](const Code& index) {
          for_each(out_, start.with(index, rolled), {lanes_end, unrolled_end}, "r", store_lane);
        },
        false);
  }

  Lowering& lowering_;
  Writer& out_;
  ir::OpId id_;
  const ir::Op& op_;
  ir::Type type_;
  Layout frame_;
  layout::SharedLayout shared_;
  passes::Box box_;
  layout::SharedAccess access_;
  Steps boxes_;  ///< The registers that pick a box, and the steps of the warp's number.
  Steps warps_;
};

}  // namespace

void declare_outboxes(Lowering& lowering, std::vector<int>& buffers) {
  int& boxes = lowering.roles.outbox_boxes;
  lowering.kernel.walk(lowering.kernel.body, [&](ir::OpId id, const ir::Op&) {
    // With two, a warp fills one while the engine reads the other.
    if (lowering.schedule.accesses[id].by_outbox) boxes = std::clamp(OutboxStore(lowering, id).box_count(), boxes, 2);
  });
  if (boxes == 0) return;
  const int64_t each = int64_t{boxes} * layout::max_outbox_bytes;
  const Code all =
      lowering.out.buffer("outboxes", each * lowering.context.knobs.warps * lowering.schedule.roles.teams,
                          buffers.emplace_back(), int64_t{layout::swizzled_rows} * layout::max_box_row_bytes);
  lowering.roles.outbox = lowering.out.constant("outbox", all + lowering.warp * integer(each));
}

void lower_outbox_store(Lowering& lowering, ir::OpId store) { OutboxStore(lowering, store).run(); }

void declare_deferred_store(Lowering& lowering) {
  OutboxStore(lowering, lowering.schedule.roles.deferred_store).declare_unsent();
}

void drain_deferred_store(Lowering& lowering, bool one_box) {
  OutboxStore(lowering, lowering.schedule.roles.deferred_store).drain(one_box);
}

}  // namespace tile::lower
