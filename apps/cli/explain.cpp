#include "graphs/plan/explain.hpp"

#include "apps/cli/help.hpp"
#include "apps/cli/options.hpp"
#include "apps/cli/output.hpp"
#include "graphs/spec/graph.hpp"
#include "nodes/formats/io/text.hpp"

namespace avrflow::cli {
namespace {

using Step = Explanation::Step;

std::string format_sample_count(double count) {
  return fmt::format("{:.0f} sample{}", std::ceil(count), std::ceil(count) == 1 ? "" : "s");
}

std::string format_output_type(const Step& step) {
  if (!step.stream) return "-";
  const int width = step.stream->width();
  return encode(step.stream->kind).text + (width == 1 ? "" : fmt::format(" x {}", width));
}

/// If the sample rate is unknown, returns the ratio to the input rate.
std::string format_rate(const Step& step) {
  if (!step.stream || !step.stream->has_samples()) return "-";
  const Clock& clock = step.stream->clock;
  if (clock.rate) return fmt::format("{:.6g} Hz", *clock.get_frame_rate());
  return clock.step == Ratio{} ? "1" : fmt::format("{}/{}", clock.step.den, clock.step.num);
}

std::string format_totals(const Explanation& graph) {
  return fmt::format(
      "Decision delay: {}{}.\nCost: about {:.0f} multiply-adds per sample.\n",
      format_sample_count(graph.delay),
      graph.rate ? fmt::format(", or {:.4g} ms", 1000 * graph.delay / *graph.rate) : "",
      graph.cost);
}

std::string format_step_table(const Explanation& graph) {
  std::vector<StringList> rows{{"node", "use", "in", "output", "rate", "delay", "cost"}};
  for (const Step& step : graph.steps) {
    StringList input_names;
    for (const int producer : step.in) {
      // Omit the scope prefix of a producer in the same subgraph.
      const std::string& name = graph.steps[producer].name;
      const std::string scope = step.name.substr(0, step.name.rfind('/') + 1);
      input_names.push_back(name.substr(name.starts_with(scope) ? scope.size() : 0));
    }
    rows.push_back({replace_control_characters(step.name), step.use,
                    input_names.empty() ? "-" : replace_control_characters(join_names(input_names)),
                    format_output_type(step), format_rate(step),
                    fmt::format("{:.0f}", std::ceil(step.delay)),
                    fmt::format("{:.1f}", step.cost)});
  }
  return format_table(rows, 4) +
         "\nDelay is in input samples. Cost is in multiply-adds per input sample.\n" +
         format_totals(graph);
}

/// Returns `lines` as a quoted, escaped Graphviz string.
std::string format_dot_label(const StringList& lines) {
  std::string text;
  for (const std::string& line : lines) {
    if (!text.empty()) text += "\\n";
    for (const char c : replace_control_characters(convert_to_utf8(line)))
      text += c == '&' ? "&amp;" : c == '"' || c == '\\' ? std::string{'\\', c} : std::string{c};
  }
  return '"' + text + '"';
}

std::string format_dot_graph(const Explanation& graph) {
  std::string text = "digraph avrflow {\n  node [shape=box, style=rounded, fontname=Helvetica];\n";
  text +=
      fmt::format("  fontname=Helvetica; label={};\n", format_dot_label({format_totals(graph)}));
  for (std::size_t i = 0; i < graph.steps.size(); ++i) {
    const Step& step = graph.steps[i];
    const std::string rate_text = format_rate(step);
    text += fmt::format(
        "  n{} [label={}];\n", i,
        format_dot_label(
            {step.name + ": " + step.use,
             format_output_type(step) + (rate_text == "-" ? "" : " at " + rate_text),
             fmt::format("delay {}, cost {:.1f}", format_sample_count(step.delay), step.cost)}));
    for (const int producer : step.in) text += fmt::format("  n{} -> n{};\n", producer, i);
  }
  for (std::size_t i = 0; i < graph.outputs.size(); ++i)
    text += fmt::format("  out{0} [shape=plaintext, label={1}];\n  n{2} -> out{0};\n", i,
                        format_dot_label({graph.outputs[i].first}), graph.outputs[i].second);
  return text + "}\n";
}

class ExplainCommand : public Command {
 public:
  Params get_options() override {
    return Params{param("dot", dot_, "Write the graph in Graphviz DOT format."),
                  overrides_.create_param(
                      "Set a graph parameter, or a node parameter as node.name.")} +
           out_.params() +
           Params{
               param("rate", rate_,
                     "The input sample rate; by default the graph's declared rate, or else 1000.")
                   .between(1e-9, 1e12)
                   .in("Hz"),
               create_channel_count_param(channel_count_)};
  }

  void execute_command(const StringList& operands) override {
    if (dot_ && out_.json) throw UsageError("--dot and --json are mutually exclusive");
    const FlatGraph flat_graph = expand(load_graph(operands[0]), {overrides_.parse_settings()});
    Job job;
    job.recording_count = std::numeric_limits<int>::max();  // Validate for any recording count.
    const Explanation graph(
        Plan(flat_graph, job, create_declared_source(flat_graph, rate_, channel_count_)));
    if (dot_) return print_text(format_dot_graph(graph), out_.output.name);
    std::string text = format_step_table(graph);
    const InputSpec* const input = flat_graph.find_input(Kind::signal);
    if (!rate_ && graph.rate && !flat_graph.inputs.empty() && !(input && input->rate))
      text += fmt::format(
          "The graph declares no sample rate, so {} Hz is assumed; set it with --rate.\n",
          *graph.rate);
    out_.write_summary(graph.build_summary(), text);
  }

 private:
  bool dot_ = false;
  Overrides overrides_;
  SummaryOutput out_;
  std::optional<double> rate_;
  std::optional<int> channel_count_;
};

}  // namespace

CommandType create_explain_command() {
  return {"explain",
          "GRAPH",
          1,
          1,
          "Prints each node's rate, delay and cost, and the graph's decision delay. The decision "
          "delay is the maximum number of samples that must follow an event before it is written.",
          {"avrflow explain ecg", "avrflow explain heart_rate --rate 250 --json",
           "avrflow explain ecg --dot | dot -Tsvg > ecg.svg"},
          make_command<ExplainCommand>};
}

}  // namespace avrflow::cli
