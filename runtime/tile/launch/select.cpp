// Picks the instance and the variant that a launch's arguments ask for.
#include "tile/launch/select.h"

#include <algorithm>

#include "tile/core/concat.h"

namespace tile {
namespace {

bool choices_match(const plan::Instance& instance, Arguments arguments) {
  const size_t first = instance.signature.params.size();
  for (size_t index = 0; index < instance.choices.size(); ++index) {
    if (!instance.choices[index].matches(arguments[first + index])) return false;
  }
  return true;
}

bool types_match(const plan::Instance& instance, Arguments arguments) {
  const std::vector<Param>& params = instance.signature.params;
  return std::equal(params.begin(), params.end(), arguments.begin(), [](const Param& param, const Argument& given) {
    return !given.given() || given.dtype == param.dtype;
  });
}

std::string selector_text(const plan::Entry& entry, Arguments arguments) {
  const Argument* given = arguments.end() - entry.selectors.size();
  return join(entry.selectors, " ", [&given](const std::string& name) {
    const Argument& value = *given++;
    return concat(name, "=", value.word != nullptr ? value.word : value.scalar().to_string());
  });
}

/// Explains by the instances that come closest: the right selectors first, and then the right types.
Status no_instance(const plan::Plan& plan, const plan::Entry& entry, Arguments arguments) {
  std::vector<const plan::Instance*> near;
  near.reserve(entry.instances.size());
  for (const int index : entry.instances) near.push_back(&plan.instances[index]);
  const auto narrow = [&](bool (*keeps)(const plan::Instance&, Arguments)) {
    const auto end =
        std::stable_partition(near.begin(), near.end(), [&](auto* each) { return keeps(*each, arguments); });
    if (end == near.begin()) return false;
    near.erase(end, near.end());
    return true;
  };
  if (!narrow(choices_match)) {
    const std::string labels = join(near, "; ", [](auto* each) { return each->label; });
    return {Status::Code::InvalidArgument,
            concat(entry.name, ": it was not compiled for ", selector_text(entry, arguments), ", only for ", labels)};
  }
  narrow(types_match);
  std::vector<Status> reasons(near.size());
  for (size_t index = 0; index < near.size(); ++index)
    BoundArguments(near[index]->signature, arguments).matches(&reasons[index]);
  const auto differs = [&reasons](const Status& reason) { return reason.message() != reasons[0].message(); };
  if (std::none_of(reasons.begin(), reasons.end(), differs)) return reasons[0];
  std::string message = concat(entry.name, ": no @specialize instance takes these arguments");
  for (size_t index = 0; index < near.size(); ++index) {
    message += concat("\n  ", near[index]->label, reasons[index].message().substr(entry.name.size()));
  }
  return {Status::Code::InvalidArgument, message};
}

int shared_bytes_of(const plan::Variant& variant) {
  int most = 0;
  for (const plan::Step& step : variant.steps) {
    if (const auto* kernel = std::get_if<plan::KernelStep>(&step)) most = std::max(most, kernel->call.shared_bytes);
  }
  return most;
}

}  // namespace

Status select_instance(const plan::Plan& plan, const plan::Entry& entry, Arguments arguments, int& instance) {
  const size_t count = plan.instances[entry.instances.front()].signature.params.size() + entry.selectors.size();
  if (arguments.size() != count) {
    return {Status::Code::InvalidArgument,
            concat(entry.name, ": it takes ", count, " arguments, not ", arguments.size())};
  }
  for (const int index : entry.instances) {
    const plan::Instance& each = plan.instances[index];
    if (!choices_match(each, arguments) || !BoundArguments(each.signature, arguments).matches()) continue;
    instance = index;
    return {};
  }
  return no_instance(plan, entry, arguments);
}

bool Situation::allows(const plan::Variant& variant) const {
  return arguments.first_unmet(variant.requirements) == nullptr && shared_bytes_of(variant) <= shared_bytes &&
         std::all_of(variant.guards.begin(), variant.guards.end(),
                     [this](const Expr& guard) { return arguments.holds(guard); });
}

std::vector<const plan::Variant*> Situation::contenders() const {
  std::vector<const plan::Variant*> all;
  for (const plan::Variant& variant : instance.variants) {
    if ((all.empty() || variant.size_class == all.front()->size_class) && allows(variant)) all.push_back(&variant);
  }
  return all;
}

std::vector<const plan::Variant*> Situation::rivals() const {
  std::vector<const plan::Variant*> all;
  for (const plan::Variant& variant : instance.variants) {
    if (is_rival(variant, all.empty() ? variant : *all.front())) all.push_back(&variant);
  }
  return all;
}

Status Situation::no_variant() const {
  const std::string& name = instance.signature.name;
  int least_shared = INT_MAX;
  const Requirement* unmet = nullptr;
  for (const plan::Variant& variant : instance.variants) {
    unmet = arguments.first_unmet(variant.requirements);
    if (unmet == nullptr) least_shared = std::min(least_shared, shared_bytes_of(variant));
  }
  if (least_shared == INT_MAX && unmet != nullptr) return arguments.unmet(*unmet);
  if (least_shared != INT_MAX && least_shared > shared_bytes) {
    return {Status::Code::Unavailable,
            concat(name, ": it needs ", least_shared, " bytes of shared memory, and this GPU has ", shared_bytes,
                   "; add the GPU's own architecture to -arch")};
  }
  return {Status::Code::Unavailable, concat(name, ": none of the variants that were asked for takes these arguments")};
}

const plan::Variant* pick_variant(const Situation& situation) {
  for (const plan::Variant& variant : situation.instance.variants) {
    if (situation.allows(variant)) return &variant;
  }
  return nullptr;
}

}  // namespace tile
