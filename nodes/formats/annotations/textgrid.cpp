// Reads Praat's TextGrid, in its long and its short text form.
#include <array>
#include "nodes/contract/limits.hpp"
#include "nodes/formats/io/text.hpp"
#include "nodes/formats/labels/label_clock.hpp"

namespace avrflow {

namespace {

/// Both forms are the same sequence of numbers and quoted texts. All other words are comments.
class TextGridScanner {
 public:
  TextGridScanner(std::string_view text, SourceLocation file)
      : text_(text), location_(std::move(file)) {
    location_.line = 1;
  }

  const SourceLocation& get_location() const { return location_; }
  bool has_ended() { return !find_value(); }

  double read_number() {
    const auto number = find_value() ? consume_number(text_) : std::nullopt;
    if (!number || !std::isfinite(*number)) reject_value("a number");
    return *number;
  }

  /// Two quotes in a row stand for one.
  std::string read_text() {
    if (!find_value() || text_[0] != '"') reject_value("a quoted text");
    std::string text;
    while (text_.starts_with('"')) {
      const std::size_t end = text_.find('"', 1);
      if (end == npos) fail(location_, "truncated: a text has no closing quote");
      text += text_.substr(0, end);
      skip_characters(end + 1);
    }
    return text.substr(1);
  }

 private:
  [[noreturn]] void reject_value(std::string_view expected) const {
    if (text_.empty()) fail(location_, "truncated: expected {}, but the TextGrid ends", expected);
    fail(location_, "expected {}, not {}", expected,
         quote_for_message(text_.substr(0, text_.find('\n'))));
  }

  void skip_characters(std::size_t count) {
    location_.line += std::ranges::count(text_.substr(0, count), '\n');
    text_.remove_prefix(std::min(count, text_.size()));
  }

  bool find_value() {
    while (!text_.empty() && text_[0] != '"' && text_[0] != '-' && !is_digit(text_[0]))
      skip_characters(text_[0] == '!' ? text_.find('\n') : text_[0] == '[' ? text_.find(']') : 1);
    return !text_.empty();
  }

  std::string_view text_;
  SourceLocation location_;
};

struct TierLabel {
  double begin;
  double end;
  std::string text;
};

using Tier = std::pair<std::string, std::vector<TierLabel>>;

/// An interval without a text is the time between labels.
Tier read_tier(TextGridScanner& scanner) {
  const std::string type = scanner.read_text();
  if (!is_one_of(type, {"IntervalTier", "TextTier"}))
    fail(scanner.get_location(), "expected an IntervalTier or a TextTier, not {}",
         quote_for_message(type));
  Tier tier{scanner.read_text(), {}};
  scanner.read_number();
  scanner.read_number();
  for (auto count = LabelList::round_to_sample(scanner.read_number(), scanner.get_location());
       count > 0; --count) {
    const double begin = scanner.read_number();
    const double end = type == "TextTier" ? begin : scanner.read_number();
    const std::string text(trim_whitespace(scanner.read_text()));
    if (type == "TextTier" || !text.empty()) tier.second.push_back({begin, end, text});
  }
  return tier;
}

/// The tiers "events", "events 2" and so on count as one, since the writer needs several where
/// labels overlap.
std::vector<Tier> read_tiers(TextGridScanner& scanner) {
  scanner.read_text();
  if (const std::string type = scanner.read_text(); type != "TextGrid")
    fail(scanner.get_location(), "expected a Praat TextGrid, not {}", quote_for_message(type));
  scanner.read_number();
  scanner.read_number();
  std::vector<Tier> tiers;
  for (auto count = scanner.has_ended()
                        ? 0
                        : LabelList::round_to_sample(scanner.read_number(), scanner.get_location());
       count > 0; --count) {
    Tier tier = read_tier(scanner);
    if (!tiers.empty() && tiers.back().first == "events" && tier.first.starts_with("events ") &&
        parse_integer(tier.first.substr(7)))
      std::ranges::move(tier.second, std::back_inserter(tiers.back().second));
    else
      tiers.push_back(std::move(tier));
  }
  return tiers;
}

std::vector<TierLabel> select_tier(std::vector<Tier> tiers, const std::string& request,
                                   const SourceLocation& file) {
  std::vector<std::string> descriptions;
  descriptions.reserve(tiers.size());
  for (const auto& [name, labels] : tiers)
    descriptions.push_back(
        fmt::format("{} ({} labels)", replace_control_characters(name), labels.size()));
  std::erase_if(tiers, [&](const Tier& tier) {
    return request.empty() ? tier.second.empty() : tier.first != request;
  });
  if (tiers.size() > 1 || (tiers.empty() && !request.empty()))
    fail<UsageError>(file, "the TextGrid has the tiers {}; choose one of them with {}",
                     join_names(descriptions), Setting{"label_variable", "NAME"});
  return tiers.empty() ? std::vector<TierLabel>() : std::move(tiers[0].second);
}

}  // namespace

void read_textgrid(InputPtr input, LabelList& list) {
  const SourceLocation file = input->get_location();
  // Praat writes UTF-16, with a byte order mark, if a text is not ASCII.
  const bool is_utf16 = input->starts_with("\xFE\xFF") || input->starts_with("\xFF\xFE");
  input->set_encoding(is_utf16                        ? "UTF-16"
                      : list.options.encoding.empty() ? "UTF-8"
                                                      : list.options.encoding);
  if (input->size() > limits::max_loaded_bytes ||
      std::ssize(input->peek_bytes(limits::max_loaded_bytes)) >= limits::max_loaded_bytes)
    fail(file, "the TextGrid exceeds the limit of {} bytes", limits::max_loaded_bytes);
  TextGridScanner scanner(input->get_buffered_bytes(), file);
  const std::vector<TierLabel> labels =
      select_tier(read_tiers(scanner), list.options.variable, file);
  if (labels.empty()) return;
  const LabelClock clock(list, std::array{labels[0].begin}, LabelClock::TimeBase::start, file);
  for (const auto& [begin, end, text] : labels)
    list.add_range(clock.find_sample(begin, file), clock.find_sample(end, file), text);
}

}  // namespace avrflow
