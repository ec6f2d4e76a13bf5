// Packs results into byte buffers, which NumPy views.
#pragma once

#include <nanobind/nanobind.h>
#include "graphs/run/run.hpp"

namespace avrflow::python {

/// Returns (rows, whether they have ends). A row has sample, time_s and score, then end and end_s
/// for intervals, and then the class index if there are several classes.
nanobind::tuple pack_events(std::span<const Event> events, const StreamType& type);

/// Returns (kind, names, frame rate, data, channel offsets). The data is the bytes of a signal,
/// packed events, or the bytes of records with their classes.
nanobind::tuple convert_stream_to_tuple(const Collected& stream);

/// Returns (packed events, classes, ignored ranges, rate).
nanobind::tuple convert_labels_to_tuple(const Labels& labels);

}  // namespace avrflow::python
