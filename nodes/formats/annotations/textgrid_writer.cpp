// Writes Praat's TextGrid, in its long text form.
#include "nodes/contract/timeline.hpp"
#include "nodes/formats/annotations/region_encoder.hpp"

namespace avrflow {

namespace {

/// The file states its counts first, so it is written at the end.
class TextGridEncoder : public RegionEncoder {
 public:
  TextGridEncoder(OutputFile& file, const WriteOptions& options)
      : RegionEncoder(options, "a TextGrid"), file_(file) {}

  void publish_partial(OutputFile& /*file*/) override {}

  void finish_file(const std::string& suffix) override {
    RegionEncoder::finish_file(suffix);
    const Index length = clock.timeline ? clock.timeline->get_length().value_or(0) : 0;
    end_ = clock.get_seconds(clock.get_sample(std::max<Index>(length, 1)));
    for (const Region& region : regions_) {
      begin_ = std::min(begin_, region.begin);
      end_ = std::max(end_, region.end);
    }
    const std::vector<std::vector<Region>> tiers = assign_tiers();
    file_.write_bytes(
        fmt::format("File type = \"ooTextFile\"\nObject class = \"TextGrid\"\n\nxmin = "
                    "{:.9f}\nxmax = {:.9f}\ntiers? <exists>\nsize = {}\nitem []:\n",
                    begin_, end_, tiers.size()));
    for (std::size_t i = 0; i < tiers.size(); ++i) write_tier(i + 1, tiers[i]);
  }

 private:
  struct Region {
    double begin;
    double end;
    std::string text;

    bool is_point() const { return begin == end; }
  };

  std::string encode_class(std::string_view name) const override {
    std::string text;
    for (const char c : replace_control_characters(name)) text.append(c == '"' ? 2 : 1, c);
    return text;
  }

  void write_region(const Event& event, std::string_view class_text) override {
    regions_.push_back({clock.get_seconds(event.sample, event.offset),
                        clock.get_seconds(event.get_end(), event.offset), std::string(class_text)});
  }

  /// A tier holds either points or intervals, and none of them coincide.
  std::vector<std::vector<Region>> assign_tiers() {
    std::ranges::stable_sort(regions_, {}, &Region::begin);
    std::vector<std::vector<Region>> tiers;
    for (Region& region : regions_) {
      const auto tier = std::ranges::find_if(tiers, [&](const std::vector<Region>& regions) {
        const Region& last = regions.back();
        return last.is_point() == region.is_point() && last.begin < region.begin &&
               last.end <= region.begin;
      });
      (tier == tiers.end() ? tiers.emplace_back() : *tier).push_back(std::move(region));
    }
    if (tiers.empty()) tiers.emplace_back();
    return tiers;
  }

  /// Intervals must cover the whole time.
  std::vector<Region> fill_gaps(const std::vector<Region>& intervals) const {
    std::vector<Region> filled;
    double time = begin_;
    for (const Region& interval : intervals) {
      if (time < interval.begin) filled.push_back({time, interval.begin});
      time = filled.emplace_back(interval).end;
    }
    if (time < end_) filled.push_back({time, end_});
    return filled;
  }

  void write_tier(std::size_t number, const std::vector<Region>& labels) {
    const bool has_points = labels.empty() || labels[0].is_point();
    const std::vector<Region> regions = has_points ? labels : fill_gaps(labels);
    file_.write_bytes(
        fmt::format("    item [{}]:\n        class = \"{}\"\n        name = \"{}\"\n        xmin = "
                    "{:.9f}\n        xmax = {:.9f}\n        {}: size = {}\n",
                    number, has_points ? "TextTier" : "IntervalTier",
                    number > 1 ? fmt::format("events {}", number) : "events", begin_, end_,
                    has_points ? "points" : "intervals", regions.size()));
    for (std::size_t i = 0; i < regions.size(); ++i) {
      const auto& [begin, end, text] = regions[i];
      file_.write_bytes(has_points
                            ? fmt::format("        points [{}]:\n            number = {:.9f}\n     "
                                          "       mark = \"{}\"\n",
                                          i + 1, begin, text)
                            : fmt::format("        intervals [{}]:\n            xmin = {:.9f}\n    "
                                          "        xmax = {:.9f}\n            text = \"{}\"\n",
                                          i + 1, begin, end, text));
    }
  }

  OutputFile& file_;
  std::vector<Region> regions_;
  double begin_ = 0;
  double end_ = 0;
};

}  // namespace

EncoderPtr create_textgrid_encoder(OutputFile& file, const WriteOptions& options) {
  return std::make_unique<TextGridEncoder>(file, options);
}

}  // namespace avrflow
