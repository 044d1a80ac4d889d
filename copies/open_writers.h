#pragma once

namespace shell_execute::copies {

// Replacing a file that a program is writing would lose that program's later writes. `file` is open for
// reading.
bool IsOpenForWriting(int file);

}  // namespace shell_execute::copies
