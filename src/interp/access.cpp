// Works out what each lane of a load, store or atomic addresses.
#include "interp/access.h"

#include <fmt/core.h>

namespace tile::interp {

Access::Access(Run& run, const ir::Op& op, const Stretched& operands)
    : op(op),
      param(run.kernel.signature.params[op.attrs.param]),
      tensor(run.arguments[op.attrs.param]),
      mask(operands[0]),
      data(operands[1]),
      expected(operands[op.first_index() - 1]),
      run_(run),
      operands_(operands),
      lanes_(mask.size(), Lane{.has_place = tensor.given()}) {
  if (!tensor.given()) return;
  for (size_t axis = 0; axis < op.indices().size(); ++axis) {
    add_axis(axis);
    if (run.options.notes && param.kind == ParamKind::Tensor) note_index_from_memory(axis);
  }
}

void Access::add_axis(size_t axis) {
  const Block& indices = index(axis);
  const bool is_raw = param.kind == ParamKind::Pointer;
  const auto extent = static_cast<uint64_t>(tensor.shape[axis]);
  const int64_t stride = is_raw ? 1 : tensor.strides[axis];
  for (size_t at = 0; at < lanes_.size(); ++at) {
    Lane& lane = lanes_[at];
    const bool is_valid = indices.present[at] != 0 && (is_raw || indices.bits[at] < extent);
    const bool in_doubt = indices.error(at) > 0;
    if (is_valid) lane.offset += indices.index(at) * stride;
    lane.has_place = lane.has_place && is_valid;
    lane.in_doubt = lane.in_doubt || in_doubt;
    lane.surely_has_none = lane.surely_has_none || (!is_valid && !in_doubt);
  }
}

void Access::note_index_from_memory(size_t axis) const {
  const Block& indices = index(axis);
  const int64_t extent = tensor.shape[axis];
  for (size_t lane = 0; lane < size(); ++lane) {
    if (indices.bits[lane] < static_cast<uint64_t>(extent) || indices.present[lane] == 0 || !mask.is_true(lane))
      continue;
    if (run_.is_first(Finding::IndexOutOfRange, op, axis) &&
        run_.dependence.comes_from(op.indices()[axis], [](const ir::Op& source) { return source.is_access(); })) {
      run_.report(
          op,
          {.severity = Severity::Note,
           .message = fmt::format("an index that came from memory is outside axis {} of `{}`, so its lane is "
                                  "absent",
                                  axis, param.name),
           .notes = {
               {Severity::Note, {}, fmt::format("the index is {}, and the extent {}", indices.index(lane), extent)}}});
    }
    return;
  }
}

bool Access::is_in_bounds(size_t lane) const {
  return param.kind == ParamKind::Tensor || (lanes_[lane].offset >= 0 && lanes_[lane].offset < tensor.shape[0]);
}

Place Access::place(size_t lane) const {
  if (!is_in_bounds(lane)) {
    run_.report(op, {.message = fmt::format("{} out of bounds: offset {} of `{}`, which has {} elements",
                                            ir::info(op.kind).name, lanes_[lane].offset, param.name, tensor.shape[0]),
                     .fix = "give the access a mask that is false past the end"});
  }
  return unchecked_place(lane);
}

std::string Access::describe(size_t lane) const {
  std::vector<int64_t> indices(op.indices().size());
  for (size_t axis = 0; axis < indices.size(); ++axis) indices[axis] = index(axis).index(lane);
  return fmt::format("`{}{}`", param.name, spell_indices(indices));
}

}  // namespace tile::interp
