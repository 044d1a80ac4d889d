#pragma once

#include <linux/seccomp.h>

#include <cstdint>

#include "base/result.h"
#include "base/unique_fd.h"

namespace shell_execute::jail {

// A filter's verdict for a call that only the broker can allow. The kernel ignores `error`, with which
// InstallJailFilterWithoutListener refuses the call.
constexpr uint32_t NotifyOrRefuse(uint16_t error) { return SECCOMP_RET_USER_NOTIF | error; }

// Each installs one of the filters that jail/filters compiled, on this thread alone. Those for commands
// return the descriptor on which their calls are handed over.
Status InstallBrokerFilter(bool traces);
Result<UniqueFd> InstallJailFilter(bool listed_only, bool debugging);
// For Brokering::kTrace. The calls on files go to the tracer, or else are allowed.
Status InstallJailFilterWithoutListener(bool listed_only, bool is_traced);
// This one also denies what that ABI of Landlock cannot.
Result<UniqueFd> InstallLandlockTierFilter(uint32_t landlock_abi, bool debugging);

}  // namespace shell_execute::jail
