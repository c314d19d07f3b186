#include "sema/ptx.h"

#include <algorithm>
#include <array>

#include "sema/annotations.h"
#include "sema/convert.h"
#include "sema/evaluator.h"
#include "sema/shapes.h"

namespace tile::sema {
namespace {

/// The text goes into a C++ string literal, and may name %0, the result, and then one operand for each parameter.
void check_text(Emitter& e, std::string_view text, size_t parameters) {
  const auto is_digit = [](char c) { return c >= '0' && c <= '9'; };
  const auto is_plain = [](char c) {
    return (c >= ' ' && c <= '~' && c != '"' && c != '\\') || c == '\n' || c == '\t';
  };
  if (!std::all_of(text.begin(), text.end(), is_plain) || text.find("??") != std::string_view::npos)
    e.fail(Diag::PtxText);
  bool writes_result = false;
  for (size_t i = text.find('%'); i != std::string_view::npos; i = text.find('%', i)) {
    const size_t start = ++i;
    if (i < text.size() && text[i] == '%') {
      ++i;
      continue;
    }
    size_t operand = 0;
    for (; i < text.size() && is_digit(text[i]); ++i)
      operand = std::min(operand * 10 + (text[i] - '0'), parameters + 1);
    if (operand > parameters) e.fail(Diag::PtxOperand, text.substr(start, i - start), parameters);
    writes_result |= i > start && operand == 0;
  }
  if (!writes_result) e.fail(Diag::PtxNoResult);
}

PtxForm read_form(Evaluator& evaluator, const ast::Annotation& annotation, size_t parameters) {
  Emitter& e = evaluator.emitter();
  e.at = annotation.range;
  const std::vector<Argument> arguments = evaluator.evaluate_arguments(annotation.arguments);
  const std::array<Parameter, 2> expected{{{"text"}, {"arch", true, true}}};
  const std::vector<const Argument*> matched = match_arguments(e, "@ptx", expected, arguments);
  e.at = matched[0]->range;
  PtxForm form{std::string(expect<Text>(e, matched[0]->value, "a string").text)};
  check_text(e, form.text, parameters);
  if (matched[1] != nullptr) {
    e.at = matched[1]->range;
    form.sm = to_architecture(e, matched[1]->value);
  }
  return form;
}

}  // namespace

std::vector<PtxForm> read_ptx_forms(Evaluator& evaluator, const ast::Function& function) {
  check_annotations(evaluator, function);
  std::vector<PtxForm> forms;
  for (const ast::Annotation* annotation : annotations_named(function, "ptx")) {
    evaluator.attempt([&] { forms.push_back(read_form(evaluator, *annotation, function.params.size())); });
  }
  std::stable_sort(forms.begin(), forms.end(), [](const PtxForm& a, const PtxForm& b) { return a.sm > b.sm; });
  return forms;
}

Value apply_ptx(Emitter& e, std::span<const PtxForm> forms, int sm, const Value& result, std::vector<Value> arguments) {
  const auto form = std::find_if(forms.begin(), forms.end(), [&](const PtxForm& each) { return each.sm <= sm; });
  if (form == forms.end() || result.is<Constant>()) return result;
  arguments.insert(arguments.begin(), result);
  std::vector<ir::ValueId> operands;
  for (const Value& operand : arguments) {
    if (!operand.is_number() || bit_width(natural_type(operand)) < 16) e.fail(Diag::PtxType, operand);
    check_stretches(e, shape_of(operand), shape_of(result));
    operands.push_back(to_block(e, operand).id);
  }
  return e.emit(ir::OpKind::Ptx, std::move(operands), natural_type(result), shape_of(result), {.text = form->text});
}

}  // namespace tile::sema
