// Compiles the seccomp filters when the project is built, so that no command pays for it.
// Usage: compile-filters OUTPUT.inc [ARCHITECTURE]

#include <fcntl.h>
#include <linux/filter.h>
#include <linux/fs.h>
#include <linux/fsverity.h>
#include <linux/netlink.h>
#include <linux/seccomp.h>
#include <linux/sockios.h>
#include <netinet/in.h>
#include <sched.h>
#include <seccomp.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/personality.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cinttypes>
#include <cstdio>
#include <cstdlib>
#include <string>
#include <vector>

#include "base/text.h"
#include "jail/filters/syscall_groups.h"
#include "jail/launcher/seccomp.h"
#include "jail/live_messages.h"

namespace shell_execute::jail {
namespace {

using Program = std::vector<sock_filter>;

constexpr uint32_t kRefuse = SCMP_ACT_ERRNO(EPERM);
constexpr std::string_view kDebuggingCalls = "ptrace process_vm_readv";
constexpr uint64_t kTypeMask = 0xf;  // Of a socket's type, without its flags.

void Require(bool succeeded, std::string_view step) {
  if (succeeded) return;
  std::fprintf(stderr, "compile-filters: failed at %s\n", std::string(step).c_str());
  std::exit(1);
}

scmp_arg_cmp Masked(unsigned argument, uint64_t mask, uint64_t value) {
  return {argument, SCMP_CMP_MASKED_EQ, mask, value};
}

// The kernel ignores the upper half of an int argument, so the comparison must too.
scmp_arg_cmp IntIs(unsigned argument, uint32_t value) { return Masked(argument, UINT32_MAX, value); }
scmp_arg_cmp HasBits(unsigned argument, uint64_t bits) { return Masked(argument, bits, bits); }
scmp_arg_cmp IsNot(unsigned argument, uint64_t value) { return {argument, SCMP_CMP_NE, value, 0}; }

class FilterBuilder {
 public:
  FilterBuilder(uint32_t architecture, uint32_t otherwise) : context_(seccomp_init(otherwise)) {
    Require(context_ != nullptr, "seccomp_init");
    if (architecture != seccomp_arch_native()) {
      Require(seccomp_arch_add(context_, architecture) == 0, "adding the architecture");
      Require(seccomp_arch_remove(context_, SCMP_ARCH_NATIVE) == 0, "removing the native architecture");
    }
    Require(seccomp_attr_set(context_, SCMP_FLTATR_ACT_BADARCH, SCMP_ACT_KILL_PROCESS) == 0, "bad arch");
    Require(seccomp_attr_set(context_, SCMP_FLTATR_CTL_OPTIMIZE, 2) == 0, "asking for a binary tree");
    architecture_ = architecture;
  }
  FilterBuilder(const FilterBuilder&) = delete;
  ~FilterBuilder() { seccomp_release(context_); }

  void Add(uint32_t action, std::string_view calls, const std::vector<scmp_arg_cmp>& conditions = {}) {
    for (const std::string_view call : Split(calls, ' ')) {
      const std::string name(call);
      const int number = seccomp_syscall_resolve_name(name.c_str());
      Require(number != __NR_SCMP_ERROR, name);
      if (seccomp_syscall_resolve_name_arch(architecture_, name.c_str()) < 0) continue;  // Not on this one.
      Require(seccomp_rule_add_array(context_, action, number, conditions.size(), conditions.data()) == 0,
              name);
    }
  }

  [[nodiscard]] Program Compile() const {
    const int file = memfd_create("filter", MFD_CLOEXEC);
    Require(seccomp_export_bpf(context_, file) == 0 && lseek(file, 0, SEEK_SET) == 0, "exporting");
    Program program;
    for (sock_filter step{}; read(file, &step, sizeof step) == sizeof step;) program.push_back(step);
    close(file);
    return program;
  }

 private:
  scmp_filter_ctx context_;
  uint32_t architecture_ = 0;
};

void AllowSockets(FilterBuilder& filter) {
  filter.Add(SCMP_ACT_ALLOW, "socket socketpair", {IntIs(0, AF_UNIX)});
  filter.Add(SCMP_ACT_ALLOW, "socket", {IntIs(0, AF_NETLINK), IntIs(2, NETLINK_ROUTE)});
  // Other protocols load kernel modules that little else exercises.
  for (const int family : {AF_INET, AF_INET6}) {
    for (const auto& [type, protocol] : {std::pair{SOCK_STREAM, IPPROTO_TCP}, {SOCK_DGRAM, IPPROTO_UDP}}) {
      filter.Add(SCMP_ACT_ALLOW, "socket", {IntIs(0, family), Masked(1, kTypeMask, type), IntIs(2, 0)});
      filter.Add(SCMP_ACT_ALLOW, "socket",
                 {IntIs(0, family), Masked(1, kTypeMask, type), IntIs(2, protocol)});
    }
  }
}

Program Allowlist(uint32_t architecture, bool listed_only, std::string_view more = "") {
  // C libraries fall back to an older call on ENOSYS, but seldom on EPERM.
  FilterBuilder filter(architecture, SCMP_ACT_ERRNO(ENOSYS));
  for (const std::string_view group : kAllowedCalls) filter.Add(SCMP_ACT_ALLOW, group);
  if (!more.empty()) filter.Add(SCMP_ACT_ALLOW, more);
  AllowSockets(filter);
  if (more == kDebuggingCalls) {
    // These turn address randomisation on and off, and ask for it. Other values weaken how memory is
    // protected.
    for (const uint32_t value : {uint32_t{PER_LINUX}, uint32_t{ADDR_NO_RANDOMIZE}, UINT32_MAX})
      filter.Add(SCMP_ACT_ALLOW, "personality", {IntIs(0, value)});
  }

  filter.Add(SCMP_ACT_ALLOW, "clone", {Masked(0, kNamespaceFlags, 0)});

  // A memfd lies on no mount of ours, so `noexec` would not keep it from being executed.
  if (!listed_only) filter.Add(SCMP_ACT_ALLOW, "memfd_create");
  return filter.Compile();
}

// The denials are a separate filter, because libseccomp drops a conditional denial of a call that is
// otherwise allowed.
Program Denials(uint32_t architecture) {
  FilterBuilder filter(architecture, SCMP_ACT_ALLOW);
  for (const uint32_t request : {TIOCSTI, TIOCLINUX}) filter.Add(kRefuse, "ioctl", {IntIs(1, request)});

  // Btrfs and bcachefs make, copy and remove subvolumes by ioctl, unseen by Landlock and by the file broker.
  // These are the requests' types and numbers.
  for (const uint32_t request : {0x9401, 0x940e, 0x940f, 0x9417, 0x9418, 0x943f, 0xbc10, 0xbc11})
    filter.Add(kRefuse, "ioctl", {Masked(1, UINT16_MAX, request)});

  filter.Add(kRefuse, "chmod fchmod", {HasBits(1, S_ISUID)});
  filter.Add(kRefuse, "fchmodat", {HasBits(2, S_ISUID)});
  for (const uint64_t bit : {S_ISUID, S_ISGID}) {
    filter.Add(kRefuse, "creat mknod", {HasBits(1, bit)});
    filter.Add(kRefuse, "mknodat", {HasBits(2, bit)});
    for (const uint64_t creating : {O_CREAT, O_TMPFILE & ~O_DIRECTORY}) {
      filter.Add(kRefuse, "open", {HasBits(1, creating), HasBits(2, bit)});
      filter.Add(kRefuse, "openat", {HasBits(2, creating), HasBits(3, bit)});
    }
  }

  // A live shell keeps its tags in this limit: see jail/live_messages.h. A job that lowered it with `ulimit
  // -x` would be killed with a later line. Linux does not enforce the limit, so the call can succeed and do
  // nothing.
  filter.Add(SCMP_ACT_ERRNO(0), "prlimit64", {IntIs(1, RLIMIT_LOCKS), IsNot(2, 0), {3, SCMP_CMP_EQ, 0, 0}});
  // The form that also asks for the old value cannot succeed without running.
  filter.Add(kRefuse, "prlimit64", {IntIs(1, RLIMIT_LOCKS), IsNot(2, 0), IsNot(3, 0)});

  // Later commands would inherit what one command did to PID 1, by its number, its group or its user. Thread
  // 2 is its file broker.
  constexpr int kIoPriorityOfProcess = 1;
  for (const uint32_t thread : {1, 2}) {
    filter.Add(kRefuse, "prlimit64 sched_setaffinity sched_setattr sched_setparam sched_setscheduler",
               {IntIs(0, thread)});
    filter.Add(kRefuse, "setpriority ioprio_set", {IntIs(1, thread)});
  }
  filter.Add(kRefuse, "setpriority", {IsNot(0, PRIO_PROCESS)});
  filter.Add(kRefuse, "ioprio_set", {IsNot(0, kIoPriorityOfProcess)});
  return filter.Compile();
}

// The calls that go to the file broker. jail/broker/file_request.cpp decodes the same ones.
Program BrokeredCalls(uint32_t architecture) {
  FilterBuilder filter(architecture, SCMP_ACT_ALLOW);
  for (const uint64_t flag : {O_WRONLY, O_RDWR, O_CREAT, O_TRUNC}) {
    filter.Add(SCMP_ACT_NOTIFY, "open", {HasBits(1, flag)});
    filter.Add(SCMP_ACT_NOTIFY, "openat", {HasBits(2, flag)});
  }
  filter.Add(
      SCMP_ACT_NOTIFY,
      "creat truncate mkdir mkdirat mknod mknodat symlink symlinkat link linkat unlink unlinkat rmdir rename "
      "renameat renameat2 chmod fchmod fchmodat setxattr lsetxattr fsetxattr removexattr lremovexattr "
      "fremovexattr bind execve execveat umask");
  filter.Add(SCMP_ACT_NOTIFY, "access", {IntIs(1, X_OK)});
  filter.Add(SCMP_ACT_NOTIFY, "faccessat", {IntIs(2, X_OK)});
  // The broker could not read the arguments of a process that is not dumpable. No process of a sandbox dumps
  // core, and only the command's own can trace it, so the call can succeed and do nothing.
  filter.Add(SCMP_ACT_ERRNO(0), "prctl", {IntIs(0, PR_SET_DUMPABLE), {1, SCMP_CMP_EQ, 0, 0}});
  // Once the broker is dead, the kernel would let a command take its place.
  filter.Add(SCMP_ACT_ERRNO(EBUSY), "seccomp", {HasBits(1, SECCOMP_FILTER_FLAG_NEW_LISTENER)});
  return filter.Compile();
}

// Where there is no listener, the calls that `filter` hands to the broker fail with `error`.
Program OnlyWithListener(FilterBuilder& filter, uint16_t error) {
  Program program = filter.Compile();
  for (sock_filter& step : program) {
    if (step.code == (BPF_RET | BPF_K) && step.k == SCMP_ACT_NOTIFY) step.k = NotifyOrRefuse(error);
  }
  return program;
}

// A folder may get the setgid bit and a file may not, and only the broker can tell them apart.
Program SetgidCalls(uint32_t architecture) {
  FilterBuilder filter(architecture, SCMP_ACT_ALLOW);
  filter.Add(SCMP_ACT_NOTIFY, "chmod fchmod", {HasBits(1, S_ISGID)});
  filter.Add(SCMP_ACT_NOTIFY, "fchmodat", {HasBits(2, S_ISGID)});
  return OnlyWithListener(filter, EPERM);
}

// The calls that the broker does not make, but allows or refuses: see jail/broker/debugging.h.
Program JudgedCalls(uint32_t architecture, bool debugging) {
  FilterBuilder filter(architecture, SCMP_ACT_ALLOW);
  filter.Add(SCMP_ACT_NOTIFY, "unshare clone", {HasBits(0, CLONE_NEWUSER)});
  filter.Add(SCMP_ACT_NOTIFY, "process_vm_writev");
  for (const uint32_t request : {PTRACE_ATTACH, PTRACE_SEIZE})
    filter.Add(SCMP_ACT_NOTIFY, "ptrace", {IntIs(0, request)});
  if (!debugging) filter.Add(SCMP_ACT_NOTIFY, "ptrace", {IntIs(0, PTRACE_TRACEME)});
  if (!debugging) filter.Add(SCMP_ACT_NOTIFY, "personality", {IntIs(0, ADDR_NO_RANDOMIZE)});
  return OnlyWithListener(filter, ENOSYS);
}

void DenySockets(FilterBuilder& filter) {
  constexpr uint32_t kDeny = SCMP_ACT_ERRNO(EACCES);
  filter.Add(kDeny, "socket", {IsNot(0, kDriverFamily)});
  filter.Add(SCMP_ACT_NOTIFY, "socket", {{0, SCMP_CMP_EQ, kDriverFamily, 0}});
  filter.Add(kDeny, "bind connect");
  // One end of a datagram pair can send to any address. A raw pair is such a pair.
  for (const int type : {SOCK_DGRAM, SOCK_RAW}) filter.Add(kDeny, "socketpair", {Masked(1, kTypeMask, type)});
}

void DenyOpening(FilterBuilder& filter, uint64_t mask, uint64_t flags) {
  filter.Add(SCMP_ACT_ERRNO(EACCES), "open", {Masked(1, mask, flags)});
  filter.Add(SCMP_ACT_ERRNO(EACCES), "openat", {Masked(2, mask, flags)});
}

// Denies what the jail hides with namespaces and mounts, and Landlock at this ABI does not cover.
Program LandlockTierDenials(uint32_t architecture, int abi) {
  FilterBuilder filter(architecture, SCMP_ACT_ALLOW);
  DenySockets(filter);
  filter.Add(SCMP_ACT_ERRNO(ENOSYS), kSystemVCalls);
  // Programs already expect this error from file systems without extended attributes.
  filter.Add(SCMP_ACT_ERRNO(EOPNOTSUPP),
             "setxattr lsetxattr fsetxattr removexattr lremovexattr fremovexattr");
  // This mode neither reads nor writes, so Landlock asks for no right, and yet it allows ioctls.
  DenyOpening(filter, O_ACCMODE, O_ACCMODE);

  // A file's flags, like its mode, need no right of Landlock's.
  for (const uint32_t request : {FS_IOC_SETFLAGS, FS_IOC_FSSETXATTR, FS_IOC_ENABLE_VERITY})
    filter.Add(SCMP_ACT_ERRNO(EOPNOTSUPP), "ioctl", {IntIs(1, request)});

  // See CallPerformer::TestRead.
  filter.Add(SCMP_ACT_NOTIFY, "access", {IntIs(1, R_OK)});
  filter.Add(SCMP_ACT_NOTIFY, "faccessat", {IntIs(2, R_OK)});

  // See jail/launcher/process_broker.h.
  filter.Add(SCMP_ACT_NOTIFY, "setsid setpgid");
  filter.Add(SCMP_ACT_NOTIFY, "prlimit64 sched_setaffinity sched_setattr sched_setparam sched_setscheduler",
             {IsNot(0, 0)});
  filter.Add(SCMP_ACT_NOTIFY, "setpriority ioprio_set", {IsNot(1, 0)});
  if (abi < 6) {
    filter.Add(SCMP_ACT_NOTIFY, "kill tkill tgkill rt_sigqueueinfo rt_tgsigqueueinfo", {IsNot(0, 0)});
    filter.Add(SCMP_ACT_ERRNO(ENOSYS), "pidfd_send_signal");
    // The owner of a descriptor is sent a signal of the command's choice.
    for (const uint32_t request : {F_SETOWN, F_SETOWN_EX}) filter.Add(kRefuse, "fcntl", {IntIs(1, request)});
    for (const uint32_t request : {FIOSETOWN, SIOCSPGRP}) filter.Add(kRefuse, "ioctl", {IntIs(1, request)});
  }
  if (abi < 3) {
    // The other ways to truncate a file need a descriptor that is open for writing.
    filter.Add(SCMP_ACT_ERRNO(EACCES), "truncate");
    DenyOpening(filter, O_ACCMODE | O_TRUNC, O_RDONLY | O_TRUNC);
  }
  return filter.Compile();
}

// Joins two filters, so that what `first` allows is judged by `second`. One filter installs faster than two.
Program Chain(Program first, const Program& second) {
  for (size_t i = 0; i < first.size(); ++i) {
    if (first[i].code != (BPF_RET | BPF_K) || first[i].k != SCMP_ACT_ALLOW) continue;
    first[i] = BPF_STMT(BPF_JMP | BPF_JA, static_cast<uint32_t>(first.size() - i - 1));
  }
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

void Print(FILE* output, const std::string& name, const Program& program) {
  std::fprintf(output, "constexpr sock_filter %s[] = {\n", name.c_str());
  for (const sock_filter& step : program) {
    std::fprintf(output, "    {%#x, %u, %u, %#" PRIx32 "},\n", step.code, step.jt, step.jf, step.k);
  }
  std::fprintf(output, "};\n");
}

}  // namespace
}  // namespace shell_execute::jail

int main(int argc, char** argv) {
  using namespace shell_execute::jail;
  Require(argc == 2 || argc == 3, "reading the arguments");
  const uint32_t architecture = argc == 3 ? seccomp_arch_resolve_name(argv[2]) : seccomp_arch_native();
  Require(architecture == SCMP_ARCH_X86_64 || architecture == SCMP_ARCH_AARCH64,
          "choosing the architecture: only x86_64 and aarch64 are supported");
  // The filters are for the machine that runs them, whatever the one that builds them lacks.
  constexpr unsigned kApiWithNotification = 5;
  Require(seccomp_api_set(kApiWithNotification) == 0, "choosing the features");
  FILE* output = std::fopen(argv[1], "we");
  Require(output != nullptr, argv[1]);
  const Program denials = Denials(architecture);
  Print(output, "kBrokerFilter", Chain(denials, Allowlist(architecture, true, "openat2")));
  Print(output, "kTracerFilter", Chain(denials, Allowlist(architecture, true, "openat2 ptrace")));
  for (const bool debugging : {false, true}) {
    const std::string start = debugging ? "kDebugging" : "k";
    const auto for_commands = [&](bool listed_only) {
      const Program brokered = Chain(SetgidCalls(architecture), BrokeredCalls(architecture));
      return Chain(Chain(brokered, JudgedCalls(architecture, debugging)),
                   Allowlist(architecture, listed_only, debugging ? kDebuggingCalls : ""));
    };
    Print(output, start + "ListedFilter", Chain(denials, for_commands(true)));
    Print(output, start + "ToolchainFilter", Chain(denials, for_commands(false)));
    for (const int abi : {1, 3, 6}) {
      Print(output, start + "FilterFromAbi" + std::to_string(abi),
            Chain(denials, Chain(LandlockTierDenials(architecture, abi), for_commands(false))));
    }
  }
  Require(std::fclose(output) == 0, argv[1]);
}
