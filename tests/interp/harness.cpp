// Runs kernels from source text on the interpreter.
#include "interp/harness.h"

#include <doctest/doctest.h>

#include "ir/verifier.h"
#include "sema/program.h"
#include "tile/core/elements.h"

namespace tile::interp {

Tensor::Tensor(DType dtype, const std::vector<int64_t>& shape, const Values& values)
    : size_(ir::lane_count(shape)),
      memory_(byte_size(dtype, size_) / 8 + 1),
      argument_(Argument::memory(dtype, memory_.data(), static_cast<int>(shape.size()), shape.data())) {
  REQUIRE((values.empty() || std::ssize(values) == size_));
  for (int64_t at = 0; at < std::ssize(values); ++at) {
    store_element(Scalar::from_double(dtype, values[at]), memory_.data(), at);
  }
}

Values Tensor::values() const {
  Values all(size_);
  for (int64_t at = 0; at < size_; ++at) all[at] = load_element(argument_.dtype, memory_.data(), at).to_double();
  return all;
}

Values noise(DType dtype, int64_t count, uint64_t seed) {
  Values all(count);
  for (double& value : all) {
    seed = seed * 6364136223846793005 + 1442695040888963407;
    value = Scalar::from_double(dtype, static_cast<double>(seed >> 11) * 0x1p-52 - 1).to_double();
  }
  return all;
}

std::string Session::run(const std::string& source, const std::vector<Argument>& arguments, size_t candidate) {
  Sources sources;
  Diagnostics diagnostics;
  const auto program = sema::analyze(sources, sources.add("k.tile", source), {}, diagnostics);
  REQUIRE_MESSAGE(!diagnostics.has_errors(), render(diagnostics, sources));
  const auto kernel = program->build(program->entries().at(0).instances.at(0)->candidates.at(candidate), diagnostics);
  REQUIRE_MESSAGE(kernel, render(diagnostics, sources));
  REQUIRE(ir::verify(*kernel).value_or("") == "");

  const BoundArguments bound(kernel->signature, arguments);
  REQUIRE(bound.check().message() == "");
  const bool finished = interpreter.run(*kernel, bound, diagnostics);
  CHECK(finished == !diagnostics.has_errors());
  return render(diagnostics, sources);
}

Values Session::bounds(const Tensor& tensor) const {
  Values all = tensor.values();
  for (int64_t at = 0; at < std::ssize(all); ++at) all[at] = interpreter.error_bound(tensor, at);
  return all;
}

std::string evaluate(const std::string& expression, const std::string& setup) {
  std::string printed;
  Session session({.print = [&](std::string_view line) { printed += line; }});
  session.run("kernel k() { " + setup + " print(\"\", " + expression + "); }", {});
  return printed.substr(0, printed.size() - 1);
}

}  // namespace tile::interp
