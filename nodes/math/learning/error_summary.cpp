#include "nodes/math/learning/error_summary.hpp"

namespace avrflow {

Value encode_rounded(double number) {
  return !std::isfinite(number) ? Value() : Value::create_number(fmt::format("{:.4g}", number));
}

Value encode_error_summary(const Counts& counts, const Costs& costs) {
  return Value::map(
      {{"labels", encode(counts.get_label_count())},
       {"misses", encode(counts.misses)},
       {"false_alarms", encode(counts.false_alarms + counts.multiples)},
       {"avr", encode_rounded(counts.avr(costs))},
       {"f1", encode_rounded(counts.f1())},
       {"drift", encode_rounded(compute_ratio(counts.total_signed_offset, counts.hits))}});
}

}  // namespace avrflow
