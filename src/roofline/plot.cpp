// Plots benchmarks.
#include "roofline/plot.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "roofline/chart.h"

namespace tile::roofline {
namespace {

using Style = Chart::Style;

/// Gives the place of `name`, which is added if it is new.
size_t intern(std::vector<std::string>& names, const std::string& name) {
  const size_t place = std::find(names.begin(), names.end(), name) - names.begin();
  if (place == names.size()) names.push_back(name);
  return place;
}

std::string tip_of(const PlotPoint& point) {
  const Benchmark& benchmark = point.benchmark;
  return fmt::format("{} {}: {:.4g} us, {:.4g} GB/s, {:.4g} TFLOP/s", point.series, point.step,
                     benchmark.seconds() * 1e6, benchmark.gigabytes_per_second(), benchmark.teraflops());
}

Chart sweep_chart(const std::string& swept, const std::vector<PlotPoint>& points, bool measured) {
  const bool by_compute = std::any_of(points.begin(), points.end(),
                                      [](const PlotPoint& each) { return !each.benchmark.bound.is_memory(); });
  const auto rate = [by_compute](const Benchmark& each) {
    return by_compute ? each.teraflops() : each.gigabytes_per_second();
  };
  Chart chart{"Sweep", {swept}, {by_compute ? "TFLOP/s" : "GB/s"}};
  std::vector<std::string> names;
  for (const PlotPoint& point : points) {
    const size_t line = intern(names, point.series);
    if (chart.series.size() == 2 * line) {
      chart.series.push_back({point.series + ", roofline bound", Style::Limit, line});
      chart.series.push_back(
          {measured ? point.series + ", measured" : "", measured ? Style::Measured : Style::Rings, line});
    }
    const auto x = static_cast<double>(intern(chart.x.labels, point.step));
    chart.series[2 * line].points.push_back({x, rate({point.benchmark.work, point.benchmark.bound})});
    chart.series[2 * line + 1].points.push_back({x, rate(point.benchmark), tip_of(point)});
  }
  return chart;
}

/// Spans whole decades, which take in the ridge and all the points.
Chart::Series roof(const Chart::Series& marks, double peak, double terabytes) {
  const double ridge = peak / terabytes;
  double least = ridge / 10;
  double most = ridge * 2;
  for (const Chart::Point& point : marks.points) {
    least = std::min(least, point.x / 2);
    most = std::max(most, point.x * 2);
  }
  least = std::pow(10, std::floor(std::log10(least)));
  most = std::pow(10, std::ceil(std::log10(most)));
  return {fmt::format("roof: {:.4g} GB/s and {:.3g} TFLOP/s", terabytes * 1e3, peak),
          Style::Limit,
          marks.colour,
          {{least, least * terabytes}, {ridge, peak}, {most, peak}}};
}

Chart roofline_chart(const std::vector<PlotPoint>& points, const Peaks& peaks, bool measured) {
  Chart chart{"Roofline", {"operations a byte", true}, {"TFLOP/s", true}};
  std::vector<std::string> names;
  std::vector<Chart::Series> marks;
  std::vector<double> peak_teraflops;  // For each line's own mix of operations.
  for (const PlotPoint& point : points) {
    const Benchmark& benchmark = point.benchmark;
    const size_t line = intern(names, point.series);
    if (marks.size() == line) marks.push_back({point.series, measured ? Style::Dots : Style::Rings, line});
    peak_teraflops.resize(marks.size());
    const double operations = benchmark.work.operations();
    if (operations == 0 || benchmark.work.bytes == 0) continue;
    marks[line].points.push_back({operations / benchmark.work.bytes, benchmark.teraflops(), tip_of(point)});
    peak_teraflops[line] = std::max(peak_teraflops[line], operations / benchmark.bound.compute_seconds / 1e12);
  }
  std::vector<std::string> roofs;
  for (Chart::Series& line : marks) {
    const double peak =
        line.points.empty() ? peaks.operations[static_cast<int>(Pipe::F32)] / 1e12 : peak_teraflops[line.colour];
    const Chart::Series own = roof(line, peak, peaks.bytes / 1e12);
    const size_t place = intern(roofs, own.name);
    if (place == chart.series.size()) chart.series.push_back(own);
    std::vector<Chart::Point>& shared =
        chart.series[place].points;  // Lines with one roof draw it once, wide enough for all.
    if (own.points.front().x < shared.front().x) shared.front() = own.points.front();
    if (own.points.back().x > shared.back().x) shared.back() = own.points.back();
    line.name += line.points.empty() ? ": no arithmetic to show" : measured ? ", measured" : ", roofline bound";
  }
  chart.series.insert(chart.series.end(), marks.begin(), marks.end());
  return chart;
}

}  // namespace

std::string plot(const std::string& title, const std::string& swept, const std::vector<PlotPoint>& points,
                 const Peaks& peaks) {
  const bool measured = !points.empty() && points.front().benchmark.measured_seconds;
  std::vector<Chart> charts;
  if (!swept.empty()) charts.push_back(sweep_chart(swept, points, measured));
  charts.push_back(roofline_chart(points, peaks, measured));
  const std::string subtitle = measured ? fmt::format("Measured on the {}, with a cold L2 cache", peaks.gpu)
                                        : fmt::format("A bound for the {}, and not a measurement", peaks.gpu);
  return to_svg(title, peaks.estimated ? subtitle + ". Its peak rates are estimated" : subtitle, charts);
}

}  // namespace tile::roofline
