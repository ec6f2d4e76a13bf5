// One-dimensional convolutions, at one or several rates. A dense layer over a sliding window is one
// of them.
#pragma once

#include <span>
#include <string>
#include <vector>
#include "nodes/contract/param.hpp"

namespace avrflow {

enum class Activation { linear, relu, tanh, logistic };

inline std::vector<std::string> names(Activation /*unused*/) {
  return {"linear", "relu", "tanh", "logistic"};
}

/// out[o][j] = f(bias[o] + sum over i, k of w[o][i][k] in[i][j stride + (k - behind) dilation]),
/// plus in[o][j] where the layer is residual.
struct Layer {
  int channels = 1;
  int kernel = 1;
  int stride = 1;
  int dilation = 1;
  std::optional<int> ahead;
  bool residual = false;
  Activation activation = Activation::relu;
  std::optional<int> skip;  ///< A layer number, counted from 1.
  std::optional<int> groups;

  int get_taps_ahead() const { return ahead.value_or(kernel / 2); }
  int get_taps_behind() const { return kernel - 1 - get_taps_ahead(); }
  Params params();
};

/// One step in the evaluation of a network. Its operands are earlier operations.
struct Operation {
  enum class Type {
    input,         ///< The network's input channels group, group + group_count, and so on.
    convolution,   ///< A layer, applied to operand 0.
    upsample_add,  ///< out[j] = operand 0 at floor(j / 2), plus operand 1 at j.
    pool,          ///< The mean of the operands, then their maximum.
  };

  Type type = Type::input;
  std::vector<int> operands;
  int channel_count = 0;
  Index stride = 1;       ///< Network input frames per frame.
  std::size_t layer = 0;  ///< For a convolution.
  int group = 0;          ///< For an input.
  /// Frame j depends on at most the inputs j * stride - context_before to j * stride +
  /// context_after.
  Index context_before = 0;
  Index context_after = 0;
};

class Network {
 public:
  Network() = default;
  /// Sets all weights to 0. Throws if the layers are incompatible or exceed the limits. `gap_input`
  /// appends an input that is 1 where all channels of a group are missing, and 0 elsewhere.
  Network(int channels, std::vector<Layer> layers, bool gap_input = false);

  const std::vector<Layer>& get_layers() const { return layers_; }
  /// In evaluation order. The last one gives the network's output.
  const std::vector<Operation>& get_operations() const { return operations_; }
  int get_channel_count() const { return channel_count_; }
  /// The number of channel groups that share the first layers' weights.
  int get_group_count() const { return layers_[0].groups.value_or(1); }
  /// Returns the channels that each filter of `layer` reads, excluding the gap input.
  int get_channel_count(std::size_t layer) const { return layer_channel_counts_[layer]; }
  bool has_gap_input() const { return gap_input_; }
  /// The same, including the gap input.
  int get_input_count(std::size_t layer) const {
    return get_channel_count(layer) + (gap_input_ && layer == 0);
  }
  int get_output_count() const { return layers_.back().channels; }

  /// Output j depends on inputs j * stride - context_before to j * stride + context_after.
  Index get_stride() const { return operations_.back().stride; }
  Index get_context_before() const { return operations_.back().context_before; }
  Index get_context_after() const { return operations_.back().context_after; }
  Range get_input_range(Range frames) const {
    return {frames.begin * get_stride() - get_context_before(),
            (frames.end - 1) * get_stride() + get_context_after() + 1};
  }
  /// The output frames per frame of the slowest operation. Shifting the input by this many output
  /// frames shifts the output exactly.
  Index get_period() const;
  /// The frames of operand `port` that `frames` of `operation` read.
  Range get_operand_range(const Operation& operation, std::size_t port, Range frames) const;
  /// Sets ranges[i] to the frames of operation i that the output `frames` depend on.
  void compute_required_ranges(Range frames, std::span<Range> ranges) const;
  /// Per output frame, excluding the gap input.
  double count_multiply_adds() const;

  /// Offsets in `weights` of a layer's w[o][i][k], and of its bias[o], which follow them.
  Index get_kernel_offset(std::size_t layer) const { return offsets_[layer]; }
  Index get_filter_offset(std::size_t layer, int o, int i) const {
    return offsets_[layer] + (Index{o} * get_input_count(layer) + i) * layers_[layer].kernel;
  }
  Index get_bias_offset(std::size_t layer) const {
    return offsets_[layer + 1] - layers_[layer].channels;
  }

  std::vector<float> weights;

 private:
  int add_operation(Operation operation);
  int add_pool(const std::vector<int>& operands);
  int add_skip_connection(std::size_t layer_index, int operand);
  int add_convolution(std::size_t layer_index, int operand);
  void add_weights(std::size_t layer_index, int channel_count);
  void check_buffer_size(std::size_t layer_index) const;

  int channel_count_ = 0;
  bool gap_input_ = false;
  std::vector<Layer> layers_;
  std::vector<Operation> operations_;
  std::vector<int> layer_channel_counts_;
  std::vector<Index> offsets_;
};

}  // namespace avrflow
