// Input that exceeds these limits is rejected before allocation. docs/limits.md lists them.
#pragma once

#include "nodes/contract/index.hpp"

namespace avrflow::limits {

inline constexpr Index max_line_bytes = 1 << 20;
/// Maximum size of a table's header rows and metadata, a WFDB header, or an NPY header.
inline constexpr Index max_header_bytes = 4 << 20;
/// Maximum sample count, over all channels, of one EDF data record or WFDB frame.
inline constexpr Index max_record_samples = 1 << 23;
/// Maximum number of missing samples that one timestamp discontinuity may represent.
inline constexpr Index max_gap_samples = Index{1} << 33;
/// Compressed data may expand to `max_expansion_bytes`, or else by at most `max_expansion_ratio`.
inline constexpr Index max_expansion_bytes = 256 << 20;
inline constexpr Index max_expansion_ratio = 200;
/// Maximum number of arrays in a MAT, HDF5 or NPZ file.
inline constexpr Index max_variables = 200'000;
/// Maximum size of what is read whole: an HDF5 chunk, a label array, a TextGrid, or a miniSEED
/// pipe's backlog.
inline constexpr Index max_loaded_bytes = 1 << 30;
inline constexpr int max_channels = 4096;
inline constexpr int max_classes = 256;
/// Maximum number of values in one epoch, over all channels.
inline constexpr Index max_record_fields = 1 << 17;
/// Maximum context of one node in frames: Shape::before + Shape::after.
inline constexpr Index max_window_frames = 1 << 20;
/// Maximum number of samples that a graph may buffer, over all nodes and channels.
inline constexpr Index max_buffered_samples = 1 << 25;
inline constexpr int max_layers = 128;
inline constexpr Index max_weights = 1 << 20;
inline constexpr Index max_graph_bytes = 16 << 20;
/// Maximum number of scalars, lists and maps in one graph file, with aliases expanded.
inline constexpr Index max_graph_values = 100'000;
inline constexpr int max_graph_nodes = 1000;
/// Maximum nesting depth of lists and maps in a file, and of subgraphs.
inline constexpr int max_nesting_depth = 32;

}  // namespace avrflow::limits
