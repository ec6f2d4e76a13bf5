#include "graphs/model/describe.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <utility>
#include "graphs/model/extract.hpp"
#include "nodes/contract/channels.hpp"
#include "nodes/math/dsp/peaks.hpp"
#include "nodes/math/network/network_settings.hpp"

namespace avrflow {

namespace {

std::string join_texts(const Value& list, std::string_view separator = ", ") {
  std::vector<std::string> texts;
  texts.reserve(list.items.size());
  for (const Value& item : list.items) texts.push_back(item.text);
  return fmt::format("{}", fmt::join(texts, separator));
}

std::string format_errors(const TrainingErrors& errors) {
  const auto label_count = static_cast<double>(std::max<Index>(errors.label_count, 1));
  return fmt::format("{:.2f}% missed, {:.3g} false alarms per label, F1 {:.4f}, on {} labels",
                     100 * errors.miss_count / label_count, errors.false_alarm_count / label_count,
                     errors.f1, errors.label_count);
}

std::string format_length(double sample_count, std::optional<double> rate) {
  std::string text = fmt::format("{:g} sample{}", sample_count, sample_count == 1 ? "" : "s");
  if (!rate) return text;
  const double seconds = sample_count / *rate;
  return seconds < 1 ? fmt::format("{} ({:.3g} ms)", text, 1000 * seconds)
                     : fmt::format("{} ({:.4g} s)", text, seconds);
}

std::string format_augmentation(const Value& settings) {
  std::vector<std::string> parts;
  for (const auto& [key, description] : {std::pair{"stretch", "log time scale ±{}"},
                                         {"gain", "log gain ±{}"},
                                         {"tilt", "log spectral tilt ±{}"},
                                         {"mix", "channel mixing of {}"},
                                         {"event_gain", "log event gain within {}"},
                                         {"amplify", "{} of the segments amplified"},
                                         {"noise", "noise up to {} times the signal"},
                                         {"flip", "sign flips with probability {}"},
                                         {"transient", "transients at {} of the gaps"},
                                         {"background", "{} of the signal replaced by noise"},
                                         {"cut", "{} of the events cut out"},
                                         {"pieces", "{} of the signal cut into short recordings"}})
    if (const Value& value = settings[key]; value && value.text != "0" && join_texts(value) != "0")
      parts.push_back(fmt::format(fmt::runtime(description),
                                  value.items.empty() ? value.text : join_texts(value, "/")));
  return parts.empty() ? "none" : join_names(parts);
}

std::string format_estimate(const TrainingErrors& errors) {
  std::string text = format_errors(errors) + " held out";
  if (errors.f1_interval.size() != 2) return text;
  return fmt::format("{}; 90% interval {:.3f} to {:.3f}, from {} folds of {} {}s", text,
                     errors.f1_interval[0], errors.f1_interval[1], errors.fold_f1_scores.size(),
                     errors.unit_count, errors.unit);
}

std::string format_variant(const VariantResult& variant) {
  return fmt::format("{:<20}risk {:.4f} against {:.4f} on {} folds{}", variant.name, variant.risk,
                     variant.risk_without, variant.fold_count, variant.is_chosen ? ", chosen" : "");
}

/// Whether two folds differ by more than 0.1 in F1, and by more than their label counts explain.
bool do_folds_disagree(const TrainingErrors& errors) {
  if (errors.fold_f1_scores.empty()) return false;
  const auto [low, high] = std::ranges::minmax(errors.fold_f1_scores);
  const double fold_label_count =
      static_cast<double>(errors.label_count) / static_cast<double>(errors.fold_f1_scores.size());
  return high - low > std::max(0.1, 4 * std::sqrt(errors.f1 * (1 - errors.f1) / fold_label_count));
}

std::string format_decoder(const Stage& decoder, const std::vector<std::string>& classes,
                           std::optional<double> rate) {
  const Value settings = serialize_params(decoder.node->params());
  std::string text = "threshold " + join_texts(settings["level"]);
  if (decoder.shape.out[0].has_intervals)
    text += ", intervals";
  else
    text += fmt::format(
        ", events over {} apart",
        format_length(Clock{rate}.convert_to_frames(
                          decode_as<PeakSettings>(settings).spacing.value_or(Duration{})),
                      rate));
  for (const auto& group : list_class_groups(decode_as<std::vector<int>>(settings["groups"]),
                                             static_cast<int>(classes.size()))) {
    std::vector<std::string> names(group.size());
    std::ranges::transform(group, names.begin(), [&](int c) { return classes[c]; });
    if (names.size() > 1)
      text += fmt::format("; {} exclude each other",
                          names.size() == classes.size() ? "the classes" : join_names(names));
  }
  return text;
}

std::string format_front_end(const Model& model) {
  const Graph front_end = extract_front_end(model);
  std::vector<std::string> types;
  for (const Value& node : front_end->root["nodes"].items) types.push_back(node["use"].text);
  return types.empty() ? "none" : join_names(types);
}

}  // namespace

std::string describe_model(const Model& model) {
  const TrainingMetadata& training = model.get_training();
  const InputSpec& input = model.get_input();
  Job job;
  const Plan plan = plan_model(model, job);
  const Stage& network = plan.stages[model.get_network_index()];
  const auto network_settings = decode_as<NetworkSettings>(network.spec->params);
  const auto format_frames = [&](Index frame_count) {
    return format_length(network.input_step.get_value() * frame_count, input.rate);
  };

  std::string text;
  const auto add_line = [&](std::string_view name, const std::string& value) {
    text += fmt::format("{:<14}{}\n", name, value);
  };
  add_line("input", fmt::format("channel{} {}{}", input.select.size() > 1 ? "s" : "",
                                input.select.empty() ? "as chosen" : join_names(input.select),
                                input.rate ? fmt::format(" at {:g} Hz", *input.rate) : ""));
  for (std::string_view name = "compared";
       const VariantResult& variant : training.selection.variants)
    add_line(std::exchange(name, ""), format_variant(variant));
  add_line("classes", join_names(network_settings.classes));
  add_line("front end", format_front_end(model));
  add_line("stride", format_length(network.step.get_value(), input.rate));
  add_line("context", fmt::format("{} back, {} ahead", format_frames(network.shape.before),
                                  format_frames(network.shape.after)));
  add_line("network",
           fmt::format("{} layers, {:.0f} multiply-adds per sample",
                       network_settings.layers.size() + network_settings.hidden.size() + 1,
                       network.shape.cost / network.step.get_value()));
  if (training.augmentation) add_line("augmentation", format_augmentation(training.augmentation));
  if (training.fit)
    add_line(
        "training",
        fmt::format("loss {}; {}; balance {}", join_texts(encode(training.losses)),
                    training.is_online ? "online" : fmt::format("{} steps", training.step_count),
                    training.balance));
  if (const std::vector<int> path = model.get_decoding_path(); !path.empty())
    add_line("decoder", format_decoder(plan.stages[path[0]], network_settings.classes, input.rate));
  add_line("delay", format_length(model.get_delay(), input.rate));
  if (const auto& unlimited = training.selection.unlimited_look_ahead)
    add_line("look-ahead", fmt::format("risk {:.4f} with the limit, and {:.4f} without it",
                                       unlimited->risk_without, unlimited->risk));
  if (training.fit) add_line("fit", format_errors(*training.fit));
  if (training.validation) add_line("expect", format_estimate(*training.validation));
  return text;
}

std::vector<std::string> get_training_warnings(const Model& model) {
  const TrainingMetadata& training = model.get_training();
  const TrainingErrors fit = training.fit.value_or(TrainingErrors{});
  const auto& validation = training.validation;
  std::vector<std::string> warnings;
  if (fit.miss_count >= 0.9 * fit.label_count)
    warnings.push_back(
        fmt::format("training recall is at most 0.1 ({} of {} labels); check that the labels match "
                    "the recordings, or increase {}",
                    fit.label_count - fit.miss_count, fit.label_count, Setting{"tolerance"}));
  if (!validation)
    warnings.emplace_back("there is no validation error estimate: no labels were held out");
  else if (validation->label_count < 100)
    warnings.push_back(
        fmt::format("the error estimate is weak: it uses {} held-out labels, fewer than 100",
                    validation->label_count));
  else if (!validation->has_whole_recordings)
    warnings.emplace_back(
        "the error estimate is weak: it uses segments of the one labelled recording; "
        "give two or more recordings to hold out complete ones");
  if (validation && do_folds_disagree(*validation))
    warnings.push_back(
        fmt::format("the folds disagree: their F1 is {:.2f}, so a new {} may differ as much; label "
                    "more kinds of recording",
                    fmt::join(validation->fold_f1_scores, ", "), validation->unit));

  const double tolerance =
      Clock{model.get_input().rate}.convert_to_frames(training.tolerance.value_or(Duration{}));
  if (const double offset = validation.value_or(fit).mean_offset;
      !model.has_intervals() && std::abs(offset) > std::max(tolerance / 4, 0.5))
    warnings.push_back(
        fmt::format("timing drift: detections are on average {:.3g} samples {} their labels",
                    std::abs(offset), offset > 0 ? "after" : "before"));
  return warnings;
}

}  // namespace avrflow
