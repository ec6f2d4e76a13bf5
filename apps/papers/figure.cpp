#include "apps/papers/figure.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>

namespace avrflow::papers {
namespace {

constexpr int page_width = 880;
/// From the colour-blind-safe palette of Okabe and Ito.
constexpr std::array colours{"#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00"};

std::string format_text_element(double x, double y, std::string_view style,
                                std::string_view content) {
  std::string escaped;
  for (const char c : content)
    escaped += c == '<' ? "&lt;" : c == '>' ? "&gt;" : c == '&' ? "&amp;" : std::string(1, c);
  return fmt::format("<text x='{:.0f}' y='{:.0f}' {}>{}</text>\n", x, y, style, escaped);
}

/// Maps the range of the included values to the pixels from `first_pixel` to `last_pixel`.
struct AxisScale {
  double first_pixel;
  double last_pixel;
  bool is_logarithmic = false;
  double min_value = INFINITY;
  double max_value = -INFINITY;

  double transform_value(double value) const { return is_logarithmic ? std::log10(value) : value; }
  void include_value(double value) {
    min_value = std::min(min_value, transform_value(value));
    max_value = std::max(max_value, transform_value(value));
  }
  double map_to_pixel(double value) const {
    return std::lerp(first_pixel, last_pixel,
                     max_value > min_value
                         ? (transform_value(value) - min_value) / (max_value - min_value)
                         : 0.5);
  }
  std::vector<double> compute_ticks() const {
    std::vector<double> values;
    if (!(max_value > min_value)) return values;
    const double min_step = (max_value - min_value) * 36 / std::abs(last_pixel - first_pixel);
    const double power = std::pow(10, std::floor(std::log10(min_step)));
    const double step = is_logarithmic ? 1
                                       : power * (min_step > 5 * power   ? 10
                                                  : min_step > 2 * power ? 5
                                                                         : 2);
    for (auto i = std::lround(std::ceil(min_value / step - 1e-6)); i <= max_value / step + 1e-6;
         ++i)
      values.push_back(is_logarithmic ? std::pow(10, i) : i * step);
    return values;
  }
};

std::string draw_axes(const Panel& panel, const AxisScale& x, const AxisScale& y) {
  std::string svg;
  std::string grid;
  for (const double tick : x.compute_ticks()) {
    grid += fmt::format("M{:.1f} {}V{}", x.map_to_pixel(tick), y.first_pixel, y.last_pixel);
    svg += format_text_element(x.map_to_pixel(tick), y.first_pixel + 14, "text-anchor='middle'",
                               fmt::format("{:.7g}", tick));
  }
  for (const double tick : y.compute_ticks()) {
    grid += fmt::format("M{} {:.1f}H{}", x.first_pixel, y.map_to_pixel(tick), x.last_pixel);
    svg += format_text_element(x.first_pixel - 5, y.map_to_pixel(tick) + 4, "text-anchor='end'",
                               fmt::format("{:.7g}", tick));
  }
  return svg + fmt::format("<path d='{}' stroke='#ddd'/>\n", grid) +
         format_text_element((x.first_pixel + x.last_pixel) / 2, y.first_pixel + 29,
                             "text-anchor='middle'", panel.x_label) +
         format_text_element(-(y.first_pixel + y.last_pixel) / 2, x.first_pixel - 42,
                             "text-anchor='middle' transform='rotate(-90)'", panel.y_label);
}

std::string draw_panel(const Panel& panel, AxisScale x, AxisScale y) {
  for (const Line& line : panel.lines)
    for (const auto& vertex : line.vertices)
      if (!std::isnan(vertex.y)) x.include_value(vertex.x), y.include_value(vertex.y);
  std::string svg =
      format_text_element(x.first_pixel, y.last_pixel - 9, "font-weight='bold'", panel.title);
  if (!panel.x_label.empty()) svg += draw_axes(panel, x, y);
  std::string legend;
  double legend_y = y.last_pixel;
  for (std::size_t i = 0; i < panel.lines.size(); ++i) {
    const Line& line = panel.lines[i];
    const char* const colour = colours.at(i % colours.size());
    std::string path;
    bool continues_path = false;
    for (const auto& vertex : line.vertices) {
      if (!std::isnan(vertex.y))
        path += fmt::format("{}{:.1f} {:.1f}", continues_path ? ' ' : 'M', x.map_to_pixel(vertex.x),
                            y.map_to_pixel(vertex.y));
      continues_path = !std::isnan(vertex.y);
    }
    svg +=
        fmt::format("<path d='{}' stroke='{}' stroke-width='{}' fill='{}' fill-opacity='0.3'/>\n",
                    path, colour, line.width, line.is_filled ? colour : "none");
    if (line.name.empty()) continue;
    legend_y += 15;
    legend += format_text_element(x.last_pixel - 6, legend_y,
                                  "text-anchor='end' stroke='white' stroke-width='5'", line.name);
    legend += format_text_element(x.last_pixel - 6, legend_y,
                                  fmt::format("text-anchor='end' fill='{}'", colour), line.name);
  }
  return svg + legend;
}

}  // namespace

void Line::add_segment(Vertex from, Vertex to) {
  vertices.insert(vertices.end(), {from, to, {0, NAN}});
}

std::string render_figure(const std::vector<Panel>& panels, int column_count, int row_height) {
  const int panel_count = static_cast<int>(panels.size());
  const int panel_width = page_width / column_count;
  std::string svg = fmt::format(
      "<svg xmlns='http://www.w3.org/2000/svg' width='{0}' height='{1}' viewBox='0 0 {0} {1}' "
      "font-family='sans-serif' font-size='12' stroke-linejoin='round'>\n"
      "<rect width='{0}' height='{1}' fill='white'/>\n",
      page_width, (panel_count + column_count - 1) / column_count * row_height);
  for (int i = 0; i < panel_count; ++i) {
    const int left = i % column_count * panel_width;
    const int top = i / column_count * row_height;
    svg += draw_panel(panels[i], {left + 60.0, left + panel_width - 20.0, panels[i].log_x},
                      {top + row_height - 38.0, top + 28.0});
  }
  return svg + "</svg>\n";
}

}  // namespace avrflow::papers
