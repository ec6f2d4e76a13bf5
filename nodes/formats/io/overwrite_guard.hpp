// Decides which existing files the outputs of a call may replace, by its OverwritePolicy.
#pragma once

#include <string>

namespace avrflow {

struct OutputKind {
  /// Such as "model". Empty for an internal file, which may always be replaced.
  std::string name;
  /// Text near the start of every file of this kind, and of no user-created file.
  std::string signature;
  std::string recording_path;  ///< For labels, the recording that they belong to.
};

/// Registers a file, or stdin for "-", as an input. InputFile calls it automatically.
void register_input(const std::string& path);

/// Throws if the file at `path`, or stdout for "-", is an input that `kind` may not replace.
void check_not_input(const std::string& path, const OutputKind& kind);

/// Whether an output of `kind` may replace the file at `path`, regardless of the new content.
bool can_replace_file(const std::string& path, const OutputKind& kind);

/// Records the command and `kind` of a complete file in an extended attribute, if supported.
void stamp_output(int descriptor, const OutputKind& kind);

}  // namespace avrflow
