// A directory with one result file per recording, and a digest of each result's inputs.
#pragma once

#include <filesystem>
#include <functional>
#include <optional>

namespace avrflow {

class ResultDirectory {
 public:
  /// The result file of the recording NAME is NAME + `suffix`. Creates `directory`.
  ResultDirectory(const std::string& directory, std::string suffix);

  std::string get_result_path(const std::string& name) const {
    return directory_ / (name + suffix_);
  }

  /// Calls `write_result` with the result path, unless the result exists, is unmodified and was
  /// computed from `input_digest`. Returns true if the existing result was reused.
  bool write_if_stale(const std::string& name, const std::string& recording_path,
                      const std::string& input_digest,
                      const std::function<void(const std::string& path)>& write_result) const;

  /// Returns the path of the result's recording if it was deleted and the archive root still
  /// exists.
  std::optional<std::string> find_removed_recording(const std::string& name) const;

  /// Appends ".stale" to the name of an existing result, for a recording that now fails.
  void mark_stale(const std::string& name) const;

 private:
  std::filesystem::path get_stamp_path(const std::string& name) const;

  std::filesystem::path directory_;
  std::string suffix_;
};

}  // namespace avrflow
