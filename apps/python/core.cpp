// The private extension module. Settings and summaries are passed as JSON, and results as byte
// buffers that NumPy views; the package's Python files provide the public API.
#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include <avrflow.hpp>

#include <nanobind/stl/variant.h>
#include "apps/python/array_stream.hpp"
#include "apps/python/call.hpp"
#include "apps/python/results.hpp"
#include "graphs/model/describe.hpp"
#include "graphs/spec/json.hpp"
#include "graphs/spec/yaml.hpp"
#include "nodes/contract/diagnostics/call_context.hpp"
#include "nodes/formats/io/output_file.hpp"
#include "nodes/formats/labels/label_list.hpp"

namespace avrflow::python {
namespace {

namespace nb = nanobind;
using FilePath = std::filesystem::path;
using Json = std::string_view;
using StringList = std::vector<std::string>;
/// Each label's sample, end, class name and score.
using LabelRows = std::vector<std::tuple<Index, std::optional<Index>, std::string, float>>;
using Recordings = std::vector<Recording>;
using Bindings = std::vector<std::pair<std::string, decltype(InputBinding::source)>>;
using Thresholds = std::optional<std::vector<double>>;

template <class Options>
Options parse_options(Json json) {
  Options options;
  if (json != "{}") throw_if_errors(assign_params(options.params(), parse_json(json), "this call"));
  return options;
}

/// Also accepts `intervals`, and the internal option `is_shared`, which archive entries carry.
RecordingOptions parse_recording_options(Json json) {
  RecordingOptions options;
  const Params params =
      options.params() + Params{param("is_shared", options.file.is_shared, ""),
                                param("intervals", options.label_file.intervals, "")};
  if (json != "{}") throw_if_errors(assign_params(params, parse_json(json), "this call"));
  return options;
}

const Collected& get_single_stream(const Collector& collector) {
  if (collector.streams.empty()) throw Interrupted();
  return collector.streams[0];
}

/// A negative `sample_count` means that the length is unknown.
CallDuration estimate_call_duration(Index sample_count) {
  return sample_count >= 0 && sample_count < 1 << 22 ? CallDuration::brief
                                                     : CallDuration::unbounded;
}

nb::tuple push_array(ArrayStream& stream, nb::handle samples, std::string_view type) {
  const Array array(samples.ptr(), type);
  return pack_events(call_for_result(estimate_call_duration(array.get_sample_count()),
                                     [&] { return stream.push(array); }),
                     stream.get_type());
}

nb::tuple finish_stream(ArrayStream& stream) {
  return pack_events(call_for_result(CallDuration::brief, [&] { return stream.finish(); }),
                     stream.get_type());
}

Recording create_array_recording(nb::handle samples, std::string_view type, const std::string& name,
                                 const StringList& channels, std::optional<double> rate,
                                 Json options) {
  const auto array = std::make_shared<const Array>(samples.ptr(), type);
  return {name, [=] { return std::make_unique<ArrayReader>(array, channels, rate); },
          parse_recording_options(options)};
}

Labels create_labels(const LabelRows& rows, const std::vector<std::pair<Index, Index>>& ignored,
                     const StringList& only, bool keep_repeats) {
  LabelList list({.only = only, .keep_duplicates = keep_repeats}, "labels");
  for (const auto& [sample, end, name, score] : rows)
    end ? list.add_range(sample, end, name, score) : list.add_label(sample, name, score);
  for (const auto& [begin, end] : ignored) list.ignore_range({begin, end});
  return std::move(list).build_labels();
}

StringList get_channel_units(Recording& recording) {
  StringList units;
  for (const int c : recording.get_selected_channels())
    units.push_back(recording.get_channels()[c].unit);
  return units;
}

nb::dict run_graph(const GraphSpec& spec, Json settings, Recordings recordings,
                   const Bindings& sources, Json options, int thread_count) {
  FlatGraph graph = expand(std::make_shared<GraphSpec>(spec), {parse_json(settings)});
  std::vector<InputBinding> bindings;
  for (const auto& [name, source] : sources) bindings.push_back({name, source});
  std::vector<Collector> collectors(graph.outputs.size());
  std::vector<Writer*> writers;
  writers.reserve(collectors.size());
  for (Collector& output : collectors) writers.push_back(&output);
  call_library(CallDuration::unbounded, [&] {
    check_has_results(graph);
    bind_inputs(graph, recordings, std::move(bindings), parse_recording_options(options));
    run(graph, recordings, writers, {thread_count});
  });
  nb::dict outputs;
  for (std::size_t i = 0; i < collectors.size(); ++i)
    outputs[graph.outputs[i].first.c_str()] =
        convert_stream_to_tuple(get_single_stream(collectors[i]));
  return outputs;
}

Detector train_model(Recordings recordings, Json options, Json settings, const Detector* base_model,
                     int thread_count) {
  const Training training{parse_options<TrainOptions>(options), parse_json(settings),
                          base_model ? base_model->get_spec() : nullptr};
  return call_for_result(CallDuration::unbounded, [&] {
    Detector detector(train(recordings, training, {thread_count}));
    for (const std::string& warning : get_training_warnings(detector)) emit_warning(warning);
    return detector;
  });
}

nb::tuple detect_events(const Detector& detector, Recording& recording,
                        const std::string& output_name, Index sample_count, int thread_count) {
  return convert_stream_to_tuple(call_for_result(estimate_call_duration(sample_count), [&] {
    return detector.detect(recording, {thread_count},
                           decode_as<ModelOutput>(Value::create_scalar(output_name)));
  }));
}

/// Returns the score as JSON, and the records of its threshold curve or None.
nb::tuple convert_score_to_tuple(const Score& score) {
  return nb::make_tuple(
      format_json(score.build_summary()),
      score.curve ? nb::object(convert_stream_to_tuple(score.curve->build_records(score.costs)))
                  : nb::none());
}

/// Returns the score and, if `with_events`, the detections of each recording.
nb::tuple score_model(const Detector& detector, Recordings recordings, Json json,
                      const Thresholds& thresholds, bool with_events, int thread_count) {
  auto risk = parse_options<RiskOptions>(json);
  risk.curve_thresholds = thresholds;
  Collector detections;
  const Score result = call_for_result(CallDuration::unbounded, [&] {
    return score(detector, recordings, risk, {thread_count},
                 {.events = with_events ? &detections : nullptr});
  });
  nb::list events;
  for (const Collected& stream : detections.streams) events.append(convert_stream_to_tuple(stream));
  return nb::make_tuple(convert_score_to_tuple(result), events);
}

std::string merge_scores(const StringList& summaries) {
  std::vector<std::pair<std::string, Score>> scores;
  for (const std::string& text : summaries)
    scores.emplace_back(fmt::format("score {}", scores.size()),
                        Score::parse_summary(parse_json(text)));
  return format_json(merge(scores).build_summary());
}

/// Returns (name, path, options as JSON) for each recording.
nb::list list_archive(const StringList& paths, Json archive_options, Json recording_options) {
  const Archive archive = call_for_result(CallDuration::unbounded, [&] {
    return Archive(paths, parse_options<ArchiveOptions>(archive_options),
                   parse_options<RecordingOptions>(recording_options));
  });
  nb::list entries;
  for (const Archive::Entry& entry : archive.entries) {
    Value options = encode(entry.options);
    options.set_item("is_shared", encode(entry.options.file.is_shared));
    entries.append(nb::make_tuple(entry.name, FilePath(entry.path), format_json(options)));
  }
  return entries;
}

/// Writes one recording's events to `output_directory`, and its score if `json` has risk options.
std::optional<std::string> write_results(const Detector& detector, const std::string& name,
                                         const FilePath& path, Json recording_options,
                                         const FilePath& output_directory,
                                         const std::optional<std::string>& json) {
  const Archive archive({{name, path, parse_recording_options(recording_options)}});
  return call_for_result(CallDuration::unbounded, [&] {
    Batch batch(detector, archive, {1});
    batch.detect(output_directory);
    std::optional<std::string> summary;
    if (json && batch.failures.empty()) {
      const auto risk = parse_options<RiskOptions>(*json);
      summary = format_json(batch.score(risk, output_directory).build_summary());
    }
    if (!batch.failures.empty()) throw Error(batch.failures[0].error);
    return summary;
  });
}

void bind_recordings(nb::module_& module) {
  nb::class_<Labels>(module, "Labels").def("get_fields", convert_labels_to_tuple);
  module.def("create_labels", [](const LabelRows& rows,
                                 const std::vector<std::pair<Index, Index>>& ignored,
                                 const StringList& only, bool keep_repeats) {
    return call_for_result(CallDuration::brief,
                           [&] { return create_labels(rows, ignored, only, keep_repeats); });
  });
  module.def("read_labels", [](const FilePath& path, Json json, std::optional<double> rate,
                               bool keep_repeats, bool has_intervals) {
    auto options = parse_options<LabelOptions>(json);
    options.intervals = has_intervals;
    options.rate = rate;
    options.keep_duplicates = keep_repeats;
    return call_for_result(CallDuration::unbounded, [&] { return read_labels(path, options); });
  });
  nb::class_<Recording>(module, "Recording")
      .def("set_labels", &Recording::set_labels)
      .def("set_group", &Recording::set_group)
      .def("has_labels",
           [](Recording& self) {
             return call_for_result(CallDuration::brief, [&] { return self.has_labels(); });
           })
      .def("get_units", get_channel_units);
  module.def("create_array_recording", create_array_recording);
  module.def("file_recording", [](const FilePath& path, Json options) {
    return Recording(path.string(), parse_recording_options(options));
  });
  module.def("read_label_file", [](Recording& recording) -> std::optional<Labels> {
    return call_for_result(CallDuration::brief, [&]() -> std::optional<Labels> {
      if (recording.get_label_channel()) return std::nullopt;
      return recording.get_labels();
    });
  });
  module.def("list_archive", list_archive);
}

void bind_models(nb::module_& module) {
  nb::class_<Detector>(module, "Detector")
      .def("serialize_yaml",
           [](const Detector& self) { return format_yaml(self.get_spec()->root); })
      .def("save_model",
           [](const Detector& self, const FilePath& path) { save_graph(*self.get_spec(), path); })
      .def("apply_settings",
           [](const Detector& self, Json settings) {
             return Detector(self.get_spec(), parse_json(settings));
           })
      .def("get_rate", [](const Detector& self) { return self.get_input().rate; })
      .def("get_channel_count", [](const Detector& self) { return self.get_input().channels; })
      .def("has_intervals", [](const Detector& self) { return self.has_intervals(); })
      .def("get_classes", [](const Detector& self) { return self.classes(); })
      .def("describe_model", [](const Detector& self) { return describe_model(self); })
      .def("get_delay",
           [](const Detector& self, std::optional<double> rate) { return self.get_delay(rate); })
      .def("export_onnx", [](const Detector& self,
                             const FilePath& path) { return format_json(export_onnx(self, path)); })
      .def("detect_events", detect_events)
      .def("score_recordings", score_model)
      .def("write_results", write_results)
      .def("write_report", [](const Detector& self, Recordings recordings, const FilePath& path,
                              Json json, int thread_count) {
        const auto risk = parse_options<RiskOptions>(json);
        call_library(CallDuration::unbounded, [&] {
          OutputFile file(path);
          file.write_bytes(report(self, recordings, risk, {thread_count}));
          if (!is_cancelled()) file.commit_output();
        });
      });
  module.def("load_model", [](const FilePath& name) { return Detector(load_graph(name)); });
  module.def("parse_model",
             [](const std::string& text) { return Detector(parse_graph(text, "<model>")); });
  module.def("train_model", train_model, nb::arg(), nb::arg(), nb::arg(), nb::arg().none(),
             nb::arg());
  nb::class_<ArrayStream>(module, "Stream")
      .def(nb::init<const Detector&, std::optional<double>, int, StringList, bool>())
      .def("push", push_array)
      .def("finish", finish_stream);
}

void bind_tasks(nb::module_& module) {
  nb::class_<GraphSpec>(module, "Graph")
      .def("list_signal_inputs",
           [](const GraphSpec& self, Json settings) {
             StringList names;
             for (const auto& [name, input] :
                  expand(std::make_shared<GraphSpec>(self), {parse_json(settings)}).inputs)
               if (input.kind == Kind::signal) names.push_back(name);
             return names;
           })
      .def("bundle",
           [](const GraphSpec& self, Json settings) {
             return Detector(bundle(std::make_shared<GraphSpec>(self), parse_json(settings)));
           })
      .def("run", run_graph);
  module.def("load_graph", [](const FilePath& name) { return GraphSpec(*load_graph(name)); });
  module.def("parse_graph", [](const std::string& text) { return GraphSpec(*parse_graph(text)); });
  module.def("score_events", [](const Labels& detections, const Labels& labels,
                                std::optional<double> rate, Json json, const Thresholds& thresholds,
                                bool by_class, bool has_intervals) {
    auto risk = parse_options<RiskOptions>(json);
    risk.resolve_overlap(has_intervals);
    risk.curve_thresholds = thresholds;
    return convert_score_to_tuple(call_for_result(
        CallDuration::brief, [&] { return score(detections, labels, rate, risk, by_class); }));
  });
  module.def("merge_scores", merge_scores);
}

}  // namespace
}  // namespace avrflow::python

// NOLINTNEXTLINE(performance-unnecessary-value-param)
NB_MODULE(_core, module) {
  using namespace avrflow::python;
  // A notebook kernel exits with live objects, which are not leaks.
  nanobind::set_leak_warnings(false);
  module.attr("version") = avrflow::get_version();
  register_exceptions(module);
  bind_recordings(module);
  bind_models(module);
  bind_tasks(module);
}
