// The formats that are recognised only to tell the user how to convert them.
#include "nodes/formats/format_registry.hpp"

namespace avrflow {

namespace {

/// The 32-bit word at `offset` of a file; 0 for a pipe, which must not block.
Index peek_word(InputFile& input, Index offset, bool is_big_endian) {
  if (input.size().value_or(0) < offset + 4) return 0;
  return static_cast<Index>(
      decode_unsigned(input.peek_bytes(offset + 4).substr(offset, 4), is_big_endian));
}

/// SAC has no magic bytes, but its header has a version and the sample count.
template <bool is_big_endian>
bool has_sac_header(InputFile& input) {
  const Index version = peek_word(input, 304, is_big_endian);
  const Index size = 632 + 4 * peek_word(input, 316, is_big_endian) + (version == 7 ? 176 : 0);
  return (version == 6 || version == 7) && input.size() == size;
}

/// Nor has ACQ, which starts with a zero, a version and a header length.
template <bool is_big_endian>
bool has_acq_header(InputFile& input) {
  const Index version = peek_word(input, 2, is_big_endian);
  const Index header_size = peek_word(input, 6, is_big_endian);
  return version >= 30 && version <= 150 && header_size > 200 && header_size < 1 << 16;
}

}  // namespace

std::vector<Format> list_unsupported_formats() {
  using namespace std::string_view_literals;
  return {
      {.title = "SAC",
       .extensions = {"sac"},
       .has_signature =
           [](InputFile& input) {
             return has_sac_header<false>(input) || has_sac_header<true>(input);
           },
       .unsupported_hint = "convert with ObsPy: obspy.read(FILE).write('out.mseed')"},
      {.title = "miniSEED 3",
       .signatures = {"MS\3"},
       .unsupported_hint = "convert to miniSEED 2 with EarthScope's mseedconvert"},
      {.title = "Axon ABF",
       .extensions = {"abf"},
       .signatures = {"ABF2", "ABF "},
       .unsupported_hint = "convert with pyABF: a = pyabf.ABF(FILE); numpy.savez('out.npz', "
                           "x=a.data, fs=a.dataRate)"},
      {.title = "BrainVision",
       .extensions = {"vhdr", "eeg"},
       .signatures = {"Brain Vision Data Exchange Header", "BrainVision Data Exchange Header",
                      "\xEF\xBB\xBF"
                      "Brain Vision Data Exchange Header",
                      "\xEF\xBB\xBF"
                      "BrainVision Data Exchange Header"},
       .unsupported_hint = "convert with MNE: mne.io.read_raw(VHDR_FILE).export('out.edf')"},
      {.title = "XDF",
       .extensions = {"xdf"},
       .signatures = {"XDF:"},
       .unsupported_hint = "convert with pyxdf: s = pyxdf.load_xdf(FILE)[0][0]; "
                           "numpy.savez('out.npz', x=s['time_series'], t=s['time_stamps'])"},
      {.title = "TDMS",
       .extensions = {"tdms"},
       .signatures = {"TDSm"},
       .unsupported_hint = "convert with npTDMS: "
                           "nptdms.TdmsFile(FILE).as_dataframe(time_index=True).to_csv('out.csv')"},
      {.title = "Parquet",
       .extensions = {"parquet"},
       .signatures = {"PAR1\x15", "PAR1\0"sv},
       .unsupported_hint = "convert with pandas: pandas.read_parquet(FILE).to_csv('out.csv')"},
      {.title = "Biopac ACQ",
       .extensions = {"acq"},
       .has_signature =
           [](InputFile& input) {
             return has_acq_header<false>(input) || has_acq_header<true>(input);
           },
       .unsupported_hint = "convert with bioread: acq2txt FILE > out.tsv"},
      {.title = "XML (Sonic Visualiser, ELAN, QuakeML)",
       .signatures = {"<?xml"},
       .unsupported_hint = "export the labels as a table with one label per row"},
      {.title = "Compressed archive",
       .extensions = {"zip", "xz", "bz2", "zst", "tar", "tgz"},
       .unsupported_hint = "decompress it, or pipe the decompressed data to stdin"},
      {.title = "Workbook",
       .extensions = {"xlsx", "xls", "ods"},
       .unsupported_hint = "save the sheet as CSV"},
  };
}

}  // namespace avrflow
