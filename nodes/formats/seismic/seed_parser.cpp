#include "nodes/formats/seismic/seed_parser.hpp"

#include <libmseed.h>
#include <mutex>
#include "nodes/formats/io/text.hpp"
#include "nodes/formats/libraries/shared_library.hpp"

namespace avrflow {

namespace {

/// What libmseed has reported about the current record.
thread_local std::string seed_messages;

// NOLINTNEXTLINE(readability-non-const-parameter): libmseed's callback type
void keep_seed_message(char* message) { seed_messages += message; }

}  // namespace

SeedParser::SeedParser(SourceLocation file) : file_(std::move(file)) {
  record_ = {new MSRecord*(nullptr),
             [free_record = AVRFLOW_SYMBOL(mseed, msr_free)](MSRecord** record) {
               free_record(record);
               delete record;
             }};
  static std::once_flag flag;
  std::call_once(flag, [] {
    AVRFLOW_SYMBOL(mseed, ms_loginit)(keep_seed_message, "", keep_seed_message, "");
  });
}

std::string_view SeedParser::read_record(InputFile& input) const {
  for (Index peek_size = MINRECLEN; !input.peek_bytes(1).empty();) {
    const std::string_view bytes = input.peek_bytes(peek_size).substr(0, 2UL * MAXRECLEN);
    if (bytes.size() < MINRECLEN) break;
    // Blank records pad the files of some recorders.
    if (bytes.substr(6, MINRECLEN - 6).find_first_not_of(std::string_view(" \0", 2)) == npos) {
      input.consume_bytes(MINRECLEN);
      continue;
    }
    // NOLINTNEXTLINE(bugprone-suspicious-stringview-data-usage): the size follows
    Index length = AVRFLOW_SYMBOL(mseed, ms_detect)(bytes.data(), static_cast<int>(bytes.size()));
    // A record that does not state its length ends at the next one, or with the input.
    if (length == 0 && std::ssize(bytes) < peek_size) length = std::ssize(bytes);
    if (length == 0 && (peek_size *= 2) <= MAXRECLEN) continue;
    if (length < MINRECLEN || length > MAXRECLEN)
      fail(file_, "corrupt: there is no miniSEED record at byte {}", input.get_position());
    if (std::ssize(input.peek_bytes(length)) < length) break;
    return input.read_bytes(length, "a record");
  }
  if (!input.get_buffered_bytes().empty() && !input.is_interrupted())
    input.throw_truncated_error("a record");
  return {};
}

void SeedParser::parse_record(std::string_view record, bool decodes_samples) {
  seed_messages.clear();
  // NOLINTNEXTLINE(bugprone-suspicious-stringview-data-usage): the size follows
  const int status = AVRFLOW_SYMBOL(mseed, msr_unpack)(
      const_cast<char*>(record.data()), static_cast<int>(record.size()), record_.get(),
      static_cast<flag>(decodes_samples), 0);
  // A wrong checksum is only a warning for libmseed.
  if (status != MS_NOERROR || seed_messages.find("integrity") != npos ||
      (decodes_samples && (*record_)->numsamples != (*record_)->samplecnt))
    fail(file_, "corrupt miniSEED record: {}",
         replace_control_characters(convert_to_utf8(trim_whitespace(seed_messages))));
}

SeedParser::Header SeedParser::parse_header(std::string_view record) {
  parse_record(record, false);
  const MSRecord& header = **record_;
  return {std::string(header.network) + '.' + header.station + '.' + header.location,
          header.channel,
          header.encoding == DE_ASCII || header.samplecnt <= 0 ? 0 : header.samprate,
          header.starttime, header.samplecnt};
}

std::string_view SeedParser::decode_record(std::string_view record, SampleType& type) {
  parse_record(record, true);
  const MSRecord& data = **record_;
  type = {data.sampletype == 'i' ? 's' : 'f', data.sampletype == 'd' ? 8 : 4};
  return {static_cast<const char*>(data.datasamples),
          static_cast<std::size_t>(data.numsamples * type.byte_count)};
}

}  // namespace avrflow
