// Plots benchmarks: each one's rate along a sweep, and its place under the roofline.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "roofline/roofline.h"

namespace tile::roofline {

struct Benchmark {
  Work work;
  Bound bound;
  std::optional<double> measured_seconds;

  /// The measurement, or else the bound.
  double seconds() const { return measured_seconds.value_or(bound.seconds()); }
  double per_second(double amount) const { return seconds() > 0 ? amount / seconds() : 0; }
  double gigabytes_per_second() const { return per_second(work.bytes) / 1e9; }
  double teraflops() const { return per_second(work.operations()) / 1e12; }
  double share_of_roofline() const { return per_second(bound.seconds()); }
};

struct PlotPoint {
  std::string series;  ///< The kernel, and whatever else is the same along one line.
  std::string step;    ///< Its value of what the sweep varies.
  Benchmark benchmark;
};

/// An SVG image. With no `swept` name, it has only the roofline. Either all points were measured, or none.
std::string plot(const std::string& title, const std::string& swept, const std::vector<PlotPoint>& points,
                 const Peaks& peaks);

}  // namespace tile::roofline
