#include "passes/overlap_products.h"

#include <algorithm>
#include <set>

#include "ir/builder.h"
#include "passes/nesting.h"
#include "passes/trips.h"

namespace tile::passes {
namespace {

using ir::Op;
using ir::OpId;
using ir::OpKind;
using ir::ValueId;
using Users = IdMap<ValueId, std::vector<OpId>>;

constexpr int least_slots_to_foresee = 4;

/// What all kinds of overlap ask about a loop.
class ProductLoop {
 public:
  ProductLoop(const ir::Kernel& kernel, const Schedule& schedule, const Users& users, OpId loop)
      : kernel_(kernel), schedule_(schedule), users_(users), body_(kernel[loop].regions[0].ops) {
    is_straight_ = !can_be_left(kernel, body_);
    kernel.walk(kernel[loop].regions[0], [&](OpId id, const Op& op) {
      inside_.insert(id);
      if (op.kind != OpKind::Dot) return;
      dots_.push_back(id);
      is_straight_ = is_straight_ && schedule.products[id].by_warpgroups && is_in_body(id);
    });
  }

  /// Whether there are products, all by warpgroups, and every trip makes each of them.
  bool is_straight() const { return is_straight_ && !dots_.empty(); }
  const std::vector<OpId>& dots() const { return dots_; }
  bool is_inside(OpId id) const { return inside_.contains(id); }
  bool is_in_body(OpId id) const { return std::find(body_.begin(), body_.end(), id) != body_.end(); }

  /// The one op that uses `value`, if it is in the body itself.
  OpId sole_user(ValueId value) const {
    return users_[value].size() == 1 && is_in_body(users_[value][0]) ? users_[value][0] : OpId{};
  }

  /// The assignment that is all that becomes of the product, if its cell outlives the loop and has its layout.
  OpId assignment_of(OpId dot) const {
    const OpId user = sole_user(kernel_[dot].result());
    if (!user || kernel_[user].kind != OpKind::Assign) return {};
    const ValueId cell = kernel_[user].operands[0];
    const bool fits = kernel_.type(cell) == kernel_.type(kernel_[dot].result()) &&
                      schedule_.layouts[cell] == schedule_.frames[dot] && !is_inside(kernel_[cell].def);
    return fits ? user : OpId{};
  }

  std::vector<OpId> uses_inside(ValueId value) const {
    std::vector<OpId> uses = users_[value];
    std::erase_if(uses, [&](OpId user) { return !is_inside(user); });
    return uses;
  }

  /// Whether the product is one of a chain that goes from reading a cell to assigning it.
  bool accumulates(OpId dot) const {
    OpId first = dot;
    OpId last = dot;
    while (kernel_[first].operands.size() == 3 && continues(first, kernel_[kernel_[first].operands[2]].def))
      first = kernel_[kernel_[first].operands[2]].def;
    while (continues(sole_user(kernel_[last].result()), last)) last = sole_user(kernel_[last].result());
    const OpId assignment = assignment_of(last);
    if (!assignment || kernel_[first].operands.size() != 3) return false;
    const ValueId cell = kernel_[assignment].operands[0];
    const OpId read = kernel_[kernel_[first].operands[2]].def;
    const auto is_control = [&](OpId id) { return kernel_[id].op_class() == ir::OpClass::Control; };
    return uses_inside(cell) == std::vector{read, assignment} && sole_user(kernel_[read].result()) == first &&
           std::none_of(std::find(body_.begin(), body_.end(), first), std::find(body_.begin(), body_.end(), assignment),
                        is_control);
  }

 private:
  bool continues(OpId later, OpId earlier) const {
    return later && kernel_[later].kind == OpKind::Dot && kernel_[earlier].kind == OpKind::Dot &&
           kernel_[later].operands.size() == 3 && kernel_[later].operands[2] == kernel_[earlier].result() &&
           sole_user(kernel_[earlier].result()) == later && is_in_body(earlier) &&
           schedule_.products[later].k == schedule_.products[earlier].k;
  }

  const ir::Kernel& kernel_;
  const Schedule& schedule_;
  const Users& users_;
  std::vector<OpId> body_;
  std::set<OpId> inside_;
  std::vector<OpId> dots_;
  bool is_straight_ = false;
};

class Overlapper {
 public:
  Overlapper(ir::Kernel& kernel, PassContext& context)
      : kernel_(kernel), context_(context), schedule_(context.schedule), builder_(kernel), users_(find_users(kernel)) {}

  void visit(ir::Region& region) {
    builder_.open();
    for (const OpId id : region.ops) {
      for (ir::Region& inner : kernel_[id].regions) visit(inner);
      if (kernel_[id].kind != OpKind::For || !(run_on(id) || delay_second(id) || wait_late(id))) {
        builder_.keep(id);
        continue;
      }
      for (const OpId inner : kernel_[id].regions[0].ops)
        schedule_.timings[inner].follows_finish = kernel_[inner].kind == OpKind::Free;
    }
    region.ops = builder_.close().ops;
  }

 private:
  /// Whether the block is in shared memory, and can be left there until the next trip has started its products.
  bool outlasts_trip(const ProductLoop& loop, ValueId operand) const {
    const Op& op = kernel_.def(operand);
    if (!loop.is_inside(kernel_[operand].def)) return op.kind == OpKind::Stage || op.kind == OpKind::Received;
    if (op.kind == OpKind::Slot) return kernel_.def(op.operands[0]).attrs.axis > 0;
    return op.kind == OpKind::Received && schedule_.roles.channels[op.attrs.param] > 1;
  }

  bool run_on(OpId id) {
    if (!only_accumulates(kernel_, schedule_, users_, id)) return false;
    const ProductLoop loop(kernel_, schedule_, users_, id);
    for (const OpId dot : loop.dots()) {
      if (!outlasts_trip(loop, kernel_[dot].operands[0]) || !outlasts_trip(loop, kernel_[dot].operands[1]))
        return false;
    }
    std::vector<OpId>& body = kernel_[id].regions[0].ops;
    std::vector<OpId> frees = body;
    std::erase_if(frees, [&](OpId op) { return kernel_[op].kind != OpKind::Free; });
    builder_.open();
    for (const OpId op : body) {
      if (kernel_[op].kind != OpKind::Free) builder_.keep(op);
      schedule_.timings[op].runs_on = kernel_[op].kind == OpKind::Dot;
      if (op != loop.dots().back()) continue;
      builder_.location = kernel_[op].location;
      builder_.append(OpKind::Finish, {}, {}, {.param = static_cast<int>(loop.dots().size())});
      for (const OpId free : frees)
        builder_.append(OpKind::Free, {}, {}, {.param = kernel_[free].attrs.param, .axis = 1});
    }
    body = builder_.close().ops;
    builder_.keep(id);
    builder_.append(OpKind::Finish, {});
    for (const OpId free : frees) builder_.keep(free);
    context_.decided(kernel_[id], "each trip's products run on into the next");
    return true;
  }

  /// The ops that read the cell, and those that make the product's addend from that. Nothing if they feed anything
  /// else.
  std::optional<std::set<OpId>> addend_ops(const ProductLoop& loop, OpId dot, OpId assignment) const {
    std::set<OpId> ops;
    std::vector<OpId> pending = loop.uses_inside(kernel_[assignment].operands[0]);
    std::erase(pending, assignment);
    while (!pending.empty()) {
      const OpId id = pending.back();
      const Op& op = kernel_[id];
      pending.pop_back();
      if (!loop.is_in_body(id) || (op.kind != OpKind::Read && op.op_class() != ir::OpClass::Elementwise))
        return std::nullopt;
      if (!ops.insert(id).second) continue;
      if (kernel_[dot].operands[0] == op.result()) return std::nullopt;
      std::copy_if(users_[op.result()].begin(), users_[op.result()].end(), std::back_inserter(pending),
                   [&](OpId user) { return user != dot; });
    }
    return ops;
  }

  /// The `receive`, `received` and `free` of the block, if nothing else is in its slot.
  std::vector<OpId> delivery_of(const std::vector<OpId>& body, ValueId block) const {
    std::vector<OpId> ops;
    std::copy_if(body.begin(), body.end(), std::back_inserter(ops), [&](OpId id) {
      const Op& op = kernel_[id];
      return (op.kind == OpKind::Receive || op.kind == OpKind::Received || op.kind == OpKind::Free) &&
             op.attrs.param == kernel_.def(block).attrs.param;
    });
    return ops.size() == 3 && users_[block].size() == 1 ? ops : std::vector<OpId>{};
  }

  bool delay_second(OpId id) {
    const ProductLoop loop(kernel_, schedule_, users_, id);
    if (!loop.is_straight() || loop.dots().size() != 2) return false;
    std::vector<OpId>& body = kernel_[id].regions[0].ops;
    const OpId first = loop.dots()[0];
    const OpId second = loop.dots()[1];
    const std::vector<ValueId> operands = kernel_[second].operands;
    const OpId assignment = loop.assignment_of(second);
    // A barrier between taking a turn and passing it would wait for the warpgroup that waits for the turn.
    if (!assignment || operands.size() != 3 || !schedule_.layouts[operands[0]] || stages_operands(body) ||
        !loop.is_inside(kernel_[operands[1]].def) || !outlasts_trip(loop, operands[1]) ||
        !outlasts_trip(loop, kernel_[first].operands[1]) || operands[2] == kernel_[first].result())
      return false;
    const std::optional<std::set<OpId>> addend = addend_ops(loop, second, assignment);
    // ptxas would make the next left operand in the registers of the running one, and so serialise the products.
    const OpId maker = kernel_[operands[0]].def;
    const bool is_made_last = loop.is_in_body(maker) && loop.sole_user(operands[0]) == second &&
                              kernel_[maker].op_class() == ir::OpClass::Elementwise;
    const std::vector<OpId> delivery = delivery_of(body, operands[1]);
    if (!addend || delivery.empty()) return false;

    builder_.location = kernel_[second].location;
    const ValueId sums = kernel_[assignment].operands[0];
    const ValueId left = carry(second);
    const bool takes_turns = context_.knobs.warps == 2 * layout::warpgroup_warps;
    builder_.location = {};  // What is added here quotes no line of its own.
    builder_.open();
    for (const OpId op : body) {
      if (op == second || op == assignment || (op == maker && is_made_last) || addend->contains(op) ||
          std::count(delivery.begin(), delivery.end(), op) > 0)
        continue;
      if (op == first && takes_turns) builder_.append(OpKind::TakeTurn, {});
      builder_.keep(op);
      if (op != first) continue;
      kernel_[second].operands = {read(left), operands[1], read(sums)};
      for (const OpId late : {delivery[0], delivery[1], second, assignment}) keep_late(late);
      if (takes_turns) builder_.append(OpKind::PassTurn, {});
      // Or the next trip would have to look between its two products, while it has the turn.
      builder_.append(OpKind::Glance, {}, {}, {.param = kernel_[delivery[0]].attrs.param});
      builder_.append(OpKind::Finish, {}, {}, {.param = 1});
    }
    schedule_.timings[builder_.append(OpKind::Finish, {})].is_late = true;
    keep_late(delivery[2]);
    if (is_made_last) builder_.keep(maker);
    assign(left, operands[0]);
    for (const OpId op : body) {
      if (addend->contains(op)) builder_.keep(op);
    }
    assign(sums, operands[2]);
    body = builder_.close().ops;
    builder_.keep(id);
    schedule_.timings[first].runs_on = schedule_.timings[second].runs_on = true;
    context_.decided(kernel_[second], takes_turns
                                          ? "it runs under the next trip's arithmetic, and two warpgroups take turns"
                                          : "it runs under the next trip's arithmetic");
    return true;
  }

  /// Whether the op has to wait until the product is over.
  bool needs_finished(const ProductLoop& loop, const Op& op, OpId dot) const {
    const bool uses_it = std::count(op.operands.begin(), op.operands.end(), kernel_[dot].result()) > 0;
    if (op.kind == OpKind::Assign) {  // Any other cell may hold an operand.
      const OpId source = kernel_[op.operands[1]].def;
      return kernel_[source].kind != OpKind::Dot || !loop.is_in_body(source) || !loop.accumulates(source);
    }
    return !op.regions.empty() || (uses_it && !loop.accumulates(dot));
  }

  bool reads_channel(OpId dot, int channel) const {
    return std::any_of(kernel_[dot].operands.begin(), kernel_[dot].operands.end(), [&](ValueId operand) {
      return is_result_of(kernel_, operand, OpKind::Received) && kernel_.def(operand).attrs.param == channel;
    });
  }

  bool wait_late(OpId id) {
    const ProductLoop loop(kernel_, schedule_, users_, id);
    std::vector<OpId>& body = kernel_[id].regions[0].ops;
    if (!loop.is_straight() || stages_operands(body)) return false;
    std::vector<OpId> running;
    std::vector<OpId> frees;
    const auto finish_all_but = [&](ptrdiff_t pending) {
      if (pending < std::ssize(running)) builder_.append(OpKind::Finish, {}, {}, {.param = static_cast<int>(pending)});
      running.erase(running.begin(), running.end() - pending);
      std::erase_if(frees, [&](OpId free) {
        const auto reads_it = [&](OpId dot) { return reads_channel(dot, kernel_[free].attrs.param); };
        const bool is_due = std::none_of(running.begin(), running.end(), reads_it);
        if (is_due) builder_.keep(free);
        return is_due;
      });
    };
    builder_.location = {};
    builder_.open();
    for (const OpId op : body) {
      const auto is_needed = [&](OpId dot) { return needs_finished(loop, kernel_[op], dot); };
      finish_all_but(std::find_if(running.rbegin(), running.rend(), is_needed) - running.rbegin());
      kernel_[op].kind == OpKind::Free ? frees.push_back(op) : builder_.keep(op);
      if (kernel_[op].kind != OpKind::Dot) continue;
      schedule_.timings[op].runs_on = true;
      running.push_back(op);
    }
    finish_all_but(0);
    body = builder_.close().ops;
    if (loop.dots().size() == 1) foresee(id, loop.dots()[0]);
    builder_.keep(id);
    return true;
  }

  /// A trip waits for the next one's operands while its product runs, so that nothing stands between its arithmetic and
  /// the next product. That keeps a slot idle, so the channel must have several.
  void foresee(OpId loop, OpId dot) {
    std::vector<OpId>& body = kernel_[loop].regions[0].ops;
    const auto receives = [&](OpId id) { return kernel_[id].kind == OpKind::Receive; };
    if (schedule_.roles.teams > 1 || std::count_if(body.begin(), body.end(), receives) != 1) return;
    const OpId receive = *std::find_if(body.begin(), body.end(), receives);
    const int channel = kernel_[receive].attrs.param;
    if (!reads_channel(dot, channel) || schedule_.roles.channels[channel] < least_slots_to_foresee) return;
    kernel_[receive].attrs.axis = 1;
    const auto wait_for = [&](ValueId at) {
      builder_.append(OpKind::Foresee, {trip_exists(builder_, loop, at)}, {}, {.param = channel});
    };
    wait_for(kernel_[loop].operands[0]);
    const ValueId counter = kernel_[loop].regions[0].params[0];
    builder_.open();
    wait_for(builder_.value(OpKind::Add, {counter, kernel_[loop].operands[2]}, kernel_.type(counter)));
    const std::vector<OpId> added = builder_.close().ops;
    body.insert(std::find(body.begin(), body.end(), dot) + 1, added.begin(), added.end());
  }

  /// Whether the consumers themselves put an operand in shared memory.
  bool stages_operands(const std::vector<OpId>& body) const {
    return std::any_of(body.begin(), body.end(),
                       [&](OpId op) { return kernel_[op].kind == OpKind::Stage || kernel_[op].kind == OpKind::Slot; });
  }

  /// A cell for the product's left operand.
  ValueId carry(OpId dot) {
    const ValueId operand = kernel_[dot].operands[0];
    const ir::Type type = kernel_.type(operand);
    const ValueId zeros = builder_.value(OpKind::Broadcast, {builder_.constant({type.dtype, 0})}, type);
    const ValueId cell = builder_.value(OpKind::Var, {zeros}, type);
    kernel_[cell].name = "left";
    const layout::Layout fragments = operand_layout(schedule_.frames[dot], kernel_.shape(kernel_[dot].result()),
                                                    type.shape, layout::Side::Left, schedule_.products[dot]);
    schedule_.layouts[cell] = schedule_.frames[kernel_[cell].def] = fragments;
    return cell;
  }

  ValueId read(ValueId cell) {
    const ValueId value = builder_.value(OpKind::Read, {cell}, kernel_.type(cell));
    const layout::Layout held = schedule_.layouts[cell];
    schedule_.layouts[value] = schedule_.frames[kernel_[value].def] = held;
    schedule_.timings[kernel_[value].def].is_late = true;
    return value;
  }

  void assign(ValueId cell, ValueId value) {
    schedule_.frames[builder_.append(OpKind::Assign, {cell, value})] = schedule_.layouts.get(cell);
  }

  void keep_late(OpId id) {
    builder_.keep(id);
    schedule_.timings[id].is_late = true;
  }

  ir::Kernel& kernel_;
  PassContext& context_;
  Schedule& schedule_;
  ir::Builder builder_;
  const Users users_;
};

/// A team's turn lasts from its first `receive` until it has started its last product.
void add_team_turns(ir::Kernel& kernel) {
  std::vector<OpId>& body = kernel.body.ops;
  const auto receives = [&](OpId outer) {
    bool found = false;
    kernel.walk({{}, {outer}}, [&](OpId, const Op& op) { found = found || op.kind == OpKind::Receive; });
    return found;
  };
  ir::Builder builder(kernel);
  builder.open();
  const OpId take = builder.append(OpKind::TakeTurn, {});
  const OpId pass = builder.append(OpKind::PassTurn, {});
  body.insert(std::find_if(body.rbegin(), body.rend(), receives).base(), pass);
  body.insert(std::find_if(body.begin(), body.end(), receives), take);
}

}  // namespace

bool only_accumulates(const ir::Kernel& kernel, const Schedule& schedule, const Users& users, OpId loop) {
  const ProductLoop products(kernel, schedule, users, loop);
  return products.is_straight() && std::all_of(products.dots().begin(), products.dots().end(),
                                               [&](OpId dot) { return products.accumulates(dot); });
}

void overlap_products(ir::Kernel& kernel, PassContext& context) {
  if (context.target.has_warpgroups()) Overlapper(kernel, context).visit(kernel.body);
  if (context.schedule.roles.teams > 1) add_team_turns(kernel);
}

}  // namespace tile::passes
