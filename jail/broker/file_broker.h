#pragma once

#include <atomic>
#include <functional>
#include <list>
#include <memory>
#include <vector>

#include "base/channel.h"
#include "jail/broker/debugging.h"
#include "jail/broker/tracer.h"

namespace shell_execute::jail {

// The descriptor on which a seccomp filter hands calls over. It is shared with whoever still owes one an
// answer.
struct CallListener {
  UniqueFd calls;
  UniqueFd own_proc;  // In the landlock tier: a Landlock rule on it holds only while it is open.
};

struct HandedCall {
  std::shared_ptr<const CallListener> listener;
  seccomp_notif notice{};
};

// Returns false if the thread that made the call has been interrupted or killed, and so did not get the
// answer.
bool SendReply(const HandedCall& call, const CallReply& reply);

// A thread of a sandbox's first process. Commands have no Landlock right to change a file, so each such call
// goes through here, where it is checked and journaled. Reads never leave the kernel. The thread has the
// commands' user and view, no capabilities, and the Landlock rights that the plan gives the writable places.
class FileBroker {
 public:
  // `forward` gets the calls that are not about files.
  using Forward = std::function<void(HandedCall)>;

  // Adds the caller's ends of the channels in broker_messages.h to `channels`. `confine` runs first on the
  // new thread, which inherits the Landlock domain that this one has now. The broker lasts as long as the
  // process. `writable_proc` is for Debugging, and may be invalid.
  static Result<FileBroker*> Start(const Plan& plan, FileCallRules rules, UniqueFd writable_proc,
                                   Forward forward, const std::function<Status()>& confine,
                                   std::vector<UniqueFd>& channels);

  // Hands the broker a filter's listener. It does not allocate, so a child that shares this process's memory
  // can call it before its exec, which needs an answer.
  [[nodiscard]] bool AddListener(int calls, int own_proc = -1) const;

  // Null unless the plan says to trace.
  [[nodiscard]] const Tracer* tracer() const { return tracer_ ? &*tracer_ : nullptr; }

  SubstitutionPipes& substitution_pipes() { return performer_.substitution_pipes(); }

  // The next `execve` of this process starts a command's first program. The caller chose that one, and lists
  // it itself, so the broker lets the call pass unread. 0 takes this back.
  void ExpectFirstProgram(pid_t process) { first_program_ = process; }

  // From now on processes outlive their calls.
  void ExpectBackgroundJobs() { expects_jobs_ = true; }
  void SetJobsAreRunning(bool are_running) { jobs_are_running_ = are_running; }
  void SetShell(pid_t shell) { debugging_.SetShell(shell); }

 private:
  FileBroker(const Plan& plan, FileCallRules rules, UniqueFd writable_proc, Forward forward, UniqueFd queries,
             UniqueFd started, UniqueFd denials)
      : caller_(plan.places, std::move(queries), std::move(started), std::move(denials)),
        debugging_(caller_, plan.debugging, std::move(writable_proc)),
        multi_call_(caller_, plan),
        performer_(caller_, open_files_, debugging_, multi_call_, std::move(rules)),
        forward_(std::move(forward)),
        lets_all_pass_(plan.brokering == Brokering::kOff) {}

  void Serve();
  void TakeListener();
  void TakeControl();
  void TakeCall(const std::shared_ptr<const CallListener>& listener);
  // False if the call has to wait.
  bool Answer(const HandedCall& call, const FileRequest& request);
  void RetryWaiting();

  CallerLink caller_;
  OpenFiles open_files_{caller_};
  Debugging debugging_;
  MultiCallGuard multi_call_;
  CallPerformer performer_;
  const Forward forward_;
  const bool lets_all_pass_;
  std::optional<Tracer> tracer_;
  UniqueFd control_;
  SocketPair inbox_;
  std::atomic<bool> expects_jobs_ = false;
  std::atomic<bool> jobs_are_running_ = false;
  std::atomic<pid_t> first_program_ = 0;

  std::vector<std::shared_ptr<const CallListener>> listeners_;
  std::list<HandedCall> waiting_;
  // A call that was made, but whose answer did not arrive.
  struct UnansweredCall {
    seccomp_notif notice;
    CallPerformer::PathsRead paths;
    CallReply reply;

    [[nodiscard]] bool IsRepeatedBy(const seccomp_notif& next) const;
  };
  std::optional<UnansweredCall> unanswered_;
};

}  // namespace shell_execute::jail
