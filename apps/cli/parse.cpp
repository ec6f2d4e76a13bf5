#include <getopt.h>

#include "apps/cli/command.hpp"

namespace avrflow::cli {
namespace {

/// The getopt code of the first long option, above all short option characters.
constexpr int first_option_code = 256;

StringList split_at_commas(const std::string& text) {
  StringList words(1);
  for (const char c : text) {
    if (c == ',')
      words.emplace_back();
    else
      words.back() += c;
  }
  return words;
}

/// "miss=5,displacement=0.3,0.6": a value without a name continues the list before it.
void add_fields(const Param& option, std::string text, Value& map) {
  std::erase_if(text, [](char c) { return c == '[' || c == ']' || c == ' '; });
  std::string name;
  for (const std::string& word : split_at_commas(text)) {
    const std::size_t equals_position = word.find('=');
    if (equals_position != std::string::npos) {
      name = word.substr(0, equals_position);
      std::ranges::replace(name, '-', '_');
      map.set_item(name, Value::create_scalar(word.substr(equals_position + 1)));
    } else if (name.empty()) {
      throw UsageError(
          fmt::format("{}: expected NAME=VALUE,..., got \"{:.60}\"", format_flag(option), text));
    } else {
      Value list =
          map[name].has_type(Value::Type::list) ? map[name] : Value::create_list({map[name]});
      list.items.push_back(Value::create_scalar(word));
      map.set_item(name, list);
    }
  }
}

void add_option_value(const Param& option, const std::string& text, Value& value) {
  if (option.type == Param::Type::group) return add_fields(option, text, value);
  if (!option.is_list) {
    value = Value::create_scalar(text);
    return;
  }
  // Paths and settings may contain commas, so they are not split; the option is repeated instead.
  const bool is_single_item =
      option.type == Param::Type::path || text.find('=') != std::string::npos;
  value.type = Value::Type::list;
  for (const std::string& word : is_single_item ? StringList{text} : split_at_commas(text))
    value.items.push_back(Value::create_scalar(word));
}

void set_option(const CommandType& type, const Param& option, const Value& value) {
  if (!value && option.is_required)
    throw UsageError(fmt::format("{} needs {}: {}", type.name, format_flag(option), option.doc));
  try {
    if (value) option.set_value(option, value);
  } catch (const Error& error) {
    throw UsageError(format_flag(option) + ": " + error.cause);
  }
}

}  // namespace

std::string format_flag(const Param& option) {
  std::string name = "--" + option.name;
  std::ranges::replace(name, '_', '-');
  return name;
}

Params Command::list_options() {
  Params all_options = get_options();
  if (const auto output = std::ranges::find(all_options, "output", &Param::name);
      output != all_options.end())
    all_options.insert(
        output + 1,
        param("force", force, "Replace an existing file that is not this command's own output."));
  return all_options;
}

void Command::reject_options(const Params& unused_options, std::string_view context) const {
  for (const Param& option : unused_options)
    if (given_options.contains(option.name))
      throw UsageError(fmt::format("{} has no effect {}", format_flag(option), context));
}

void Command::reject_options(const StringList& unused_options, std::string_view context) const {
  for (const std::string& name : unused_options) reject_options(Params{Param{name}}, context);
}

std::optional<StringList> parse_arguments(const CommandType& type, Command& command,
                                          StringList arguments) {
  const Params options = command.list_options();
  StringList flags;
  for (const Param& option : options) flags.push_back(format_flag(option));
  std::vector<option> long_options{{"help", no_argument, nullptr, 'h'}};
  for (int i = 0; i < std::ssize(options); ++i)
    long_options.push_back(
        {flags[i].c_str() + 2,
         options[i].type == Param::Type::boolean ? no_argument : required_argument, nullptr,
         first_option_code + i});
  long_options.emplace_back();
  const auto output_index = std::ranges::find(options, "output", &Param::name) - options.begin();

  arguments.insert(arguments.begin(), type.name);
  std::vector<char*> argv;
  for (std::string& argument : arguments) argv.push_back(argument.data());
  const int argc = static_cast<int>(argv.size());
  argv.push_back(nullptr);

  StringList operands;
  std::vector<Value> values(options.size());
  const char* const short_options = output_index < std::ssize(options) ? "-:ho:" : "-:h";
  for (int argument_index = optind, code = 0;
       (code = getopt_long(argc, argv.data(), short_options, long_options.data(), nullptr)) != -1;
       argument_index = optind) {
    const std::string given_flag =
        arguments[argument_index].substr(0, arguments[argument_index].find('='));
    const auto option_index = code == 'o' ? output_index : code - first_option_code;
    if (code == 'h') return std::nullopt;
    if (code == ':') throw UsageError(given_flag + " needs a value");
    if (code == '?' && optopt >= first_option_code)
      throw UsageError(given_flag + " takes no value");
    // Reject abbreviations: a new option with the same prefix would make them ambiguous.
    if (code == '?' || (code >= first_option_code && given_flag != flags[option_index]))
      throw UsageError(fmt::format("{} has no option {:.60}{}", type.name, given_flag,
                                   format_suggestion(given_flag, flags)));
    if (code == 1)
      operands.emplace_back(optarg);
    else
      add_option_value(options[option_index], optarg ? optarg : "true", values[option_index]);
  }
  operands.insert(operands.end(), arguments.begin() + optind, arguments.end());
  if (std::ssize(operands) < type.min_operand_count ||
      std::ssize(operands) > type.max_operand_count)
    throw UsageError(fmt::format("usage: avrflow {} {}", type.name, type.operands));
  for (std::size_t i = 0; i < options.size(); ++i) {
    set_option(type, options[i], values[i]);
    if (values[i]) command.given_options.insert(options[i].name);
  }
  return operands;
}

}  // namespace avrflow::cli
