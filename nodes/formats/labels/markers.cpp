// BrainVision markers. "Mk2=Stimulus,S  1,1501,1,0" has a type, description and 1-based position.
#include "nodes/formats/io/line_reader.hpp"
#include "nodes/formats/io/text.hpp"
#include "nodes/formats/labels/label_list.hpp"

namespace avrflow {

void read_markers(InputPtr input, LabelList& list) {
  LineReader lines(std::move(input), list.options.encoding);
  std::vector<std::string_view> fields;
  while (const auto line = lines.read_line()) {
    if (!line->starts_with("Mk")) continue;
    split_cells(line->substr(line->find('=') + 1), ',', fields);
    fields.resize(4);
    const auto position = parse_integer(fields[2]);
    const Index length = parse_integer(fields[3]).value_or(1);
    if (!position || *position < 0 || *position > unbounded_end || length > unbounded_end)
      fail(lines.get_location(), "expected a marker with a position, not {}",
           quote_for_message(*line));
    if (fields[0] == "Bad Interval")
      list.ignore_range({*position - 1, *position - 1 + std::max<Index>(length, 0)});
    else if (fields[0] != "New Segment")
      list.add_label(*position - 1, convert_to_utf8(fields[1].empty() ? fields[0] : fields[1]), 1,
                     length > 1 ? length : 0);
  }
}

}  // namespace avrflow
