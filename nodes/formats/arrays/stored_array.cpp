#include "nodes/formats/arrays/stored_array.hpp"
#include "nodes/formats/io/text.hpp"

namespace avrflow {

namespace {

class StoredArray : public ArraySource {
 public:
  StoredArray(InputOpener open_input, Index offset, const std::vector<Index>& shape,
              Index value_bytes)
      : open_input_(std::move(open_input)),
        offset_(offset),
        row_count_(shape[0]),
        column_count_(shape[1]),
        value_bytes_(value_bytes) {}

  const char* read_values(Range rows, Range columns) override {
    if (!input_) input_ = open_input_();
    const Index row_bytes = column_count_ * value_bytes_;
    const bool is_contiguous = columns.size() == column_count_;
    // Compressed data can be read only in order.
    if (!input_->size() &&
        input_->get_position() > (is_contiguous ? offset_ + rows.begin * row_bytes : 0))
      input_ = open_input_();
    if (!input_->size() && !is_contiguous) input_ = input_->spool_to_file();
    if (!input_->size()) return inflate_rows(rows, row_bytes);
    const Index part_bytes =
        is_contiguous ? rows.size() * row_bytes : columns.size() * value_bytes_;
    buffer_.resize(rows.size() * columns.size() * value_bytes_);
    for (Index i = 0; i * part_bytes < std::ssize(buffer_); ++i)
      input_->read_bytes_at(offset_ + (rows.begin + i) * row_bytes + columns.begin * value_bytes_,
                            &buffer_[i * part_bytes], part_bytes, "an array");
    return buffer_.data();
  }

 private:
  const char* inflate_rows(Range rows, Index row_bytes) {
    input_->skip_bytes(offset_ + rows.begin * row_bytes - input_->get_position(), "an array");
    const std::string_view bytes = input_->read_bytes(rows.size() * row_bytes, "an array");
    // NOLINTNEXTLINE(bugprone-suspicious-stringview-data-usage): the rows give the size
    if (rows.end < row_count_) return bytes.data();
    buffer_.assign(bytes.begin(), bytes.end());
    // The checksum follows the last byte.
    while (const Index count = std::ssize(input_->peek_bytes(1))) input_->consume_bytes(count);
    return buffer_.data();
  }

  InputOpener open_input_;
  Index offset_;
  Index row_count_;
  Index column_count_;
  Index value_bytes_;
  InputPtr input_;
  std::vector<char> buffer_;
};

}  // namespace

void attach_stored_values(Variable& variable, InputOpener open_input, Index offset,
                          Index byte_count, const SourceLocation& file) {
  if (variable.count_values() * variable.type.byte_count != static_cast<double>(byte_count))
    fail(file, "truncated or corrupt: the array {} has {} bytes, but its shape needs {:.0f}",
         quote_for_message(variable.path), byte_count,
         variable.count_values() * variable.type.byte_count);
  variable.open_source = [open = std::move(open_input), offset,
                          shape = variable.get_storage_shape(),
                          value_bytes = variable.type.byte_count] {
    return std::make_unique<StoredArray>(open, offset, shape, value_bytes);
  };
}

}  // namespace avrflow
