#include "jail/launcher/seccomp.h"

#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <span>
#include <vector>

#include "jail/launcher/kernel.h"

namespace shell_execute::jail {
namespace {

#include "filters.inc"

using Filter = std::span<const sock_filter>;

long Install(Filter steps, unsigned flags) {
  const sock_fprog program{static_cast<unsigned short>(steps.size()), const_cast<sock_filter*>(steps.data())};
  return ::syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, flags, &program);
}

Filter FilterForAbi(uint32_t abi, bool debugging) {
  if (abi >= 6) return debugging ? Filter(kDebuggingFilterFromAbi6) : kFilterFromAbi6;
  if (abi >= 3) return debugging ? Filter(kDebuggingFilterFromAbi3) : kFilterFromAbi3;
  return debugging ? Filter(kDebuggingFilterFromAbi1) : kFilterFromAbi1;
}

Filter JailFilter(bool listed_only, bool debugging) {
  if (listed_only) return debugging ? Filter(kDebuggingListedFilter) : kListedFilter;
  return debugging ? Filter(kDebuggingToolchainFilter) : kToolchainFilter;
}

Result<UniqueFd> InstallWithListener(Filter filter) {
  // From Linux 5.19, a signal need not interrupt a call that the broker has begun to make.
  long listener = Install(filter, SECCOMP_FILTER_FLAG_NEW_LISTENER | SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV);
  if (listener < 0 && errno == EINVAL) listener = Install(filter, SECCOMP_FILTER_FLAG_NEW_LISTENER);
  UniqueFd calls(static_cast<int>(listener));
  RETURN_IF_ERROR(Called(calls.get(), "cannot install the filter"));
  return calls;
}

}  // namespace

Status InstallBrokerFilter(bool traces) {
  return Called(traces ? Install(kTracerFilter, 0) : Install(kBrokerFilter, 0), "cannot install the filter");
}

Result<UniqueFd> InstallJailFilter(bool listed_only, bool debugging) {
  return InstallWithListener(JailFilter(listed_only, debugging));
}

Status InstallJailFilterWithoutListener(bool listed_only, bool is_traced) {
  const Filter usual = JailFilter(listed_only, /*debugging=*/false);
  std::vector<sock_filter> filter(usual.begin(), usual.end());
  for (sock_filter& step : filter) {
    if (step.code != (BPF_RET | BPF_K)) continue;
    if (step.k == SECCOMP_RET_USER_NOTIF) step.k = is_traced ? SECCOMP_RET_TRACE : SECCOMP_RET_ALLOW;
    if (const uint16_t error = step.k & SECCOMP_RET_DATA; step.k == NotifyOrRefuse(error))
      step.k = SECCOMP_RET_ERRNO | error;
  }
  return Called(Install(filter, 0), "cannot install the filter");
}

Result<UniqueFd> InstallLandlockTierFilter(uint32_t landlock_abi, bool debugging) {
  return InstallWithListener(FilterForAbi(landlock_abi, debugging));
}

}  // namespace shell_execute::jail
