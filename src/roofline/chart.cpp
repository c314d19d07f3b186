// Draws line charts as SVG.
#include "roofline/chart.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "tile/core/concat.h"

namespace tile::roofline {
namespace {

// In pixels.
constexpr double chart_width = 580;
constexpr double left = 76;
constexpr double right = 550;
constexpr double top = 104;
constexpr double bottom = 404;
constexpr double legend_top = 470;
constexpr double legend_line = 19;
constexpr double letter_width = 7;

constexpr std::string_view colours[] = {"#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#555555"};

/// What is not printable ASCII becomes `?`, since XML can hold neither control characters nor broken UTF-8.
std::string escaped(std::string_view text) {
  std::string result;
  for (const char c : text) {
    const bool is_markup = c == '<' || c == '>' || c == '&';
    result += is_markup ? concat("&#", int{c}, ";") : std::string(1, c >= ' ' && c <= '~' ? c : '?');
  }
  return result;
}

std::string text_at(double x, double y, std::string_view text, std::string_view attributes = "") {
  return fmt::format("<text x=\"{:.1f}\" y=\"{:.1f}\" {}>{}</text>\n", x, y, attributes, escaped(text));
}

std::string rule(double x1, double y1, double x2, double y2) {
  return fmt::format("<path d=\"M{:.1f} {:.1f}L{:.1f} {:.1f}\" stroke=\"#e4e4e4\"/>\n", x1, y1, x2, y2);
}

/// Maps one axis's values to pixels, and picks round numbers to mark.
class Scale {
 public:
  struct Tick {
    double value = 0;
    std::string label;
  };

  Scale(const Chart::Axis& axis, std::vector<double> values, double from, double to)
      : logarithmic_(axis.logarithmic), from_(from), to_(to) {
    std::erase_if(values, [this](double value) { return !shows(value); });
    if (values.empty()) values = {1};
    const auto [least, most] = std::minmax_element(values.begin(), values.end());
    if (!axis.labels.empty()) {
      mark_labels(axis.labels);
    } else if (logarithmic_) {
      mark_decades(*least, *most);
    } else {
      mark_steps(*most > 0 ? *most : 1);
    }
  }

  bool shows(double value) const { return std::isfinite(value) && (!logarithmic_ || value > 0); }
  double operator()(double value) const {
    return from_ + (to_ - from_) * ((logarithmic_ ? std::log10(value) : value) - lo_) / (hi_ - lo_);
  }
  const std::vector<Tick>& ticks() const { return ticks_; }

 private:
  void mark(double value) { ticks_.push_back({value, fmt::format("{:g}", value)}); }

  void mark_labels(const std::vector<std::string>& labels) {
    lo_ = -0.5;
    hi_ = static_cast<double>(labels.size()) - 0.5;
    size_t longest = 0;
    for (const std::string& label : labels) longest = std::max(longest, label.size());
    const auto every = static_cast<size_t>(
        std::ceil(static_cast<double>((longest + 1) * labels.size()) * letter_width / (to_ - from_)));
    for (size_t index = 0; index < labels.size(); index += every)
      ticks_.push_back({static_cast<double>(index), labels[index]});
  }

  void mark_decades(double least, double most) {
    const int first = static_cast<int>(std::floor(std::log10(least) + 1e-9));
    const int last = std::max(static_cast<int>(std::ceil(std::log10(most) - 1e-9)), first + 1);
    lo_ = first;
    hi_ = last;
    for (int power = first; power <= last; power += (last - first) / 9 + 1) mark(std::pow(10, power));
  }

  void mark_steps(double most) {
    const double decade = std::pow(10, std::floor(std::log10(most / 6)));
    const double step = decade * (most <= 12 * decade ? 2 : most <= 30 * decade ? 5 : 10);
    const int steps = static_cast<int>(most / step) + 1;
    hi_ = steps * step;
    for (int index = 0; index <= steps; ++index) mark(index * step);
  }

  bool logarithmic_;
  double from_;
  double to_;
  double lo_ = 0;
  double hi_ = 1;
  std::vector<Tick> ticks_;
};

std::vector<double> values_of(const Chart& chart, double Chart::Point::*which) {
  std::vector<double> values;
  for (const Chart::Series& series : chart.series) {
    for (const Chart::Point& point : series.points) values.push_back(point.*which);
  }
  return values;
}

/// `line` and `marks` are in pixels.
std::string drawn(const Chart::Series& series, const std::vector<Chart::Point>& line,
                  const std::vector<Chart::Point>& marks) {
  const std::string_view colour = colours[series.colour % std::size(colours)];
  const bool is_limit = series.style == Chart::Style::Limit;
  std::string svg;
  if (is_limit || series.style == Chart::Style::Measured) {
    svg = fmt::format(
        "<polyline points=\"{}\" fill=\"none\" stroke=\"{}\" stroke-width=\"{}\"{}/>\n",
        join(line, " ", [](const Chart::Point& point) { return fmt::format("{:.1f},{:.1f}", point.x, point.y); }),
        colour, is_limit ? 1.5 : 2, is_limit ? " stroke-dasharray=\"6 4\"" : "");
  }
  if (is_limit) return svg;
  for (const Chart::Point& point : marks) {
    svg += fmt::format(
        "<circle cx=\"{:.1f}\" cy=\"{:.1f}\" r=\"4\" fill=\"{}\" stroke=\"{}\" "
        "stroke-width=\"1.5\"><title>{}</title></circle>\n",
        point.x, point.y, series.style == Chart::Style::Rings ? "white" : colour, colour, escaped(point.tip));
  }
  return svg;
}

std::string frame(const Chart& chart, const Scale& x, const Scale& y) {
  std::string svg = text_at(left, top - 14, chart.title, R"(font-weight="bold" font-size="14")");
  for (const Scale::Tick& tick : x.ticks()) {
    svg += rule(x(tick.value), top, x(tick.value), bottom) +
           text_at(x(tick.value), bottom + 18, tick.label, R"(text-anchor="middle")");
  }
  for (const Scale::Tick& tick : y.ticks()) {
    svg += rule(left, y(tick.value), right, y(tick.value)) +
           text_at(left - 8, y(tick.value) + 4, tick.label, R"(text-anchor="end")");
  }
  return concat(
      svg, fmt::format("<path d=\"M{} {}V{}H{}\" fill=\"none\" stroke=\"#444\"/>\n", left, top, bottom, right),
      text_at((left + right) / 2, bottom + 40, chart.x.title, R"(text-anchor="middle")"),
      text_at(-(top + bottom) / 2, 22, chart.y.title, R"svg(text-anchor="middle" transform="rotate(-90)")svg"));
}

/// Raises `height` to what its legend needs.
std::string drawn(const Chart& chart, double& height) {
  const Scale x(chart.x, values_of(chart, &Chart::Point::x), left, right);
  const Scale y(chart.y, values_of(chart, &Chart::Point::y), bottom, top);
  std::string svg = frame(chart, x, y);
  double legend = legend_top;
  for (const Chart::Series& series : chart.series) {
    std::vector<Chart::Point> pixels;
    for (const Chart::Point& point : series.points) {
      if (x.shows(point.x) && y.shows(point.y)) pixels.push_back({x(point.x), y(point.y), point.tip});
    }
    svg += drawn(series, pixels, pixels);
    if (series.name.empty()) continue;
    svg += drawn(series, {{left, legend}, {left + 28, legend}}, {{left + 14, legend}}) +
           text_at(left + 36, legend + 4, series.name);
    legend += legend_line;
  }
  height = std::max(height, legend);
  return svg;
}

}  // namespace

std::string to_svg(const std::string& title, const std::string& subtitle, const std::vector<Chart>& charts) {
  double width = 0;
  double height = legend_top;
  std::string body =
      text_at(20, 30, title, R"(font-weight="bold" font-size="17")") + text_at(20, 52, subtitle, R"(fill="#555")");
  for (const Chart& chart : charts) {
    body += fmt::format("<g transform=\"translate({})\">\n{}</g>\n", width, drawn(chart, height));
    width += chart_width;
  }
  width = std::max({width, 40 + letter_width * static_cast<double>(subtitle.size()),
                    40 + 1.5 * letter_width * static_cast<double>(title.size())});
  return fmt::format(
      "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"{0}\" height=\"{1}\" viewBox=\"0 0 {0} {1}\" "
      "font-family=\"sans-serif\" font-size=\"12\" fill=\"#222\">\n<rect width=\"{0}\" height=\"{1}\" "
      "fill=\"white\"/>\n{2}</svg>\n",
      width, height, body);
}

}  // namespace tile::roofline
