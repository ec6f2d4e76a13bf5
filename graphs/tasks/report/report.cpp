// The first pass over the recordings finds the errors. The second stores the samples around the
// most severe errors, and then other samples up to the page's size limit.
#include "graphs/tasks/report/report.hpp"

#include <filesystem>

#include "graphs/model/describe.hpp"
#include "graphs/plan/explain.hpp"
#include "graphs/spec/json.hpp"
#include "graphs/tasks/report/statistics.hpp"
#include "graphs/tasks/report/trace.hpp"

namespace avrflow {
namespace page {
namespace {

// The allocation of the page's 10 MB size limit.
constexpr double envelope_point_count = 250'000;  ///< 1.1 MB.
constexpr Index max_error_count = 20'000;         ///< 0.5 MB.
constexpr Index max_detail_bytes = 7'000'000;     ///< Samples, labels and detections.
constexpr Index event_bytes = 18;
constexpr Index recording_bytes = 900;  ///< Its name, score and the headers of its traces.

/// An error or, in an unlabelled recording, a detection.
struct RankedError {
  int recording_index;
  const Outcome* outcome;
  float severity;
};

/// Interleaves the error types, since their scores are not comparable. Misses and unlabelled
/// detections rank by ascending score, and false alarms by descending score.
std::vector<RankedError> rank_errors(std::span<const Comparison> comparisons) {
  enum { misses, false_alarms, unlabelled };
  std::vector<std::vector<RankedError>> errors_by_type(3);
  for (int r = 0; r < std::ssize(comparisons); ++r)
    for (const Outcome& outcome : comparisons[r].outcomes) {
      if (outcome.type == Outcome::Type::hit) continue;
      if (outcome.type == Outcome::Type::miss)
        errors_by_type[misses].push_back({r, &outcome, -outcome.detection.score});
      else if (comparisons[r].tolerance)
        errors_by_type[false_alarms].push_back({r, &outcome, outcome.detection.score});
      else
        errors_by_type[unlabelled].push_back({r, &outcome, -outcome.detection.score});
    }
  for (auto& errors : errors_by_type)
    std::ranges::stable_sort(errors, std::greater(), &RankedError::severity);
  std::vector<RankedError> ranked;
  for (std::size_t rank = 0; rank < max_error_count && ranked.size() < max_error_count; ++rank)
    for (const auto& errors : errors_by_type)
      if (rank < errors.size()) ranked.push_back(errors[rank]);
  return ranked;
}

/// The samples shown on each side of an error: 2.5 mean event intervals, limited to between 8 and
/// 40 times `resolution`.
Index compute_context_length(const Comparison& comparison) {
  const double step = comparison.scores ? comparison.scores->clock.step.get_value() : 1;
  const Index resolution =
      std::max(comparison.tolerance.value_or(0), static_cast<Index>(std::ceil(2 * step)));
  const auto event_count = std::max({comparison.reference_labels.events.size(),
                                     comparison.detections.events.size(), std::size_t{1}});
  const Index event_span = 5 * comparison.sample_count / 2 / static_cast<Index>(event_count);
  return std::clamp<Index>(std::clamp(event_span, 8 * resolution, 40 * resolution), 24, 50'000);
}

/// The page data of one recording.
class RecordingView {
 public:
  RecordingView(const Comparison& comparison, double samples_per_point, bool includes_all_events)
      : comparison_(comparison),
        signal_(comparison.signal, samples_per_point),
        scores_(comparison.scores.value_or(StreamType{}), samples_per_point),
        includes_all_events_(includes_all_events) {}

  /// Includes `samples` at full resolution, and returns the bytes that this adds to the page.
  Index include_range(Range samples) {
    samples = samples.clip_to_range({0, comparison_.sample_count});
    if (samples.empty()) return 0;
    Index bytes = std::ssize(scores_.include_range(samples)) * scores_.get_channel_count() *
                  Trace::tile_bytes;
    for (const Range tile : signal_.include_range(samples)) {
      bytes += signal_.get_channel_count() * Trace::tile_bytes;
      if (includes_all_events_) continue;
      for (const Labels* const labels : {&comparison_.reference_labels, &comparison_.detections})
        bytes += event_bytes *
                 (std::ranges::lower_bound(labels->events, tile.end, {}, &Event::sample) -
                  std::ranges::lower_bound(labels->events, tile.begin, {}, &Event::sample));
    }
    return bytes;
  }

  Value build_summary(const InstrumentedModel& instrumented_model, Recording& recording,
                      const RunOptions& options) {
    instrumented_model.replay_recording(recording, signal_, scores_, options);
    std::vector<std::string> units;
    for (const int c : recording.get_selected_channels())
      units.push_back(recording.get_channels()[c].unit);
    std::vector<Index> ignored;
    for (const Range range : comparison_.reference_labels.ignored)
      if (ignored.size() < max_error_count) ignored.insert(ignored.end(), {range.begin, range.end});
    return Value::map({{"name", encode(recording.get_name())},
                       {"rate", encode(comparison_.signal.clock.rate)},
                       {"samples", encode(comparison_.sample_count)},
                       {"tolerance", encode(comparison_.tolerance)},
                       {"context", encode(compute_context_length(comparison_))},
                       {"units", encode(units)},
                       {"signal", signal_.build_summary()},
                       {"scores", scores_.build_summary()},
                       {"truth", encode_events(comparison_.reference_labels)},
                       {"found", encode_events(comparison_.detections)},
                       {"ignored", encode(ignored)}});
  }

 private:
  /// Four numbers per event: the samples since the previous event, the class, the score and the
  /// length.
  Value encode_events(const Labels& labels) const {
    std::string text;
    Index previous_sample = 0;
    for (const Event& event : labels.events) {
      if (!includes_all_events_ && !signal_.includes_frame(event.sample)) continue;
      text += fmt::format("{} {} {:.3g} {} ", event.sample - previous_sample, event.label,
                          event.score, comparison_.overlap ? event.length : 0);
      previous_sample = event.sample;
    }
    return Value::map({{"count", encode(std::ssize(labels.events))},
                       {"classes", encode(labels.classes)},
                       {"events", encode(text)}});
  }

  const Comparison& comparison_;
  Trace signal_;
  Trace scores_;
  bool includes_all_events_;
};

std::vector<RecordingView> allocate_views(std::span<const Comparison> comparisons,
                                          std::span<const RankedError> ranked_errors) {
  double value_count = 0;
  Index event_count = 0;
  Index max_sample_count = 0;
  for (const Comparison& comparison : comparisons) {
    const int trace_count =
        std::min(comparison.signal.width(), Trace::max_channel_count) +
        std::min(comparison.scores ? comparison.scores->width() : 0, Trace::max_channel_count);
    value_count += static_cast<double>(comparison.sample_count) * trace_count;
    event_count +=
        std::ssize(comparison.reference_labels.events) + std::ssize(comparison.detections.events);
    max_sample_count = std::max(max_sample_count, comparison.sample_count);
  }
  const bool includes_all_events = event_count * event_bytes < max_detail_bytes / 2;
  std::vector<RecordingView> views;
  views.reserve(comparisons.size());
  for (const Comparison& comparison : comparisons)
    views.emplace_back(comparison, value_count / envelope_point_count, includes_all_events);

  Index remaining_bytes = std::max(max_detail_bytes - std::ssize(views) * recording_bytes -
                                       (includes_all_events ? event_count * event_bytes : 0),
                                   max_detail_bytes / 4);
  for (const auto& [recording_index, outcome, severity] : ranked_errors) {
    const Index context_length = compute_context_length(comparisons[recording_index]);
    for (const Index position :
         {outcome->get_sample(), outcome->get_sample() + outcome->get_length()})
      if (remaining_bytes > 0)
        remaining_bytes -= views[recording_index].include_range(
            {position - context_length, position + context_length + 1});
  }
  for (Index position = 0; position < max_sample_count && remaining_bytes > 0;
       position += 16 * Trace::tile_length)
    for (RecordingView& view : views)
      if (remaining_bytes > 0)
        remaining_bytes -= view.include_range({position, position + 16 * Trace::tile_length});
  return views;
}

/// Six numbers per error: the recording index, the sample, the type, the class, the score and the
/// length.
Value encode_ranked_errors(std::span<const RankedError> ranked_errors) {
  std::string text;
  for (const auto& [recording_index, outcome, severity] : ranked_errors)
    text += fmt::format("{} {} {} {} {:.3g} {} ", recording_index, outcome->get_sample(),
                        static_cast<int>(outcome->type), outcome->detection.label,
                        outcome->detection.score, outcome->get_length());
  return encode(text);
}

Value build_model_summary(const Model& model, const InstrumentedModel& instrumented_model,
                          Recording& recording) {
  Job job;
  const Plan plan(model.get_graph(), job, create_recording_source(model.get_graph(), recording));
  const TrainingMetadata& training = model.get_training();
  std::string name = std::filesystem::path(model.get_spec()->get_file()).filename();
  // A model without a file is named "<name>" in error messages.
  if (name.starts_with('<') && name.ends_with('>')) name = name.substr(1, name.size() - 2);
  return Value::map({{"name", encode(name)},
                     {"intervals", encode(model.has_intervals())},
                     {"levels", encode(instrumented_model.get_thresholds())},
                     {"graph", Explanation(plan).build_summary()},
                     {"description", training.fit ? encode(describe_model(model)) : Value()},
                     {"curve", training.curve}});
}

/// Escapes every "<" in `json`, so that no name in it can close the script element.
std::string render_html(std::string_view json) {
  constexpr std::string_view page_template =
#include "page.inc"
      ;
  constexpr std::string_view placeholder = "REPORT_DATA";
  std::string text(page_template.substr(0, page_template.find(placeholder)));
  for (const char c : json) text += c == '<' ? "\\u003c" : std::string_view(&c, 1);
  return text.append(page_template.substr(page_template.find(placeholder) + placeholder.size()));
}

}  // namespace
}  // namespace page

std::string report(const Model& model, std::span<Recording> recordings,
                   const RiskOptions& requested_risk, const RunOptions& options) {
  if (recordings.empty()) throw UsageError("a report needs at least one recording");
  const CallScope call;
  const RiskOptions risk = model.complete_risk_options(requested_risk);
  const Costs costs = risk.get_costs();
  const InstrumentedModel instrumented_model(model);
  std::vector<Comparison> comparisons;
  Score score{costs};
  for (Recording& recording : recordings) {
    if (recording.is_live())
      throw UsageError("a report reads its recordings twice, so save the stream to a file first");
    comparisons.push_back(instrumented_model.compare_with_labels(recording, risk, options));
    if (comparisons.back().tolerance)
      score += page::score_comparison(recording.get_name(), comparisons.back(), costs);
  }

  const auto ranked_errors = page::rank_errors(comparisons);
  // Each recording is formatted at once, since its tree takes many times the memory of its text.
  std::string json = R"({"recordings":)";
  for (std::size_t i = 0;
       page::RecordingView & view : page::allocate_views(comparisons, ranked_errors)) {
    json += i == 0 ? '[' : ',';
    json += format_json(view.build_summary(instrumented_model, recordings[i++], options));
  }
  Value summary =
      Value::map({{"model", page::build_model_summary(model, instrumented_model, recordings[0])},
                  {"sweep", page::sweep_thresholds(instrumented_model, comparisons, costs)},
                  {"displacements", page::compute_displacement_histogram(comparisons)},
                  {"suspects", page::encode_ranked_errors(ranked_errors)}});
  summary.set_item("score", score.recordings.empty() ? Value() : score.build_summary());
  return page::render_html(json + "]," + format_json(summary).substr(1));
}

}  // namespace avrflow
