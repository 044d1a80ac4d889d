#pragma once

// Recognising a file's content.

#include <optional>
#include <string>
#include <string_view>

namespace shell_execute::journal {

// By its name. Whether it is one shows in its content.
bool MayBeGitIndex(std::string_view path);

// The bytes of a regular file, or nothing if it cannot be read or has more than `max_bytes`.
std::optional<std::string> ReadContent(int folder, const std::string& name, size_t max_bytes);

// A hash of the file that has or had `path`, or "" if it cannot be read or is over 64 MiB. For git's index it
// covers only what is staged, because a mere `git status` rewrites the times in that file.
std::string DigestOf(int folder, const std::string& name, std::string_view path);

bool HaveSameBytes(int folder, const std::string& name, int other_folder, const std::string& other_name);

}  // namespace shell_execute::journal
