// Works out the C++ functions through which a program calls a plan's entries.
#include "emit/launchers.h"

#include <algorithm>

#include "lower/names.h"
#include "tile/core/concat.h"

namespace tile::emit {
namespace {

std::string element_type(DType dtype) {
  if (dtype == DType::Bool) return "bool";
  if (dtype == DType::F32) return "float";
  if (dtype == DType::F64) return "double";
  if (is_float(dtype) || is_storage(dtype)) return concat("tile::", name_of(dtype));
  return concat(is_signed(dtype) ? "std::int" : "std::uint", bit_width(dtype), "_t");
}

std::string parameter_type(const Param& param) {
  if (param.kind == ParamKind::Scalar) return element_type(param.dtype);
  const std::string element = concat(param.is_mut ? "" : "const ", element_type(param.dtype));
  if (param.kind == ParamKind::Pointer) return concat("tile::Span<", element, ">");
  return concat(param.optional ? "tile::OptionalView<" : "tile::View<", element, ", ", param.shape.size(), ">");
}

/// The narrowest type that holds the selector's value in every instance.
std::string selector_type(const plan::Plan& plan, const plan::Entry& entry, size_t selector) {
  const auto always = [&](bool (*test)(const plan::Choice&)) {
    return std::all_of(entry.instances.begin(), entry.instances.end(),
                       [&](int index) { return test(plan.instances[index].choices[selector]); });
  };
  if (always([](const plan::Choice& choice) { return choice.text == "true" || choice.text == "false"; })) return "bool";
  if (always([](const plan::Choice& choice) { return choice.number && !choice.number->is_float; }))
    return "std::int64_t";
  if (always([](const plan::Choice& choice) { return choice.number.has_value(); })) return "double";
  if (always([](const plan::Choice& choice) { return parse_dtype(choice.text).has_value(); })) return "tile::DType";
  return "const char*";
}

Launcher launcher_of(const plan::Plan& plan, int entry_index, const Signature& signature) {
  const plan::Entry& entry = plan.entries[entry_index];
  Launcher launcher{entry_index, cpp_name(entry.name)};
  NameScopes names;
  for (const Param& param : signature.params) {
    launcher.parameters.push_back({parameter_type(param), names.fresh(cpp_name(param.name))});
  }
  for (size_t index = 0; index < entry.selectors.size(); ++index) {
    launcher.parameters.push_back({selector_type(plan, entry, index), names.fresh(cpp_name(entry.selectors[index]))});
  }
  launcher.stream_name = names.fresh("stream");
  return launcher;
}

}  // namespace

std::string Launcher::declaration(bool with_default) const {
  constexpr size_t line_limit = 112;  // Leaves room for what follows it.
  std::vector<std::string> parts;
  parts.reserve(parameters.size() + 1);
  for (const Parameter& parameter : parameters) parts.push_back(concat(parameter.type, " ", parameter.name));
  parts.push_back(concat("tile::Stream ", stream_name, with_default ? " = {}" : ""));
  std::string one_line = concat("tile::Status ", name, "(", join(parts, ", "), ")");
  return one_line.size() <= line_limit ? one_line
                                       : concat("tile::Status ", name, "(\n    ", join(parts, ",\n    "), ")");
}

std::vector<Launcher> launchers(const plan::Plan& plan) {
  std::vector<Launcher> all;
  for (int entry = 0; entry < static_cast<int>(plan.entries.size()); ++entry) {
    for (const int instance : plan.entries[entry].instances) {
      const Launcher wanted = launcher_of(plan, entry, plan.instances[instance].signature);
      const auto same = std::find_if(all.begin(), all.end(), [&wanted](const Launcher& other) {
        return other.entry == wanted.entry && other.parameters == wanted.parameters;
      });
      (same == all.end() ? all.emplace_back(wanted) : *same).instances.push_back(instance);
    }
  }
  return all;
}

}  // namespace tile::emit
