#include "apps/cli/options.hpp"
#include "apps/cli/output.hpp"
#include "nodes/contract/channels.hpp"
#include "nodes/contract/diagnostics/call_context.hpp"
#include "nodes/formats/signal_reader.hpp"
#include "nodes/formats/table/time/timestamp.hpp"

namespace avrflow::cli {
namespace {

Index count_samples(Recording& recording, const std::vector<int>& channels) {
  const auto reader = recording.open_reader();
  Signal block(static_cast<int>(channels.size()), {0, 1024});
  Index total = 0;
  while (const Index read_count = reader->read_frames(channels, block.get_span()))
    total += read_count;
  throw_if_cancelled();
  return total;
}

/// Returns the value of `key` if it is equal in all `channels`, and otherwise a null Value.
Value find_common_value(const Value& channels, const std::string& key) {
  const Value& first = channels.items.at(0)[key];
  const auto has_same_value = [&](const Value& channel) { return channel[key].text == first.text; };
  return std::ranges::all_of(channels.items, has_same_value) ? first : Value();
}

std::string format_channel_table(const Value& channels) {
  std::size_t width = 4;
  for (const Value& c : channels.items) width = std::max(width, c["name"].text.size());
  constexpr std::string_view row_format = "{:>7}  {:{}}  {:>12} {:>12} {:>12}  {}\n";
  std::string text =
      fmt::format(row_format, "channel", "name", width, "rate, Hz", "samples", "seconds", "unit");
  for (const Value& c : channels.items) {
    const double rate = c["rate"] ? decode_as<double>(c["rate"]) : 0;
    text +=
        fmt::format(row_format, c["index"].text, c["name"].text, width,
                    rate > 0 ? fmt::format("{:.8g}", rate) : "unknown", c["samples"].text,
                    rate > 0 ? fmt::format("{:.8g}", decode_as<double>(c["samples"]) / rate) : "-",
                    c["unit"].text);
  }
  return text;
}

class InfoCommand : public Command {
 public:
  Params get_options() override { return out_.params() + input_.get_signal_params(); }

  void execute_command(const StringList& operands) override {
    Recording recording(operands[0], input_);
    std::vector<Channel> all_channels = recording.get_channels();
    if (all_channels.empty()) fail(SourceLocation{operands[0]}, "the file has no signal channels");
    StringList names;
    for (const Channel& channel : all_channels) names.push_back(channel.name);
    const std::vector<int> selected_channels = select_channels(names, input_.channels);

    Value details = Value::create_list();
    Value selected_names = Value::create_list();
    std::map<std::optional<double>, Index> sample_count_by_rate;
    for (const int c : selected_channels) {
      Channel& channel = all_channels[c];
      if (!channel.sample_count && !sample_count_by_rate.contains(channel.rate)) {
        std::vector<int> same_rate_channels = selected_channels;
        std::erase_if(same_rate_channels,
                      [&](int other) { return all_channels[other].rate != channel.rate; });
        sample_count_by_rate[channel.rate] = count_samples(recording, same_rate_channels);
      }
      selected_names.items.push_back(encode(channel.name));
      details.items.push_back(Value::map(
          {{"index", encode(c)},
           {"name", encode(channel.name)},
           {"unit", encode(channel.unit)},
           {"rate", encode(channel.rate ? channel.rate : input_.rate)},
           {"samples", encode(channel.sample_count ? *channel.sample_count
                                                   : sample_count_by_rate[channel.rate])}}));
    }
    const auto start = recording.get_start_time();
    const bool is_dated = start && start->has_date() && !start->is_ambiguous;
    const std::string start_text = is_dated ? format_timestamp(start->seconds, start->is_utc) : "";
    out_.write_summary(
        Value::map({{"rate", find_common_value(details, "rate")},
                    {"samples", find_common_value(details, "samples")},
                    {"channels", selected_names},
                    {"start_time", is_dated ? encode(start_text) : Value()},
                    {"details", details}}),
        format_channel_table(details) + (is_dated ? "\nstart time " + start_text + "\n" : ""));
  }

 private:
  SummaryOutput out_{{"description"}};
  RecordingOptions input_;
};

}  // namespace

CommandType create_info_command() {
  return {
      "info",
      "RECORDING",
      1,
      1,
      "Shows a recording's channels, rates, units, length and start time. In JSON, the rate is "
      "null if it is unknown or differs between channels; \"details\" lists each channel's rate.",
      {"avrflow info night.edf", "avrflow info scope.csv --json"},
      make_command<InfoCommand>};
}

}  // namespace avrflow::cli
