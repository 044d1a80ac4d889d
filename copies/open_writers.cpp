#include "copies/open_writers.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <sys/vfs.h>

#include <cerrno>
#include <csignal>

#include "base/text.h"

namespace shell_execute::copies {

// The kernel grants a read lease only if there is no writer. Network file systems refuse leases for other
// reasons, so they are not tested.
bool IsOpenForWriting(int file) {
  constexpr decltype(statfs::f_type) kLocal[] = {EXT4_SUPER_MAGIC, XFS_SUPER_MAGIC,  BTRFS_SUPER_MAGIC,
                                                 TMPFS_MAGIC,      F2FS_SUPER_MAGIC, OVERLAYFS_SUPER_MAGIC};
  struct statfs system {};
  if (file < 0 || ::fstatfs(file, &system) != 0 || !Contains(kLocal, system.f_type)) return false;
  // An open by another process during the lease sends us a signal. The default, SIGIO, would kill us.
  if (::fcntl(file, F_SETSIG, SIGURG) != 0) return false;
  if (::fcntl(file, F_SETLEASE, F_RDLCK) != 0) return errno == EAGAIN;
  ::fcntl(file, F_SETLEASE, F_UNLCK);
  return false;
}

}  // namespace shell_execute::copies
