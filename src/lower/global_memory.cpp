#include "lower/global_memory.h"

#include <fmt/core.h>

#include <algorithm>

#include "lower/mask.h"
#include "lower/shared_memory.h"
#include "passes/frames.h"

namespace tile::lower {
namespace {

using ir::Op;
using ir::OpKind;

class Access {
 public:
  Access(Lowering& lowering, ir::OpId id)
      : lowering_(lowering),
        out_(lowering.out),
        op_(lowering.kernel[id]),
        param_(lowering.kernel.signature.params[op_.attrs.param]),
        plan_(lowering.schedule.accesses[id]),
        shape_(passes::frame_shape(lowering.kernel, op_)),
        dtype_(lowering.kernel.dtype(op_.data())),
        mask_(lowering, op_.mask(), shape_),
        frame_(lowering.schedule.frames[id]) {
    for (const Step step : plan_.axis < 0 ? Steps{} : layout::axis_steps(shape_, plan_.axis)) {
      if (!layout::contains(frame_.registers, step) || width() >= plan_.width) break;
      vector_.push_back(step);
    }
    frame_ = led_by(frame_, vector_);
  }

  void load() {
    touch(Touch::Mode::Read);
    const std::string name = lowering_.name_of(op_.result(), param_name() + (shape_.empty() ? "_value" : "_tile"));
    const auto loaded = [&](const Mask& mask, const Point& point) {
      return select(mask.at(point), load_one(point), data(point));
    };
    if (shape_.empty()) {
      lowering_.registers[op_.result()] = {out_.constant(name, loaded(mask_, {})), {}, true};
      return;
    }
    const Registers result = Registers::declare(out_, name, dtype_, frame_);
    transfer(
        [&](const Point& point) {
          const char* how = plan_.aligned ? "load_global" : "load_unaligned";
          out_.call(primitive(fmt::format("{}<{}{}>", how, width(), cache(", ")), dtype_,
                              {result.array, result.index(point), address(point)}));
        },
        [&](const Mask& mask, const Point& point) { result.set(out_, point, loaded(mask, point)); });
    lowering_.registers[op_.result()] = result;
    report("load");
  }

  void store() {
    const Registers block = vector_.empty() ? Registers{} : lowering_.in_registers(op_.data(), shape_, frame_, vector_);
    touch(Touch::Mode::Write);
    const auto store_vector = [&](const Point& point) {
      const char* how = plan_.aligned ? "store_global" : "store_unaligned";
      out_.call(
          primitive(fmt::format("{}<{}>", how, width()), dtype_, {address(point), block.array, block.index(point)}));
    };
    const auto store_lane = [&](const Mask& mask, const Point& point) {
      out_.branch(mask.at(point), [&] {
        const Code value = block ? block.get(point) : data(point);
        out_.call(is_nibble() ? primitive("store_nibble", dtype_, {base(), offset(point), value})
                              : primitive("store", dtype_, {address(point), value}));
      });
    };
    out_.branch(lowering_.is_owner(frame_), [&] { transfer(store_vector, store_lane); });
    if (!shape_.empty()) report("store");
  }

  void atomic() {
    static constexpr const char* kinds[] = {"add", "max", "min", "and", "or", "xor", "xchg", "cas"};
    static constexpr const char* orders[] = {"", "<dev::Order::Acquire>", "<dev::Order::Release>",
                                             "<dev::Order::AcqRel>"};
    const ir::MemoryOrder order = op_.attrs.order;
    const std::string name =
        fmt::format("atomic_{}{}", kinds[static_cast<int>(op_.attrs.atomic)], orders[static_cast<int>(order)]);
    Registers old;
    if (!lowering_.storage.users[op_.result()].empty()) old = Registers::declare(out_, "old", dtype_, frame_, true);

    // An order covers the whole program, so the other threads' accesses are fenced in by barriers.
    if (order == ir::MemoryOrder::Release || order == ir::MemoryOrder::AcqRel) out_.barrier();
    touch(commutes() ? Touch::Mode::Commute : Touch::Mode::Write);
    lowering_.for_each_register(frame_, [&](const Point& point) {
      out_.branch(both(lowering_.is_owner(frame_), mask_.at(point)), [&] {
        std::vector<Code> args = {address(point), data(point)};
        if (op_.attrs.atomic == ir::AtomicKind::CompareSwap) {
          args.insert(args.begin() + 1, as(lowering_.lane(op_.operands[2], shape_, point), dtype_));
        }
        old ? old.set(out_, point, primitive(name, dtype_, args)) : out_.call(primitive(name, dtype_, args));
      });
    });
    if (order == ir::MemoryOrder::Acquire || order == ir::MemoryOrder::AcqRel) out_.barrier();
    if (old && frame_.copies() != 0) old = exchange(lowering_, old, frame_, lowering_.name_of(op_.result(), "old"));
    lowering_.registers[op_.result()] = old;
  }

  void load_async(const SharedBlock& target) {
    vector_.resize(std::min(vector_.size(),
                            vector_access(frame_, target.layout.order, target.layout.element_bytes).registers.size()));
    const std::string name = fmt::format("copy_async<{}>", width() * target.layout.element_bytes);
    const SharedCursor cursor(lowering_, target, frame_.threads);
    const auto copy_vectors = [&](const Mask& mask) {
      const Steps others = layout::without(frame_.registers, layout::combined(vector_));
      out_.repeat("v", 0, int64_t{1} << others.size(), [&](const Code& index) {
        const Point point = lowering_.origin(frame_).with(index, others);
        std::vector<Code> args = {cursor.address(Point().with(index, others)), address(point)};
        if (!mask.is_empty()) {
          const Code bytes = mask.varying(vector_).leading_lanes(point, width()) * integer(target.layout.element_bytes);
          args.push_back(select(mask.varying(vector_, false).at(point), bytes, integer(0)));
        }
        out_.call(primitive(name, dtype_, args));
      });
    };
    out_.branch(lowering_.is_owner(frame_), [&] {
      out_.branch(
          mask_.interior(), [&] { copy_vectors(mask_.remaining()); }, [&] { copy_vectors(mask_); });
    });
    report("asynchronous load");
  }

 private:
  using MoveVector = std::function<void(const Point&)>;
  using MoveLane = std::function<void(const Mask&, const Point&)>;

  int width() const { return 1 << vector_.size(); }
  bool is_nibble() const { return bit_width(dtype_) < 8; }
  Code base() const { return lowering_.interface.argument(op_.attrs.param); }
  std::string param_name() const { return base().text(); }
  Code data(const Point& point) const { return as(lowering_.lane(op_.data(), shape_, point), dtype_); }

  std::string cache(const std::string& before) const {
    return passes::is_read_only(lowering_.kernel.signature, op_.attrs.param) ? before + "dev::Cache::ReadOnly" : "";
  }

  void touch(Touch::Mode mode) {
    const Signature& signature = lowering_.kernel.signature;
    if (!passes::is_read_only(signature, op_.attrs.param)) {
      out_.touch({Touch::Space::Global, passes::alias_group(signature, op_.attrs.param), mode});
    }
  }

  /// Whether all the atomics on this memory do the same, and none of them looks at what was there.
  bool commutes() const {
    bool commutes = op_.attrs.atomic != ir::AtomicKind::Exchange && op_.attrs.atomic != ir::AtomicKind::CompareSwap;
    const ir::Kernel& kernel = lowering_.kernel;
    const int group = passes::alias_group(kernel.signature, op_.attrs.param);
    kernel.walk(kernel.body, [&](ir::OpId, const Op& other) {
      if (other.kind != OpKind::Atomic || passes::alias_group(kernel.signature, other.attrs.param) != group) return;
      commutes = commutes && other.attrs.atomic == op_.attrs.atomic && lowering_.storage.users[other.result()].empty();
    });
    return commutes;
  }

  /// Each term of the offset in elements. A product with a stride is taken in 64 bits.
  std::vector<Code> offset_terms(const Point& point) const {
    std::vector<Code> terms;
    for (int axis = 0; axis < std::ssize(op_.indices()); ++axis) {
      const Code index = lowering_.lane(op_.indices()[axis], shape_, point);
      const Code stride = lowering_.interface.stride(op_.attrs.param, axis);
      terms.push_back(stride.constant() ? index : as(index, DType::I64) * stride);
    }
    return terms;
  }

  Code offset(const Point& point) const {
    Code sum = integer(0, DType::I64);
    for (const Code& term : offset_terms(point)) sum = sum + term;
    return sum;
  }

  Code address(const Point& point) const {
    Code sum = base();
    for (const Code& term : is_nibble() ? std::vector{binary(">>", offset(point), integer(1))} : offset_terms(point)) {
      if (term.constant() != 0)
        sum = {Code::Kind::Binary, dtype_, "+", {sum, term.constant() ? as(term, DType::I64) : term}};
    }
    return sum;
  }

  Code load_one(const Point& point) const {
    if (is_nibble()) return primitive("load_nibble", dtype_, {base(), offset(point)});
    return primitive(cache("").empty() ? "load" : "load<" + cache("") + ">", dtype_, {address(point)});
  }

  /// Whether the aligned chunks around a vector lie within the tensor.
  Code can_realign(const Point& point) const {
    const Code first = out_.let("first", offset(point));
    return both(binary("<=", lowering_.interface.lowest_offset(op_.attrs.param) + integer(width() - 1), first),
                binary("<=", first + integer(2 * width() - 1), lowering_.interface.end_offset(op_.attrs.param)));
  }

  void transfer(const MoveVector& move_vector, const MoveLane& move_lane) {
    const bool realigns = !plan_.aligned && op_.kind == OpKind::Load;
    const auto move_all = [&](const Mask& mask) {
      const Steps others = layout::without(frame_.registers, layout::combined(vector_));
      for_each(out_, lowering_.origin(frame_), others, vector_.empty() ? "r" : "v", [&](const Point& point) {
        if (vector_.empty()) return move_lane(mask, point);
        const Code whole = mask.throughout(point, vector_);
        out_.branch(
            realigns ? both(whole, can_realign(point)) : whole, [&] { move_vector(point); },
            [&] { for_each(out_, point, vector_, "e", [&](const Point& lane) { move_lane(mask, lane); }); });
      });
    };
    if (frame_.registers.empty() || realigns) return move_all(mask_);
    out_.branch(
        mask_.interior(), [&] { move_all(mask_.remaining()); }, [&] { move_all(mask_); });
  }

  void report(const char* what) {
    lowering_.context.decided(op_, fmt::format("{} of `{}`: {} bits a thread{}", what, param_.name,
                                               width() * bit_width(dtype_), plan_.aligned ? "" : ", realigned"));
  }

  Lowering& lowering_;
  Writer& out_;
  const Op& op_;
  const Param& param_;
  const passes::AccessPlan& plan_;
  ir::Shape shape_;
  DType dtype_;
  Mask mask_;
  Layout frame_;
  Steps vector_;  ///< The registers that one instruction moves.
};

}  // namespace

void lower_load(Lowering& lowering, ir::OpId load) { Access(lowering, load).load(); }

void lower_store(Lowering& lowering, ir::OpId store) { Access(lowering, store).store(); }

void lower_atomic(Lowering& lowering, ir::OpId atomic) { Access(lowering, atomic).atomic(); }

void lower_async_load(Lowering& lowering, ir::OpId load, const SharedBlock& target) {
  Access(lowering, load).load_async(target);
}

}  // namespace tile::lower
