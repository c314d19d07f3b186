// Draws line charts, side by side, as SVG.
#pragma once

#include <string>
#include <vector>

namespace tile::roofline {

struct Chart {
  struct Axis {
    std::string title;
    bool logarithmic = false;         ///< Then points that are not positive are left out. Otherwise it starts at 0.
    std::vector<std::string> labels;  ///< If any, the values are 0, 1, ..., and these name them.
  };

  enum class Style : uint8_t { Measured, Limit, Dots, Rings };

  struct Point {
    double x = 0;
    double y = 0;
    std::string tip;  ///< Shown under the pointer.
  };

  struct Series {
    std::string name;  ///< For the legend, which skips those with none.
    Style style = Style::Measured;
    size_t colour = 0;
    std::vector<Point> points;
  };

  std::string title;
  Axis x;
  Axis y;
  std::vector<Series> series;
};

/// Any text is safe in any field.
std::string to_svg(const std::string& title, const std::string& subtitle, const std::vector<Chart>& charts);

}  // namespace tile::roofline
