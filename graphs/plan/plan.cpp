#include "graphs/plan/plan.hpp"

#include "nodes/contract/limits.hpp"

namespace avrflow {
namespace {

std::unique_ptr<Node> create_node(const FlatNode& spec) {
  auto node = spec.type->make();
  throw_if_errors(assign_params(node->params(), spec.params, spec.type->name));
  return node;
}

void check_kinds(const NodeType& type, const std::vector<StreamType>& in) {
  for (std::size_t i = 0; i < in.size(); ++i) {
    const Port& port = type.inputs[std::min(i, type.inputs.size() - 1)];
    if (std::ranges::find(port.kinds, in[i].kind) != port.kinds.end()) continue;
    std::string expected_kinds;
    for (const Kind kind : port.kinds)
      expected_kinds += (expected_kinds.empty() ? "" : " or ") + encode(kind).text;
    fail("the input \"{}\" of {} takes {}, but is given {}", port.name, type.name, expected_kinds,
         encode(in[i].kind).text);
  }
}

/// The step that all input signals share.
Ratio get_common_step(const std::vector<StreamType>& in) {
  std::optional<Ratio> step;
  for (const StreamType& type : in) {
    if (type.clock.rate != in[0].clock.rate && type.clock.rate && in[0].clock.rate)
      fail("the inputs have different sample rates: {} Hz and {} Hz", *in[0].clock.rate,
           *type.clock.rate);
    if (!type.has_samples()) continue;
    if (step && *step != type.clock.step)
      fail(
          "the input signals have different frame steps: {:g} and {:g} samples; give them one rate "
          "with a resample node",
          step->get_value(), type.clock.step.get_value());
    step = type.clock.step;
  }
  return step.value_or(Ratio{});
}

}  // namespace

std::unique_ptr<Node> Stage::clone_node() const {
  auto clone = create_node(*spec);
  clone->prepare(context);
  return clone;
}

Plan::Plan(const FlatGraph& flat_graph, Job& job, std::unique_ptr<Source> recording_source,
           int recording, const std::string& record)
    : graph(&flat_graph) {
  Context context{{}, job, "recording", recording, record};
  stages.push_back({flat_graph.nodes.data(), context, std::move(recording_source)});
  if (stages[0].node) stages[0].shape = stages[0].node->prepare(context);

  std::vector<Error> errors;
  for (const FlatNode& spec : std::span(flat_graph.nodes).subspan(1)) {
    context.name = spec.name;
    // A node downstream of a failed node has no input types, so it cannot be validated.
    if (std::ranges::all_of(spec.in, [&](Wire in) { return stages[in.node].node != nullptr; })) {
      try {
        add_stage(spec, spec.in, create_node(spec), context);
        continue;
      } catch (const Error& error) {
        errors.push_back(spec.add_error_context(error));
      }
    }
    stages.push_back({&spec, context});
  }
  throw_if_errors(errors);
  for (int i = 0; i < std::ssize(stages); ++i)
    if (stages[i].node && stages[i].in.empty())
      stages[i].offsets =
          static_cast<Source&>(*stages[i].node).adapt_to_consumers(inspect_consumers(*this, i));
}

void Plan::attach_sink(Wire wire, std::unique_ptr<Node> sink) {
  static const FlatNode output{.name = "output"};
  Context context = stages[0].context;
  context.name = output.name;
  add_stage(output, {wire}, std::move(sink), context);
}

void Plan::add_stage(const FlatNode& spec, const std::vector<Wire>& in, std::unique_ptr<Node> node,
                     Context context) {
  Stage stage{&spec, std::move(context), std::move(node)};
  for (const Wire wire : in) {
    const Stage& producer = stages[wire.node];
    stage.context.in.push_back(get_stream_type(wire));
    stage.context.in.back().has_intervals &= !spec.type || spec.type->handles_intervals;
    stage.context.in_pieces |= producer.context.in_pieces || producer.shape.cuts;
    stage.in.push_back(find_producer(wire));
    if (!spec.type && get_stream_type(wire).has_samples())
      stage.context.in.back().offsets = stages[stage.in.back().node].offsets;
  }
  if (spec.type) check_kinds(*spec.type, stage.context.in);
  stage.input_step = get_common_step(stage.context.in);

  const Shape& shape = stage.shape = stage.node->prepare(stage.context);
  for (const StreamType& type : stage.context.in)
    if (type.kind == Kind::records && type.find_field("sample") < 0 && !shape.out.empty() &&
        !shape.passes)
      fail("expected records with the field \"sample\", not {}", join_names(type.names));
  if (shape.before + shape.after > limits::max_window_frames ||
      shape.hop.get_value() > limits::max_window_frames)
    fail("window length {} or hop {:g} exceeds the limit of {} samples", shape.before + shape.after,
         shape.hop.get_value(), limits::max_window_frames);
  const bool outputs_samples = !shape.out.empty() && shape.out[0].has_samples();
  stage.step = outputs_samples ? shape.out[0].clock.step : stage.input_step * shape.hop;
  if (stage.step.get_value() > limits::max_window_frames ||
      1 / stage.step.get_value() > limits::max_window_frames)
    fail("the frame rate is {:g} times the recording's sample rate; the limit is a factor of {}",
         1 / stage.step.get_value(), limits::max_window_frames);

  const auto compute_input_delay = [&](Wire wire) {
    const bool looks_ahead = !shape.passes && shape.is_context_applied(get_stream_type(wire));
    return stages[wire.node].delay + (looks_ahead ? stage.input_step.get_value() * shape.after : 0);
  };
  for (const Wire wire : in) stage.delay = std::max(stage.delay, compute_input_delay(wire));
  for (const Wire wire : in) {
    // An input with less delay is buffered until the input with the most delay arrives.
    const double wait_frame_count =
        (stage.delay - compute_input_delay(wire)) / stage.input_step.get_value();
    if (!shape.passes && get_stream_type(wire).has_samples())
      buffered_sample_count_ +=
          (wait_frame_count + shape.before + shape.after) * get_stream_type(wire).width();
  }
  if (buffered_sample_count_ > limits::max_buffered_samples)
    fail("the graph buffers {:.0f} samples, which exceeds the limit of {}", buffered_sample_count_,
         limits::max_buffered_samples);
  for (const StreamType& out : shape.out)
    if (out.has_samples() && out.width() > limits::max_channels)
      fail("the output has {} channels, which exceeds the limit of {}", out.width(),
           limits::max_channels);

  // With a fractional step, events are delayed to the next integer sample index.
  const bool rounds_up = !outputs_samples && stage.step.den > 1;
  if (!shape.passes) stage.delay += stage.step.get_value() * shape.lag + (rounds_up ? 1 : 0);
  stages.push_back(std::move(stage));
}

}  // namespace avrflow
