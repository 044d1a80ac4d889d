import { useMutation } from "@tanstack/react-query";
import { Undo2 } from "lucide-react";
import { type ReactNode, useState } from "react";
import type { Attempt, AttemptDiff, Changes, UndoResult } from "../api-types";
import { DiffView, SkippedPaths } from "../diff/DiffView";
import { pathsOf } from "../diff/files";
import { useGet } from "../server/queries";
import { hasStatus, post, route } from "../server/request";
import { Confirm } from "../ui/Dialog";
import { counted } from "../ui/format";
import { Badge, Failure, Loaded, Notice } from "../ui/states";
import { Text } from "../ui/Text";

/** What an attempt changed: with a diff and Undo if the journal has it, or else as the audit log lists it. */
export function AttemptChanges({ attempt }: { attempt: Attempt }): ReactNode {
  const { changes } = attempt;
  if (!changes) return null;
  if (pathsOf(changes).length === 0) return <p className="muted">It changed no files.</p>;
  return (
    <section className="stack" aria-label="Changes">
      <Journaled attempt={attempt} changes={changes} />
    </section>
  );
}

function Listed({ changes, reason }: { changes: Changes; reason: string }): ReactNode {
  return (
    <>
      <h2>Changes</h2>
      <p className="muted">
        No diff and no undo: <Text>{reason}</Text>
      </p>
      <DiffView diff={{ ...changes, patch: "", root: "" }} isTruncated={changes.truncated} />
    </>
  );
}

function Journaled({ attempt, changes }: { attempt: Attempt; changes: Changes }): ReactNode {
  // A diff is costly, so it does not follow the log.
  const query = useGet<AttemptDiff>(route`/api/attempts/${attempt.key}/diff`);
  const [isAsking, setAsking] = useState(false);
  const undo = useMutation({
    mutationFn: () => post<UndoResult>(route`/api/attempts/${attempt.key}/undo`, {}),
    onSettled: () => query.refetch(),
  });
  if (query.error && hasStatus(query.error, 404))
    return <Listed changes={changes} reason={query.error.message} />;
  return (
    <Loaded query={query}>
      {({ state, diff }) => (
        <>
          <header className="heading">
            <h2>Changes {state !== "done" && <Badge>{state.replace("-", " ")}</Badge>}</h2>
            {(state === "done" || state === "partly-undone") && (
              <button type="button" disabled={undo.isPending} onClick={() => setAsking(true)}>
                <Undo2 /> Undo
              </button>
            )}
          </header>
          <Failure error={undo.error} />
          {undo.data && (
            <Notice tone={undo.data.skipped.length > 0 ? "warn" : "good"}>
              Restored {undo.data.changes.truncated && "more than "}
              {counted(pathsOf(undo.data.changes).length, "path")}.
              <SkippedPaths skipped={undo.data.skipped} />
            </Notice>
          )}
          <DiffView diff={diff} isTruncated={changes.truncated} />
          {isAsking && (
            <Confirm
              title="Undo this command?"
              action="Undo"
              onAnswer={(isConfirmed) => {
                setAsking(false);
                if (isConfirmed) undo.mutate();
              }}
            >
              <p>
                What it changed goes back to how it was before. A file that has changed since is left alone.
                You can undo the undo.
              </p>
            </Confirm>
          )}
        </>
      )}
    </Loaded>
  );
}
