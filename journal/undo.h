#pragma once

// Takes entries back, on the host. The executor calls this once the Authorizer has let it.

#include <string>
#include <vector>

#include "api/history.h"
#include "journal/history.h"
#include "journal/store.h"
#include "journal/veto.h"

namespace shell_execute::journal {

// `header` is for the undo's own entry. Its `undoes` are the whole ids to take back, newest first; its trees
// and user are taken from those. An earlier undo of them that was killed is taken back first, so that this
// one can be undone as a whole.
Result<UndoResult> Undo(const std::string& store, const StoreLimits& limits, EntryHeader header,
                        const UndoVeto& veto = {});

// What an undo of this whole id would skip now. Changes nothing.
Result<std::vector<UndoSkip>> PredictSkips(const WorkspaceHistory& history, const std::string& id);

}  // namespace shell_execute::journal
