// NumPy's NPZ: a ZIP archive of NPY files.
#include <utility>
#include "nodes/contract/limits.hpp"
#include "nodes/formats/arrays/stored_array.hpp"
#include "nodes/formats/binary/npy.hpp"
#include "nodes/formats/io/text.hpp"
#include "nodes/formats/libraries/inflater.hpp"

namespace avrflow {

namespace {

struct ZipMember {
  std::string name;
  Index method;
  std::uint32_t crc;
  Index size;
  Index compressed_size;
  Index header_offset;
};

/// A value too large for any file is clamped, so that sums cannot overflow.
Index decode_zip_field(std::string_view bytes, std::size_t offset, std::size_t size) {
  return static_cast<Index>(std::min<std::uint64_t>(
      decode_unsigned(bytes.substr(std::min(offset, bytes.size()), size)), Index{1} << 60));
}

std::string read_zip_bytes(const InputFile& archive, Range bytes) {
  return std::string(archive.open_slice(bytes, "the ZIP directory")
                         ->read_bytes(bytes.size(), "the ZIP directory"));
}

InputPtr open_zip_directory(const InputFile& archive) {
  const Index size = *archive.size();
  const std::string tail =
      read_zip_bytes(archive, {std::max<Index>(size - (1 << 16) - 64, 0), size});
  const std::size_t end = tail.rfind("PK\5\6");
  if (end == npos || end + 22 > tail.size())
    fail(archive.get_location(), "truncated, or not an NPZ file: the ZIP directory is missing");
  Index length = decode_zip_field(tail, end + 12, 4);
  Index offset = decode_zip_field(tail, end + 16, 4);
  if (end >= 20 && tail.compare(end - 20, 4, "PK\6\7") == 0) {
    const Index zip64_offset = decode_zip_field(tail, end - 12, 8);
    const std::string record = read_zip_bytes(archive, {zip64_offset, zip64_offset + 56});
    length = decode_zip_field(record, 40, 8);
    offset = decode_zip_field(record, 48, 8);
  }
  return archive.open_slice({offset, offset + length}, "the ZIP directory");
}

ZipMember read_zip_member(InputFile& directory) {
  const std::string entry(directory.read_bytes(46, "the ZIP directory"));
  if (!entry.starts_with("PK\1\2"))
    fail(directory.get_location(), "corrupt: a ZIP directory entry has no signature");
  const auto get_field = [&](std::size_t offset, std::size_t size) {
    return decode_zip_field(entry, offset, size);
  };
  ZipMember member{std::string(directory.read_bytes(get_field(28, 2), "the ZIP directory")),
                   get_field(10, 2),
                   static_cast<std::uint32_t>(get_field(16, 4)),
                   get_field(24, 4),
                   get_field(20, 4),
                   get_field(42, 4)};
  // An extra field of type 1 has each value that needs 64 bits.
  std::string_view extra = directory.read_bytes(get_field(30, 2), "the ZIP directory");
  while (extra.size() >= 4 && decode_zip_field(extra, 0, 2) != 1)
    extra.remove_prefix(std::min<std::size_t>(4 + decode_zip_field(extra, 2, 2), extra.size()));
  std::size_t offset = 4;
  for (Index* const value : {&member.size, &member.compressed_size, &member.header_offset})
    if (*value == 0xffffffff)
      *value = decode_zip_field(extra, std::exchange(offset, offset + 8), 8);
  directory.skip_bytes(get_field(32, 2), "the ZIP directory");
  return member;
}

InputPtr open_zip_member(const InputFile& archive, const ZipMember& member) {
  if (member.method != 0 && member.method != 8)
    fail(archive.get_location(),
         "the member {} has the compression method {}; expected that of numpy.savez or "
         "savez_compressed",
         quote_for_message(member.name), member.method);
  const std::string header =
      read_zip_bytes(archive, {member.header_offset, member.header_offset + 30});
  const Index begin =
      member.header_offset + 30 + decode_zip_field(header, 26, 2) + decode_zip_field(header, 28, 2);
  return open_inflated(archive.open_slice({begin, begin + member.compressed_size}, "a member"),
                       member.method == 0 ? Compression::zip_stored : Compression::zip_deflated,
                       member.crc);
}

std::vector<std::string> read_npy_texts(InputFile& input, Index byte_count) {
  const NpyHeader header = read_npy_header(input);
  const bool is_unicode = header.dtype[1] == 'U';
  const Index width =
      std::clamp<Index>(parse_integer(header.dtype.substr(2)).value_or(1), 1, byte_count) *
      (is_unicode ? 4 : 1);
  std::vector<std::string> texts;
  while (input.get_position() < byte_count)
    texts.push_back(convert_to_utf8(input.read_bytes(width, "an array"), !is_unicode ? "UTF-8"
                                                                         : header.dtype[0] == '>'
                                                                             ? "UTF-32BE"
                                                                             : "UTF-32LE"));
  return texts;
}

void add_npy_variable(VariableFile& file, const std::string& name, const InputOpener& open_input,
                      Index byte_count) {
  const InputPtr input = open_input();
  const NpyHeader header = read_npy_header(*input);
  Variable variable{name, header.shape, header.is_column_major};
  if (const auto type = header.get_sample_type()) {
    variable.type = *type;
    variable.is_integer = type->kind != 'f';
    attach_stored_values(variable, open_input, input->get_position(),
                         byte_count - input->get_position(), file.location);
  } else if (header.dtype.find_first_of("US") == 1 && byte_count < limits::max_expansion_bytes) {
    variable.read_texts = [=] { return read_npy_texts(*open_input(), byte_count); };
  }
  file.add_variable(std::move(variable));
}

}  // namespace

VariableFile list_npz_variables(InputPtr input) {
  const std::shared_ptr<const InputFile> archive = std::move(input);
  VariableFile file{archive->get_location()};
  for (const InputPtr directory = open_zip_directory(*archive);
       !directory->peek_bytes(1).empty();) {
    const ZipMember member = read_zip_member(*directory);
    if (get_extension(member.name) != "npy") continue;
    check_expansion(static_cast<double>(member.size),
                    std::min(member.compressed_size, *archive->size()), file.location);
    add_npy_variable(
        file, remove_extension(member.name),
        [archive, member] { return open_zip_member(*archive, member); }, member.size);
  }
  return file;
}

VariableFile list_npy_variables(InputPtr input) {
  const std::shared_ptr<const InputFile> array = std::move(input);
  VariableFile file{array->get_location()};
  add_npy_variable(
      file, "array",
      [array] {
        return array->open_slice({0, *array->size()}, "");
      },
      *array->size());
  return file;
}

}  // namespace avrflow
