#include "graphs/spec/yaml.hpp"

#include <yaml-cpp/emitter.h>
#include <yaml-cpp/eventhandler.h>
#include <yaml-cpp/exceptions.h>
#include <yaml-cpp/parser.h>

#include <map>
#include <set>
#include <span>
#include <sstream>

#include "nodes/contract/limits.hpp"
#include "nodes/formats/io/text.hpp"

namespace avrflow {
namespace {

SourceLocation get_mark_location(const std::string& file, const YAML::Mark& mark) {
  return {file, mark.line + 1, mark.column + 1};
}

/// The text of each `weights` block without indentation, keyed by the index of its header line.
using WeightBlocks = std::map<int, std::string>;

/// It has no early exit, so that it vectorises.
bool is_numeric(std::string_view text) {
  unsigned char has_other = 0;
  for (const char c : text) has_other |= (c < '+' || c > '9') && c != ' ' && c != 'e';
  return !has_other;
}

/// yaml-cpp takes longer to scan a model's weights than a short job takes to run. This moves them
/// to `weights`. It keeps each block's first line and blanks the rest, to preserve line numbers.
std::string extract_weight_blocks(std::string_view text, WeightBlocks& weights) {
  constexpr std::string_view block_header = " weights: |\n";
  std::string remaining_text;
  int line = 0;
  for (std::size_t position = 0; (position = text.find(block_header)) != std::string_view::npos;) {
    const std::string_view prefix = text.substr(0, position + block_header.size());
    remaining_text += prefix;
    line += static_cast<int>(std::ranges::count(prefix, '\n'));
    text.remove_prefix(prefix.size());
    const std::string_view indent = text.substr(0, text.find_first_not_of(' '));
    for (std::string& block = weights[line - 1]; text.starts_with(indent); ++line) {
      const std::size_t end = text.find('\n');
      if (end == std::string_view::npos || !is_numeric(text.substr(0, end))) break;
      remaining_text += block.empty() ? text.substr(0, end + 1) : "\n";
      block += text.substr(indent.size(), end + 1 - indent.size());
      text.remove_prefix(end + 1);
    }
  }
  return remaining_text += text;
}

/// Builds a Value from parser events, because YAML::Node accepts duplicate keys and alias bombs.
class TreeBuilder : public YAML::EventHandler {
 public:
  explicit TreeBuilder(std::string file) : file_(std::move(file)) {}

  Value root;
  WeightBlocks weights;  ///< The extracted blocks that are not yet restored.

  void OnDocumentStart(const YAML::Mark& /*mark*/) override {}
  void OnDocumentEnd() override {}
  void OnNull(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    add_value(begin_value(Value(), mark), anchor);
  }
  void OnScalar(const YAML::Mark& mark, const std::string& tag, YAML::anchor_t anchor,
                const std::string& text) override {
    const auto block = weights.find(mark.line);
    const bool is_extracted =
        block != weights.end() && text.ends_with('\n') && block->second.starts_with(text);
    Value scalar = Value::create_scalar(is_extracted ? block->second : text);
    scalar.is_text = tag == "!";  // The scalar was quoted.
    add_value(begin_value(std::move(scalar), mark), anchor);
    if (is_extracted) weights.erase(block);
  }
  void OnAlias(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    if (!anchors_.contains(anchor))
      fail(get_mark_location(file_, mark), "an alias cannot refer to a value that contains it");
    count_against_limits(anchors_[anchor], get_mark_location(file_, mark), open_containers_.size());
    add_value(anchors_[anchor], YAML::NullAnchor);
  }
  void OnSequenceStart(const YAML::Mark& mark, const std::string& /*tag*/, YAML::anchor_t anchor,
                       YAML::EmitterStyle::value /*style*/) override {
    open_containers_.push_back({begin_value(Value::create_list(), mark), anchor});
  }
  void OnMapStart(const YAML::Mark& mark, const std::string& /*tag*/, YAML::anchor_t anchor,
                  YAML::EmitterStyle::value /*style*/) override {
    open_containers_.push_back({begin_value(Value::map(), mark), anchor});
  }
  void OnSequenceEnd() override { close_container(); }
  void OnMapEnd() override { close_container(); }

 private:
  struct OpenContainer {
    Value value;
    YAML::anchor_t anchor;
    std::optional<Value> key;
    std::set<std::string> keys;
    std::vector<Value> inherited;
  };

  void count_against_limits(const Value& value, const SourceLocation& location, std::size_t depth) {
    byte_count_ += std::ssize(value.text) + std::ssize(value.key);
    if (++value_count_ > limits::max_graph_values || byte_count_ > limits::max_graph_bytes)
      fail(location, "the graph file exceeds the limit of {} values or {} bytes",
           limits::max_graph_values, limits::max_graph_bytes);
    if (depth > limits::max_nesting_depth)
      fail(location, "YAML nesting depth exceeds the limit of {}", limits::max_nesting_depth);
    for (const Value& item : value.items) count_against_limits(item, location, depth + 1);
  }

  Value begin_value(Value value, const YAML::Mark& mark) {
    value.location = get_mark_location(file_, mark);
    count_against_limits(value, value.location, open_containers_.size());
    return value;
  }

  void close_container() {
    OpenContainer container = std::move(open_containers_.back());
    open_containers_.pop_back();
    for (Value& item : container.inherited)
      if (container.keys.insert(item.key).second) container.value.items.push_back(std::move(item));
    add_value(std::move(container.value), container.anchor);
  }

  void add_value(Value value, YAML::anchor_t anchor) {
    if (anchor != YAML::NullAnchor) {
      count_against_limits(value, value.location, 0);
      anchors_[anchor] = value;
    }
    if (open_containers_.empty())
      root = std::move(value);
    else if (open_containers_.back().value.has_type(Value::Type::list))
      open_containers_.back().value.items.push_back(std::move(value));
    else
      add_to_map(open_containers_.back(), std::move(value));
  }

  static void add_to_map(OpenContainer& map, Value value) {
    if (!map.key) {
      if (!value.has_type(Value::Type::scalar))
        fail(value.location, "expected a scalar key before the colon");
      if (!map.keys.insert(value.text).second)
        fail(value.location, "key \"{:.60}\" is given twice", value.text);
      map.key = std::move(value);
      return;
    }
    if (map.key->text == "<<") {
      // In a list of maps, earlier maps take precedence.
      for (Value& base :
           value.has_type(Value::Type::list) ? std::span(value.items) : std::span(&value, 1)) {
        if (!base.has_type(Value::Type::map))
          fail(base.location, "the merge key << expects a map or a list of maps");
        std::ranges::move(base.items, std::back_inserter(map.inherited));
      }
    } else {
      value.key = map.key->text;
      value.key_location = map.key->location;
      map.value.items.push_back(std::move(value));
    }
    map.key.reset();
  }

  std::string file_;
  std::vector<OpenContainer> open_containers_;
  std::map<YAML::anchor_t, Value> anchors_;
  Index value_count_ = 0;
  Index byte_count_ = 0;
};

/// A hint for syntax errors that are hard to see and that yaml-cpp's messages do not identify.
std::string_view get_syntax_hint(const std::string& text) {
  const auto has_substring = [&](const char* part) { return text.find(part) != std::string::npos; };
  if (text.starts_with("```")) return "; remove the Markdown code fence";
  if (has_substring("\r") && !has_substring("\n"))
    return "; lines end in CR alone, expected LF or CRLF";
  if (has_substring("\n\t")) return "; indent with spaces, not tabs";
  if (has_substring("\u00a0")) return "; replace each no-break space (U+00A0) with an ASCII space";
  return "";
}

void parse_document(const std::string& text, const std::string& file, TreeBuilder& builder) {
  try {
    std::istringstream stream(text);
    YAML::Parser parser(stream);
    TreeBuilder extra_document_builder(file);
    parser.HandleNextDocument(builder);
    if (parser.HandleNextDocument(extra_document_builder) && extra_document_builder.root)
      fail(extra_document_builder.root.location,
           "expected one YAML document in a graph file, found a second");
  } catch (const YAML::Exception& error) {
    fail(get_mark_location(file, error.mark), "not valid YAML: {}{}", error.msg,
         get_syntax_hint(text));
  }
}

/// The approximate number of columns that `value` occupies in flow style.
std::size_t estimate_inline_width(const Value& value) {
  std::size_t total = value.text.size() + 2;
  for (const Value& item : value.items) total += item.key.size() + 1 + estimate_inline_width(item);
  return total;
}

/// Whether a YAML 1.1 or 1.2 reader could parse `text` as a number, a date, a boolean or null.
bool needs_quotes(const std::string& text) {
  return text.find_first_of("0123456789+-.=<~") == 0 ||
         is_one_of(convert_to_lowercase(text),
                   {"y", "n", "yes", "no", "on", "off", "true", "false", "null"});
}

void emit_value(YAML::Emitter& out, const Value& value, int depth) {
  const bool is_flat =
      std::ranges::all_of(value.items, [](auto& item) { return item.items.empty(); });
  const bool is_scalar_list = value.has_type(Value::Type::list) && is_flat;
  if (!value.items.empty() && depth > 1 &&
      (is_scalar_list || estimate_inline_width(value) < (is_flat ? 120 : 80)))
    out << YAML::Flow;
  switch (value.type) {
    case Value::Type::none:
      out << YAML::Null;
      break;
    case Value::Type::scalar:
      if (value.key == "weights")
        out << YAML::Literal;
      else if (value.is_text && needs_quotes(value.text))
        out << YAML::DoubleQuoted;
      out << value.text;
      break;
    case Value::Type::list:
      out << YAML::BeginSeq;
      for (const Value& item : value.items) emit_value(out, item, depth + 1);
      out << YAML::EndSeq;
      break;
    case Value::Type::map:
      out << YAML::BeginMap;
      for (const Value& item : value.items)
        emit_value(out << YAML::Key << item.key << YAML::Value, item, depth + 1);
      out << YAML::EndMap;
  }
}

}  // namespace

Value parse_yaml(const std::string& text, const std::string& file) {
  // The scanner buffers an entire flow collection before its first event, so check limits first.
  const auto delimiter_count = std::ranges::count_if(
      text, [](char c) { return c == '[' || c == '{' || c == ',' || c == ':'; });
  if (std::ssize(text) > limits::max_graph_bytes || delimiter_count > limits::max_graph_values)
    fail(SourceLocation{file}, "the graph file exceeds the limit of {} values or {} bytes",
         limits::max_graph_values, limits::max_graph_bytes);
  TreeBuilder fast_builder(file);
  parse_document(extract_weight_blocks(text, fast_builder.weights), file, fast_builder);
  if (fast_builder.weights.empty()) return std::move(fast_builder.root);
  // An extracted block was not a `weights` scalar, so parse the unmodified text.
  TreeBuilder fallback_builder(file);
  parse_document(text, file, fallback_builder);
  return std::move(fallback_builder.root);
}

std::string format_yaml(const Value& value) {
  YAML::Emitter out;
  emit_value(out, value, 0);
  return std::string(out.c_str()) + "\n";
}

}  // namespace avrflow
