#include "apps/cli/score_table.hpp"

#include "apps/cli/help.hpp"
#include "nodes/formats/io/text.hpp"

namespace avrflow::cli {
namespace {

std::string format_metric(double number, int decimal_count = 4) {
  return std::isnan(number) ? "-" : fmt::format("{:.{}f}", number, decimal_count);
}

std::string format_confusion(const Score& score) {
  StringList names;
  for (const auto& [name, counts] : score.classes)
    names.push_back(replace_control_characters(name));
  names.emplace_back("none");
  std::vector<StringList> table{{"label \\ detected"}};
  table[0].insert(table[0].end(), names.begin(), names.end());
  for (std::size_t i = 0; i < score.confusion.size(); ++i) {
    if (i % names.size() == 0) table.push_back({names[i / names.size()]});
    table.back().push_back(i + 1 < score.confusion.size() ? std::to_string(score.confusion[i])
                                                          : "-");
  }
  return "\nConfusion matrix:\n" + format_table(table, 1);
}

}  // namespace

std::string format_score_table(const Score& score) {
  Score::NamedCounts rows = score.recordings.size() > 1 ? score.recordings : Score::NamedCounts();
  for (const auto& [name, counts] : score.classes) rows.emplace_back("class " + name, counts);
  rows.emplace_back("total", score.total);

  std::vector<StringList> table{{"", "labels", "hits", "misses", "false alarms", "multiples",
                                 "precision", "recall", "F1", "AVR"}};
  if (score.overlap) {
    std::erase(table[0], "multiples");
    table[0].insert(table[0].end(), {"start error", "end error", "time F1"});
  }
  for (const auto& [name, c] : rows) {
    StringList& row = table.emplace_back(StringList{replace_control_characters(name)});
    for (const Index count : {c.get_label_count(), c.hits, c.misses, c.false_alarms})
      row.push_back(std::to_string(count));
    if (!score.overlap) row.push_back(std::to_string(c.multiples));
    for (const double metric :
         {c.compute_precision(), c.compute_recall(), c.f1(), c.avr(score.costs)})
      row.push_back(format_metric(metric));
    if (score.overlap)
      row.insert(row.end(), {format_metric(compute_ratio(c.total_distance, c.hits), 1),
                             format_metric(compute_ratio(c.total_end_distance, c.hits), 1),
                             format_metric(c.compute_time_f1())});
  }
  std::string text = format_table(table, 1);
  text += "\nAVR is the average risk per label.";
  if (score.overlap)
    text += fmt::format(
        " A hit and its label overlap by at least {:g} of their union.\nThe errors of the hits' "
        "starts and ends are mean distances in samples. Time F1 counts samples instead of "
        "intervals.",
        *score.overlap);
  else if (score.tolerance_samples)
    text += fmt::format(" A hit lies within {} sample{} of its label.", *score.tolerance_samples,
                        *score.tolerance_samples == 1 ? "" : "s");
  if (const Value confidence = score.estimate_confidence()) {
    const auto f1 = decode_as<std::vector<double>>(confidence["f1"]);
    const auto avr = decode_as<std::vector<double>>(confidence["avr"]);
    text += fmt::format(
        "\n{:g}% confidence interval over the {} recordings: F1 {:.4f} to {:.4f}, AVR {:.4f} to "
        "{:.4f}.",
        100 * decode_as<double>(confidence["level"]), score.recordings.size(), f1[0], f1[1], avr[0],
        avr[1]);
  }
  if (!score.failures.empty())
    text += "\nThe score is incomplete: some recordings are not counted.";
  return text + "\n" + (score.confusion.empty() ? "" : format_confusion(score));
}

}  // namespace avrflow::cli
