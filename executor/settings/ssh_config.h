#pragma once

// Reads the host's ssh_config files, keeping only the settings that start no program and hold no secret.

#include <string>
#include <vector>

#include "base/stamp.h"

namespace shell_execute {

struct SshSetting {
  std::string keyword;  // In lower case. "host" and "match" start a block.
  std::vector<std::string> values;
};

// The user's settings and then the system's, with included files in place. Stamps each file.
std::vector<SshSetting> ReadSshConfig(const std::string& home, Stamps& stamps);

// The first value that applies to this name on ssh's command line, or "". It does not look into Match blocks.
std::string SshValueFor(const std::vector<SshSetting>& settings, const std::string& name,
                        std::string_view keyword);

// The text of the file that a setting names, or "" if it cannot be read. Stamps it.
std::string ReadSshFile(const std::string& written, const std::string& home, Stamps& stamps);

}  // namespace shell_execute
