// Line charts as SVG.
#pragma once

#include <string>
#include <vector>

namespace avrflow::papers {

struct Line {
  struct Vertex {
    double x;
    double y;  ///< NaN breaks the line.
  };

  std::string name;  ///< The legend entry; empty for none.
  std::vector<Vertex> vertices;
  double width = 1.5;
  bool is_filled = false;

  /// Adds a disconnected line segment.
  void add_segment(Vertex from, Vertex to);
};

struct Panel {
  std::string title;
  std::string x_label;  ///< If empty, the panel has no axes.
  std::string y_label;
  std::vector<Line> lines;  ///< Colours are assigned by index.
  bool log_x = false;
};

/// Returns an SVG grid of `panels` with `column_count` columns; `row_height` is in pixels.
std::string render_figure(const std::vector<Panel>& panels, int column_count, int row_height);

}  // namespace avrflow::papers
