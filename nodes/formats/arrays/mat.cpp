// MATLAB's files of versions 5 to 7: a sequence of tagged elements, each of which may be
// compressed. libmatio loads a variable whole, and returns wrong values for a truncated file
// without an error.
#include "nodes/contract/limits.hpp"
#include "nodes/formats/arrays/stored_array.hpp"
#include "nodes/formats/io/text.hpp"
#include "nodes/formats/libraries/inflater.hpp"

namespace avrflow {

namespace {

enum MatElement { matrix_element = 14, compressed_element = 15 };
enum MatClass {
  cell_class = 1,
  struct_class = 2,
  char_class = 4,
  double_class = 6,
  int8_class = 8,
  uint64_class = 15
};

/// Lists the variables in one element at the top of a file.
class MatParser {
 public:
  MatParser(VariableFile& file, InputOpener open_input, bool is_big_endian)
      : file_(file),
        open_input_(std::move(open_input)),
        input_(open_input_()),
        is_big_endian_(is_big_endian) {}

  /// The path at the top is empty, since only there a matrix has its own name.
  void parse_matrix(const std::string& path = "", int depth = 0) {
    const Tag tag = read_tag();
    if (tag.type != matrix_element || depth > limits::max_nesting_depth)
      fail(file_.location, "corrupt: expected a matrix, not an element of type {} at depth {}",
           tag.type, depth);
    if (tag.size > 0) parse_contents(path, depth);
    if (depth > 0) skip_to_end(tag);
  }

  /// Whether listing needs the whole element.
  bool has_members() {
    const std::string_view head = input_->peek_bytes(20);
    return head.size() >= 20 && (decode_word(head.substr(16, 4)) & 0xff) <= struct_class;
  }

 private:
  struct Tag {
    Index type;
    Index size;
    Index end;  ///< After the padding.
  };

  Index decode_word(std::string_view bytes) const {
    return static_cast<Index>(decode_unsigned(bytes, is_big_endian_));
  }

  // An element of up to 4 bytes has its size in the upper half of its type.
  Tag read_tag() {
    const Index type = decode_word(input_->read_bytes(4, "a variable"));
    if (type >> 16) return {type & 0xffff, type >> 16, input_->get_position() + 4};
    const Index size = decode_word(input_->read_bytes(4, "a variable"));
    return {type, size, input_->get_position() + (size + 7) / 8 * 8};
  }

  void skip_to_end(const Tag& tag) {
    if (input_->get_position() > tag.end)
      fail(file_.location, "corrupt: an element is longer than it declares");
    input_->skip_bytes(tag.end - input_->get_position(), "a variable");
  }

  std::string read_element(const Tag& tag) {
    if (tag.size > limits::max_header_bytes)
      fail(file_.location, "corrupt: a header element has {} bytes, and the limit is {}", tag.size,
           limits::max_header_bytes);
    std::string bytes(input_->read_bytes(tag.size, "a variable"));
    skip_to_end(tag);
    return bytes;
  }

  std::vector<Index> read_words() {
    const std::string bytes = read_element(read_tag());
    std::vector<Index> words;
    for (std::size_t i = 0; i + 4 <= bytes.size(); i += 4)
      words.push_back(decode_word(std::string_view(bytes).substr(i, 4)));
    if (words.empty()) fail(file_.location, "corrupt: a matrix has an empty header element");
    return words;
  }

  void parse_contents(const std::string& path, int depth) {
    constexpr Index complex_flag = 0x800;
    const Index flags = read_words()[0];
    const Index matrix_class = flags & 0xff;
    if (matrix_class > uint64_class) return;
    Variable variable{.shape = read_words(), .is_column_major = true};
    const std::string name = read_element(read_tag());
    variable.path = depth > 0 ? path : name;
    if (variable.path.empty()) return;
    if (matrix_class == cell_class) parse_cells(variable, depth);
    if (matrix_class == struct_class) parse_structs(variable, depth);
    if (matrix_class == char_class) parse_characters(variable);
    if (matrix_class < double_class || flags & complex_flag) return;
    variable.is_integer = matrix_class >= int8_class;
    const Tag tag = read_tag();
    variable.type = get_sample_type(tag.type);
    attach_stored_values(variable, open_input_, input_->get_position(), tag.size, file_.location);
    file_.add_variable(std::move(variable));
  }

  SampleType get_sample_type(Index element_type) const {
    constexpr std::array names{"", "s8", "u8",  "s16", "u16", "s32", "u32", "f32", "",   "f64",
                               "", "",   "s64", "u64", "",    "",    "u8",  "u16", "u32"};
    auto type = parse_sample_type(element_type < std::ssize(names) ? names.at(element_type) : "");
    if (!type)
      fail(file_.location, "corrupt: {} is not the type of a numeric element", element_type);
    type->big_endian = is_big_endian_;
    return *type;
  }

  /// Cells that all hold one text become one variable.
  void parse_cells(Variable& variable, int depth) {
    const auto first = std::ssize(file_.variables);
    for (Index i = 1; static_cast<double>(i) <= variable.count_values(); ++i)
      parse_matrix(fmt::format("{}/{}", variable.path, i), depth + 1);
    std::vector<std::string> texts;
    for (const Variable& cell : std::span(file_.variables).subspan(first)) {
      if (!cell.read_texts || cell.count_values() != 1) return;
      texts.push_back(cell.read_texts()[0]);
    }
    file_.variables.resize(first);
    add_texts(variable, std::move(texts));
  }

  void parse_structs(const Variable& variable, int depth) {
    const Index name_length = std::max<Index>(read_words()[0], 1);
    const std::string names = read_element(read_tag());
    for (Index i = 1; static_cast<double>(i) <= variable.count_values() && !names.empty(); ++i)
      for (std::size_t k = 0; k < names.size(); k += name_length) {
        const std::string field =
            names.substr(k, std::min<std::size_t>(names.find('\0', k) - k, name_length));
        parse_matrix(variable.count_values() == 1
                         ? variable.path + "/" + field
                         : fmt::format("{}/{}/{}", variable.path, i, field),
                     depth + 1);
      }
  }

  /// Each row is a text.
  void parse_characters(Variable& variable) {
    const Tag tag = read_tag();
    const Index row_count = std::max<Index>(variable.shape[0], 1);
    if (tag.size > limits::max_header_bytes || row_count > std::max<Index>(tag.size, 1)) return;
    const int width = get_sample_type(tag.type).byte_count;
    const std::string bytes = read_element(tag);
    std::vector<std::string> texts(row_count);
    for (Index i = 0; (i + 1) * width <= tag.size; ++i)
      texts[i % row_count] += bytes.substr(i * width, width);
    if (width > 1)
      for (std::string& text : texts)
        text = convert_to_utf8(
            text, fmt::format("UTF-{}{}", width == 2 ? 16 : 32, is_big_endian_ ? "BE" : "LE"));
    add_texts(variable, std::move(texts));
  }

  void add_texts(Variable& variable, std::vector<std::string> texts) {
    variable.shape = {std::ssize(texts)};
    variable.read_texts = [values = std::move(texts)] { return values; };
    file_.add_variable(std::move(variable));
  }

  VariableFile& file_;
  InputOpener open_input_;
  InputPtr input_;
  bool is_big_endian_;
};

}  // namespace

VariableFile list_mat_variables(InputPtr input) {
  if (input->starts_with("MATLAB 7.3")) return list_hdf5_variables(std::move(input));
  const std::shared_ptr<InputFile> mat = std::move(input);
  VariableFile file{.location = mat->get_location(), .is_matlab = true};
  const std::string byte_order(mat->peek_bytes(128).substr(std::min<Index>(126, *mat->size()), 2));
  if (byte_order != "IM" && byte_order != "MI")
    fail(file.location,
         "truncated, or not a MAT file of version 5 or later; in MATLAB or Octave, save it with "
         "-v7");
  const bool is_big_endian = byte_order == "MI";
  for (mat->consume_bytes(128); mat->get_position() < mat->size();) {
    const Index begin = mat->get_position();
    const bool is_compressed =
        decode_unsigned(mat->read_bytes(4, "a variable"), is_big_endian) == compressed_element;
    mat->skip_bytes(
        static_cast<Index>(decode_unsigned(mat->read_bytes(4, "a variable"), is_big_endian)),
        "a variable");
    InputOpener open_input = [mat, is_compressed,
                              bytes = Range{begin + (is_compressed ? 8 : 0), mat->get_position()}] {
      InputPtr element = mat->open_slice(bytes, "a variable");
      return is_compressed ? open_inflated(std::move(element), Compression::zlib)
                           : std::move(element);
    };
    // Otherwise a large struct would be decompressed again for each of its fields.
    if (is_compressed && mat->get_position() - begin > 1 << 20 &&
        MatParser(file, open_input, is_big_endian).has_members())
      open_input = [spool = std::shared_ptr(open_input()->spool_to_file())] {
        return spool->open_slice({0, *spool->size()}, "");
      };
    MatParser(file, open_input, is_big_endian).parse_matrix();
  }
  return file;
}

}  // namespace avrflow
