#pragma once

// Writes the changes of all copies to the host, for CopySet::Apply.
//
// Content may have moved from one file to another, even between copies, so applying only some changes could
// destroy the host's only instance of it. Two rules hold such changes back:
//   - While a file or a ref that was to be applied is skipped, nothing is deleted. It may hold the content in
//     any form, such as an archive.
//   - No file is deleted or overwritten if its lines are now in a file that is not applied, whether that was
//     skipped, not chosen, or applied earlier and then reverted on the host.

#include <string>
#include <vector>

#include "base/result.h"
#include "copies/changes.h"
#include "copies/copy.h"

namespace shell_execute::copies {

struct ApplyRequest {
  Selection selection;  // Its paths are normal, and known to the copies.
  std::vector<std::string> protected_on_host;
  ProtectedNames protected_names;
  std::string git;  // The host's program, or "" if there is none.
  BeforeHostChange before_change;
};

// `copies` are locked, and sorted by destination.
Result<Applied> ApplyCopies(const std::vector<Copy*>& copies, const ApplyRequest& request);

}  // namespace shell_execute::copies
