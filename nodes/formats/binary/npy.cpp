// NumPy's array files: a Python dictionary as text, and then raw samples.
#include "nodes/formats/binary/npy.hpp"
#include "nodes/contract/diagnostics/call_context.hpp"
#include "nodes/contract/limits.hpp"
#include "nodes/formats/io/text.hpp"
#include "nodes/formats/readers.hpp"

namespace avrflow {
namespace {

/// Returns the rest of `header`, starting at the value of `key`.
std::string_view find_header_value(std::string_view header, std::string_view key,
                                   const SourceLocation& location) {
  const std::size_t colon = header.find(':', header.find(key));
  if (colon == npos) fail(location, "corrupt: the NPY header has no key {}", key);
  return trim_whitespace(header.substr(colon + 1));
}

std::vector<Index> parse_npy_shape(std::string_view text, const SourceLocation& location) {
  const std::size_t close_index = text.find(')');
  if (!text.starts_with('(') || close_index == npos)
    fail(location, "corrupt: the NPY shape is not a tuple");
  std::vector<std::string_view> cells;
  split_cells(text.substr(1, close_index - 1), ',', cells);
  if (cells.back().empty()) cells.pop_back();
  std::vector<Index> shape;
  for (std::string_view cell : cells) {
    if (cell.ends_with('L')) cell.remove_suffix(1);  // Python 2's long suffix.
    shape.push_back(parse_integer(cell).value_or(-1));
    if (shape.back() < 0)
      fail(location, "corrupt: shape entry {} is not a non-negative integer",
           quote_for_message(cell));
  }
  return shape;
}

}  // namespace

std::optional<SampleType> NpyHeader::get_sample_type() const {
  if (dtype.size() != 3) return std::nullopt;
  const SampleType type{dtype[1] == 'i'   ? 's'
                        : dtype[1] == 'b' ? 'u'
                                          : dtype[1],
                        dtype[2] - '0', dtype[0] == '>'};
  return type.is_valid() ? std::optional(type) : std::nullopt;
}

NpyHeader read_npy_header(InputFile& input) {
  const SourceLocation location = input.get_location();
  const std::string_view preamble = input.read_bytes(8, "the header");
  if (!preamble.starts_with("\x93NUMPY"))
    fail(location, "not an NPY file: the NUMPY signature is missing");
  const auto header_size =
      decode_unsigned(input.read_bytes(preamble[6] == 1 ? 2 : 4, "the header"));
  if (header_size > limits::max_header_bytes)
    fail(location, "corrupt: the header size is {} bytes, and the limit is {}", header_size,
         limits::max_header_bytes);
  const std::string_view header = input.read_bytes(static_cast<Index>(header_size), "the header");
  const std::string_view dtype = find_header_value(header, "descr", location);
  return {std::string(dtype.starts_with('[')
                          ? "["
                          : dtype.substr(0, dtype.find_first_of("'\"", 1)).substr(!dtype.empty())),
          parse_npy_shape(find_header_value(header, "shape", location), location),
          find_header_value(header, "fortran_order", location).starts_with("True")};
}

ReaderPtr open_npy(InputPtr input) {
  const SourceLocation location = input->get_location();
  if (input->is_live() && input->peek_bytes(1).empty()) return open_packed(std::move(input), {});
  NpyHeader header = read_npy_header(*input);
  if (header.dtype == "[")
    fail(location, "structured arrays are not supported; save the signal field as a plain array");
  if (header.dtype.find('c') == 1)
    fail(location, "complex dtype {} is not supported; save the real part or the magnitude",
         quote_for_message(header.dtype));
  if (!header.get_sample_type())
    fail(location, "dtype {} is not supported; expected a real number of up to 64 bits",
         quote_for_message(header.dtype));
  SampleLayout layout{.type = *header.get_sample_type(), .is_planar = header.is_column_major};
  std::vector<Index>& shape = header.shape;
  if (shape.size() > 2) std::erase(shape, 1);
  if (shape.size() > 2)
    fail(location, "the array has {} dimensions; expected shape (samples,) or (samples, channels)",
         shape.size());
  shape.resize(2, 1);
  check_channel_count(shape[1], location);
  layout.frame_count = shape[0];
  layout.channel_count = shape[1];
  return open_packed(std::move(input), layout);
}

}  // namespace avrflow
