#include "nodes/math/learning/examples/labelled_segment.hpp"

namespace avrflow {

LabelledSegment LabelledSegment::create_owning_copy() const {
  struct Storage {
    Signal signal;
    std::vector<Event> labels;
    std::vector<Range> ignored;
    std::vector<int> class_indices;
    std::vector<Event> intervals;
  };
  const auto storage =
      std::make_shared<Storage>(Storage{{signal.channels, signal.range},
                                        {labels.begin(), labels.end()},
                                        {ignored.begin(), ignored.end()},
                                        {class_indices.begin(), class_indices.end()},
                                        {intervals.begin(), intervals.end()}});
  copy_frames(signal, storage->signal.get_span());
  return {frames,
          step,
          storage->signal.get_view(),
          storage->labels,
          storage->ignored,
          storage->class_indices,
          storage->intervals,
          storage};
}

}  // namespace avrflow
