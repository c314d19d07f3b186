// Matches a selector's value to an instance.
#include "tile/core/plan.h"

#include <charconv>

namespace tile::plan {

Choice Choice::parse(std::string_view text) {
  Choice choice{std::string(text), std::nullopt};
  const auto reads_as = [text](auto& value) {
    const std::from_chars_result result = std::from_chars(text.data(), text.data() + text.size(), value);
    return result.ec == std::errc() && result.ptr == text.data() + text.size();
  };
  Number number;
  if (text == "true" || text == "false") {
    choice.number = Number{false, text == "true", 0};
  } else if (reads_as(number.integer)) {
    choice.number = number;
  } else if (reads_as(number.real)) {
    choice.number = Number{true, 0, number.real};
  }
  return choice;
}

bool Choice::matches(const Argument& given) const {
  if (given.kind == Argument::Kind::Word) return given.word != nullptr && text == given.word;
  if (given.kind != Argument::Kind::Scalar || !number) return false;
  const Number value = Number::of(given.scalar());
  return value.is_float || number->is_float ? value.to_double() == number->to_double()
                                            : value.integer == number->integer;
}

}  // namespace tile::plan
