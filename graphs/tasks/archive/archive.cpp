#include "graphs/tasks/archive/archive.hpp"

#include <fnmatch.h>
#include <sys/stat.h>

#include <filesystem>
#include <map>
#include <set>

#include "graphs/spec/json.hpp"
#include "graphs/tasks/archive/digest.hpp"
#include "graphs/tasks/archive/manifest.hpp"
#include "nodes/contract/channels.hpp"
#include "nodes/contract/diagnostics/call_context.hpp"
#include "nodes/formats/format_registry.hpp"
#include "nodes/formats/io/input_file.hpp"
#include "nodes/formats/io/overwrite_guard.hpp"
#include "nodes/formats/io/text.hpp"
#include "nodes/formats/labels/labels.hpp"
#include "nodes/formats/wfdb/header.hpp"

namespace avrflow {
namespace {

namespace fs = std::filesystem;
using Entry = Archive::Entry;

bool is_existing_directory(const fs::path& path) {
  std::error_code lookup_error;
  return fs::is_directory(path, lookup_error);
}

fs::path get_absolute_path(const fs::path& path) { return fs::absolute(path).lexically_normal(); }

/// Excludes label, result and documentation files, which have the same extensions as recordings.
bool is_recording_filename(const std::string& file) {
  const std::string file_extension = get_extension(remove_gzip_suffix(file));
  const std::string stem = convert_to_lowercase(remove_extension(remove_gzip_suffix(file)));
  const Format* const format = find_format_by_extension(file_extension);
  if (is_sidecar_name(file)) return false;
  if (format && format->layout == Format::Layout::table)
    return !is_one_of(get_extension(stem), {"events", "labels", "found", "repaired", "doubts"}) &&
           !(stem.starts_with("sub-") && stem.ends_with("_events")) &&
           !is_one_of(stem, {"index", "manifest", "metadata", "notes", "readme", "license",
                             "licence", "records", "sha256sums", "md5sums", "participants"});
  return is_recording_extension(file_extension);
}

/// Returns the headers that are segments of a multi-segment WFDB record.
std::set<fs::path> find_segment_headers(const std::vector<fs::path>& paths) {
  std::set<fs::path> segments;
  for (const fs::path& path : paths) {
    if (get_extension(path) != "hea" || !is_file(path)) continue;
    try {
      for (const WfdbSegment& segment : read_wfdb_header(path).segments)
        if (!segment.header_path.empty()) segments.insert(get_absolute_path(segment.header_path));
    } catch (const Error&) {
      continue;  // The error is reported when the recording is processed.
    }
  }
  return segments;
}

/// Returns one canonical path for all symbolic links to a file and all names of a WFDB record.
fs::path identify_file(const std::string& path) {
  std::error_code lookup_error;
  const fs::path target = fs::canonical(find_wfdb_header(path, "").value_or(path), lookup_error);
  return lookup_error ? get_absolute_path(path) : target;
}

class RecordingLister {
 public:
  explicit RecordingLister(const std::vector<std::string>& include) : include_(include) {}

  std::vector<Entry> entries;

  void add_entry(const Entry& entry, bool allow_duplicate) {
    if (is_existing_directory(entry.path)) return scan_directory(entry.path, "", entry.options);
    // The same file with different labels or channels is a separate recording.
    const std::string options =
        entry.options.labels.name + '\n' + join_names(entry.options.channels);
    const auto [existing, is_new] =
        entry_indices_.try_emplace({identify_file(entry.path), options}, entries.size());
    if (is_new || allow_duplicate) return entries.push_back(entry);
    Entry& first = entries[existing->second];
    if (first.options.rate != entry.options.rate)
      fail(SourceLocation{entry.path}, "the recording is listed twice with different sample rates");
    // Prefer the file's own name to that of a symbolic link, whose target may change.
    std::error_code lookup_error;
    const bool replaces_link =
        fs::is_symlink(first.path, lookup_error) && !fs::is_symlink(entry.path, lookup_error);
    emit_warning(fmt::format("{}: same file as {}, so it counts once", entry.path, first.path));
    if (replaces_link) first = entry;
  }

  void warn_about_unsupported_formats() const {
    for (const auto& [type, count] : unsupported_counts_)
      emit_warning(fmt::format("{} .{} file{} skipped: the format is not supported", count, type,
                               count == 1 ? " is" : "s are"));
  }

 private:
  bool is_included(const fs::path& relative_path) const {
    const auto matches_pattern = [&](const std::string& pattern) {
      const fs::path name =
          pattern.find('/') == std::string::npos ? relative_path.filename() : relative_path;
      return fnmatch(pattern.c_str(), name.c_str(), 0) == 0;
    };
    return include_.empty() ? is_recording_filename(relative_path.filename())
                            : std::ranges::any_of(include_, matches_pattern);
  }

  void scan_directory(const fs::path& directory, const fs::path& relative_path,
                      const RecordingOptions& options) {
    std::error_code read_error;
    // A symbolic link may point to a directory that was already visited.
    if (!visited_directories_.insert(fs::weakly_canonical(directory, read_error)).second) return;
    std::vector<fs::path> paths;
    for (const auto& item : fs::directory_iterator(directory, read_error)) {
      const std::string name = item.path().filename();
      if (!name.starts_with('.') && name != "__MACOSX") paths.push_back(item.path());
    }
    if (read_error && relative_path.empty())
      fail(SourceLocation{directory}, "cannot open the directory: {}", read_error.message());
    if (read_error) entries.push_back({relative_path, directory, options});
    std::ranges::sort(paths);
    const auto segments = find_segment_headers(paths);
    for (const fs::path& path : paths) {
      const fs::path name = relative_path / path.filename();
      if (is_existing_directory(path))
        scan_directory(path, name, options);
      else if (is_included(name) && !fs::is_other(path, read_error) &&
               !segments.contains(get_absolute_path(path)) &&
               !(include_.empty() && get_extension(name) == "mat" && find_wfdb_header(path, "")))
        add_entry({remove_extension(remove_gzip_suffix(name)), path, options}, false);
      else if (const Format* const format = find_format_by_extension(get_extension(name));
               include_.empty() && format && !format->unsupported_hint.empty())
        ++unsupported_counts_[get_extension(name)];
    }
  }

  const std::vector<std::string>& include_;
  std::map<std::pair<fs::path, std::string>, std::size_t> entry_indices_;  ///< Into `entries`.
  std::map<std::string, Index> unsupported_counts_;
  std::set<fs::path> visited_directories_;
};

/// Deduplication tools hard-link distinct files with equal contents, so each path still counts as a
/// recording.
void warn_about_hard_links(std::span<const Entry> entries) {
  std::map<std::pair<dev_t, ino_t>, const Entry*> entries_by_inode;
  for (const Entry& entry : entries) {
    struct stat status {};
    if (stat(entry.path.c_str(), &status) != 0 || status.st_nlink < 2) continue;
    const Entry* const first_entry =
        entries_by_inode.try_emplace({status.st_dev, status.st_ino}, &entry).first->second;
    if (identify_file(first_entry->path) != identify_file(entry.path))
      return emit_warning(
          fmt::format("{}: hard link to {}; each path counts as a separate recording", entry.path,
                      first_entry->path));
  }
}

fs::path find_common_directory(const std::set<fs::path>& paths) {
  fs::path common;
  const fs::path first = paths.begin()->parent_path();
  const fs::path last = paths.rbegin()->parent_path();
  for (auto a = first.begin(), b = last.begin(); a != first.end() && b != last.end() && *a == *b;
       ++a, ++b)
    common /= *a;
  return common;
}

/// Extends duplicate names until they are unique: first with the distinguishing directories, then
/// with the extension, and finally to the full path.
void disambiguate_names(std::vector<Entry>& entries) {
  for (const int round : {0, 1, 2}) {
    std::map<std::string, std::set<fs::path>> paths_by_name;
    for (const Entry& entry : entries)
      paths_by_name[entry.name].insert(get_absolute_path(entry.path));
    for (Entry& entry : entries) {
      const auto& paths = paths_by_name[entry.name];
      if (paths.size() == 1) continue;
      fs::path name = get_absolute_path(entry.path)
                          .lexically_relative(round < 2 ? find_common_directory(paths) : "/");
      entry.name = round == 0 ? name.replace_extension() : name;
    }
  }
}

/// Appends _2, _3, ... to entries of one file that differ in labels or channels.
void number_duplicate_names(std::vector<Entry>& entries) {
  std::vector<std::string> names;
  for (const Entry& entry : entries) names.push_back(entry.name);
  names = make_names_unique(std::move(names));
  for (std::size_t i = 0; i < entries.size(); ++i) entries[i].name = names[i];
}

/// Hashes the name before `disambiguate_names`, so the shard does not depend on other files.
int find_shard(const Entry& entry, int shard_count) {
  const std::string hash = compute_digest(entry.name);
  return static_cast<int>(std::stoull(hash.substr(0, 15), nullptr, 16) % shard_count);
}

/// Job array indices start at 0 or 1, so shard n of n is shard 0.
std::pair<int, int> parse_shard(std::string_view text) {
  if (text.empty()) return {0, 1};
  const std::size_t slash = text.find('/');
  const auto index = parse_integer(text.substr(0, slash));
  const auto count =
      slash == std::string::npos ? std::nullopt : parse_integer(text.substr(slash + 1));
  if (!index || !count || *count < 1 || *count > 1'000'000 || *index < 0 || *index > *count)
    fail<UsageError>("{} is {}; expected i/n, with i from 0 to n-1 or from 1 to n",
                     Setting{"shard"}, quote_for_message(text));
  return {static_cast<int>(*index % *count), static_cast<int>(*count)};
}

}  // namespace

Params ArchiveOptions::params() {
  return {
      param("manifest", manifest,
            "A file with one recording path per line, or a table with the column path and "
            "optionally labels, rate and channels."),
      param("include", include,
            "In directories, include only matching files, such as '*.wav'; by default all "
            "recordings.")
          .in("pattern"),
      param("shard", shard,
            "Process shard i of n, assigned by a hash of the recording name; i is 0 to n-1, or 1 "
            "to n.")
          .in("i/n"),
  };
}

Archive::Archive(std::span<const std::string> paths, const ArchiveOptions& options,
                 const RecordingOptions& recording_options) {
  const CallScope call;
  std::tie(shard, shard_count) = parse_shard(options.shard);
  if (std::ranges::count(paths, "-")) throw UsageError("stdin cannot be part of an archive");
  if (!options.include.empty() && options.manifest.empty() &&
      std::ranges::none_of(paths, is_existing_directory))
    fail<UsageError>("{} has no effect without a directory", Setting{"include"});
  RecordingLister lister(options.include);
  const bool has_only_explicit_paths = !needs_listing(paths, options);
  for (const std::string& path : paths)
    lister.add_entry({Recording(path).get_name(), path, recording_options},
                     has_only_explicit_paths);
  for (const Path& manifest : options.manifest)
    for (const Entry& entry : read_manifest(manifest.name, recording_options))
      lister.add_entry(entry, false);
  if (lister.entries.empty())
    fail("no recordings found in {}",
         paths.empty() ? "the manifest" : join_names({paths.begin(), paths.end()}));
  lister.warn_about_unsupported_formats();
  warn_about_hard_links(lister.entries);

  std::vector<int> entry_shards;
  for (const Entry& entry : lister.entries) entry_shards.push_back(find_shard(entry, shard_count));
  disambiguate_names(lister.entries);
  if (!has_only_explicit_paths) number_duplicate_names(lister.entries);
  std::string names = format_json(encode(recording_options));
  for (int i = 0; Entry & entry : lister.entries) {
    register_input(entry.path);
    (names += entry.name) += '\0';
    entry.options.file.is_shared = true;
    if (entry_shards[i++] == shard) entries.push_back(std::move(entry));
  }
  listing_digest = compute_digest(names);
}

bool needs_listing(std::span<const std::string> paths, const ArchiveOptions& options) {
  return !options.manifest.empty() || !options.include.empty() || !options.shard.empty() ||
         std::ranges::any_of(paths, is_existing_directory);
}

}  // namespace avrflow
