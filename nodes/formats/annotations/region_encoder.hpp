// The base of the label formats whose rows are a start, an end and a class, in seconds.
#pragma once

#include "nodes/formats/encoders.hpp"
#include "nodes/formats/io/text.hpp"
#include "nodes/formats/labels/label_list.hpp"

namespace avrflow {

class RegionEncoder : public Encoder {
 public:
  /// `title` names the format in messages.
  RegionEncoder(const WriteOptions& options, std::string title)
      : title_(std::move(title)),
        keeps_ignored_(options.is_label_output),
        has_ends_(options.has_end_column) {}

  void begin_recording(const StreamType& type, const std::string& /*record*/) override {
    if (!type.clock.rate)
      fail<UsageError>("{} requires a sample rate; specify {}, or write CSV", title_,
                       Setting{"rate"});
    clock = type.clock;
    has_ends_ |= type.has_intervals;
    for (const std::string& name : type.names) classes_.push_back(encode_class(name));
  }

  void write_block(const Input& block) override {
    for (Event event : block.events) {
      if (!has_ends_) event.length = 0;
      write_region(event, classes_.at(event.label));
    }
    if (keeps_ignored_) add_ranges(ignored_, block.ignored);
  }

  void finish_file(const std::string& /*suffix*/) override {
    for (const Range range : ignored_)
      write_region({.sample = range.begin, .length = range.size()}, encode_class(ignored_name));
  }

 protected:
  virtual std::string encode_class(std::string_view name) const {
    return format_unquoted_cell(name);
  }
  /// A point has the length 0.
  virtual void write_region(const Event& event, std::string_view class_text) = 0;

  Clock clock;

 private:
  std::string title_;
  bool keeps_ignored_;
  bool has_ends_;
  std::vector<std::string> classes_;
  std::vector<Range> ignored_;
};

}  // namespace avrflow
