#include <array>

#include "apps/cli/help.hpp"
#include "apps/cli/output.hpp"
#include "graphs/spec/graph.hpp"
#include "graphs/spec/json.hpp"
#include "graphs/spec/schema.hpp"
#include "nodes/catalogue.hpp"

namespace avrflow::cli {
namespace {

std::string format_ports(const std::vector<Port>& ports) {
  StringList words;
  for (const Port& port : ports) {
    std::string kinds;
    for (const Kind kind : port.kinds) kinds += (kinds.empty() ? "" : " or ") + encode(kind).text;
    words.push_back(fmt::format("{} ({}{})", port.name, port.many ? "a list of " : "", kinds));
  }
  return words.empty() ? "none" : join_names(words);
}

std::string format_parameters(const Params& params, const std::string& indent) {
  std::string text;
  for (const Param& param : params) {
    text += format_help_entry(
        indent + param.name + " " + (param.get_group_params ? "" : format_placeholder(param)),
        format_param_help(param));
    if (param.get_group_params) text += format_parameters(param.get_group_params(), indent + "  ");
  }
  return text;
}

std::string format_node_reference(const NodeType& type) {
  const auto node = type.make();
  return format_help_entry("", type.name + ": " + type.purpose, 0) + "\n" +
         format_help_entry("in", format_ports(type.inputs), 6) +
         format_help_entry("out", format_ports(type.outputs), 6) + "\n" +
         format_parameters(node->params(), "  ");
}

std::string get_shipped_graph_summary(const std::string& shipped_name) {
  return get_first_sentence(find_shipped_graph(shipped_name)->root["about"].text);
}

std::string format_catalogue() {
  std::string text = "Nodes:\n";
  for (const NodeType& type : get_catalogue())
    text += format_help_entry("  " + type.name, get_first_sentence(type.purpose), 20);
  text += "\nShipped graphs and models:\n";
  for (const std::string& name : list_shipped_graph_names())
    text += format_help_entry("  " + name, get_shipped_graph_summary(name), 20);
  return text;
}

/// Escapes `|` and `*` for a Markdown table cell.
std::string escape_markdown_cell(const std::string& text) {
  std::string escaped;
  for (const char c : text) escaped += c == '|' || c == '*' ? std::string{'\\', c} : std::string{c};
  return escaped;
}

std::string format_param_type(const Param& param) {
  constexpr std::array name_by_type{"true or false", "integer", "number", "duration",
                                    "text",          "file",    "",       "map"};
  std::string text =
      name_by_type.at(static_cast<std::size_t>(param.type)) + join_strings(param.choices, ", ");
  if (!param.unit.empty()) text += " in " + param.unit;
  // A bound at the largest float means unbounded.
  if (param.max_value < 1e38)
    text += fmt::format(", {:.10g} to {:.10g}", param.min_value, param.max_value);
  else if (param.min_value > -1e38)
    text += fmt::format(", at least {:.10g}", param.min_value);
  return text + (param.is_list ? "; or a list" : "");
}

std::string format_markdown_rows(const Params& params, const std::string& prefix) {
  std::string text;
  for (const Param& param : params) {
    const std::string default_text =
        param.type == Param::Type::boolean ? param.get_value().text : format_default_value(param);
    text += fmt::format("| `{}{}` | {} | {} | {} |\n", prefix, param.name, format_param_type(param),
                        param.is_required        ? "required"
                        : param.get_group_params ? ""
                                                 : default_text,
                        escape_markdown_cell(param.doc));
    if (param.get_group_params)
      text += format_markdown_rows(param.get_group_params(), prefix + param.name + ".");
  }
  return text;
}

std::string build_markdown_reference() {
  std::string text =
      "# Nodes\n\n`./dev docs` generates this page from the nodes' declarations, and "
      "`avrflow nodes NAME` prints one entry.\n"
      "[Writing graphs](graphs.md) explains how to connect nodes. A duration is "
      "`50ms`, `0.05s` or a number of samples.\n\n| Node | Purpose |\n|---|---|\n";
  for (const NodeType& type : get_catalogue())
    text += fmt::format("| [{0}](#{0}) | {1} |\n", type.name,
                        escape_markdown_cell(get_first_sentence(type.purpose)));
  text += "\n| [Shipped graph](../graphs/library) | Purpose |\n|---|---|\n";
  for (const std::string& name : list_shipped_graph_names())
    text +=
        fmt::format("| `{}` | {} |\n", name, escape_markdown_cell(get_shipped_graph_summary(name)));
  for (const NodeType& type : get_catalogue()) {
    text += fmt::format("\n## {}\n\n{}\n\n- In: {}\n- Out: {}\n", type.name,
                        escape_markdown_cell(type.purpose), format_ports(type.inputs),
                        format_ports(type.outputs));
    const auto node = type.make();
    if (const std::string table = format_markdown_rows(node->params(), ""); !table.empty())
      text += "\n| Parameter | Type | Default | Description |\n|---|---|---|---|\n" + table;
  }
  return text;
}

class NodesCommand : public Command {
 public:
  Params get_options() override {
    return {param("markdown", markdown_, "Print the reference for all nodes, in Markdown."),
            param("schema", schema_, "Print the JSON Schema of graph files, for an editor.")};
  }

  void execute_command(const StringList& operands) override {
    if (markdown_ + schema_ + operands.size() > 1)
      throw UsageError("NAME, --markdown and --schema are mutually exclusive");
    if (markdown_) return print_text(build_markdown_reference());
    if (schema_) return print_text(format_json(build_graph_schema(get_catalogue()), 1) + "\n");
    if (operands.empty()) return print_text(format_catalogue());
    const std::string& name = operands[0];
    std::string text = find_node_type(name) ? format_node_reference(*find_node_type(name)) : "";
    for (const auto& [shipped_name, yaml] : get_shipped_graph_texts())
      if (shipped_name == name)
        text += (text.empty() ? "" : "\nThe shipped graph of this name:\n\n") + std::string(yaml);
    if (!text.empty()) return print_text(text);
    StringList names = list_shipped_graph_names();
    for (const NodeType& type : get_catalogue()) names.push_back(type.name);
    fail("unknown node or shipped graph \"{:.60}\"{}", name, format_suggestion(name, names));
  }

 private:
  bool markdown_ = false;
  bool schema_ = false;
};

}  // namespace

CommandType create_nodes_command() {
  return {
      "nodes",
      "[NAME]",
      0,
      1,
      "Lists the nodes and the shipped graphs. With NAME, it prints a node's ports and parameters, "
      "or a graph's YAML.",
      {"avrflow nodes", "avrflow nodes threshold", "avrflow nodes waveform > my_front_end.yaml"},
      make_command<NodesCommand>};
}

}  // namespace avrflow::cli
