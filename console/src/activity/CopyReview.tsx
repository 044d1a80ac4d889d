import { useMutation } from "@tanstack/react-query";
import { CheckCheck, RefreshCw } from "lucide-react";
import { type ReactNode, useState } from "react";
import type { Applied, ChosenChanges, CopyChanges } from "../api-types";
import { DiffView, SkippedPaths } from "../diff/DiffView";
import { pathsOf } from "../diff/files";
import { useGet } from "../server/queries";
import { post, route } from "../server/request";
import { Confirm } from "../ui/Dialog";
import { counted } from "../ui/format";
import { Empty, Failure, Loaded, Notice } from "../ui/states";
import { Code } from "../ui/Text";

type Action = "apply" | "discard";
type ActionRequest = ChosenChanges & { action: Action };

/** The changes in a place's copy, to be applied or discarded. */
export function CopyReview({ place }: { place: string }): ReactNode {
  // It follows no topic: the diff must not change while someone reads it. The server refuses a stale one.
  const query = useGet<CopyChanges>(route`/api/places/${place}/changes`);
  const act = useMutation({
    mutationFn: ({ action, ...chosen }: ActionRequest) =>
      post<Applied>(route`/api/places/${place}/${action}`, chosen),
    onSettled: () => query.refetch(),
  });
  return (
    <>
      <Failure error={act.error} />
      {act.isSuccess &&
        (act.variables.action === "apply" ? (
          <AppliedNotice {...act.data} />
        ) : (
          <Notice tone="good">Discarded.</Notice>
        ))}
      <Loaded query={query}>
        {(changes) => (
          <Review
            key={changes.review}
            changes={changes}
            isBusy={act.isPending || query.isFetching}
            onAct={act.mutate}
            onRefresh={() => {
              act.reset();
              query.refetch();
            }}
          />
        )}
      </Loaded>
    </>
  );
}

function Review(props: {
  changes: CopyChanges;
  isBusy: boolean;
  onAct: (request: ActionRequest) => void;
  onRefresh: () => void;
}): ReactNode {
  const { diff, review } = props.changes;
  const [paths, setPaths] = useState(new Set<string>());
  const [asked, setAsked] = useState<Action>();
  const toggle = (path: string): void => {
    const next = new Set(paths);
    if (!next.delete(path)) next.add(path);
    setPaths(next);
  };
  const files = pathsOf(diff).length;
  const refs = diff.refs?.length ?? 0;
  const all = counted(files, "file") + (refs > 0 ? ` and ${counted(refs, "ref")}` : "");
  const chosen = paths.size > 0 ? counted(paths.size, "file") : undefined;
  const isEmpty = files + refs === 0;
  return (
    <>
      <div className="actions toolbar">
        <button
          type="button"
          className="primary"
          disabled={props.isBusy || isEmpty}
          onClick={() => setAsked("apply")}
        >
          Apply {chosen ?? "all"}
        </button>
        <button type="button" disabled={props.isBusy || isEmpty} onClick={() => setAsked("discard")}>
          Discard {chosen ?? "all"}
        </button>
        <span className="muted grow">{!isEmpty && `${all}. Tick files to take only those.`}</span>
        <button type="button" disabled={props.isBusy} onClick={props.onRefresh}>
          <RefreshCw /> Refresh
        </button>
      </div>
      {isEmpty && (
        <Empty icon={CheckCheck} title="No changes to apply">
          Commands here work on a copy. What they change waits on this page until you apply or discard it.
        </Empty>
      )}
      <DiffView diff={diff} selection={{ paths, toggle }} />
      {asked && (
        <Confirm
          title={`${asked === "apply" ? "Apply" : "Discard"} ${chosen ?? all}?`}
          action={asked === "apply" ? "Apply" : "Discard"}
          isDangerous={asked === "discard"}
          onAnswer={(isConfirmed) => {
            setAsked(undefined);
            if (isConfirmed) props.onAct({ action: asked, review, paths: chosen ? [...paths] : undefined });
          }}
        >
          {asked === "apply" ? (
            <p>
              This writes to the real files in <Code>{diff.root}</Code>. One that has changed there since the
              copy was taken is skipped.
            </p>
          ) : (
            <p>These changes in the copy are lost for good. The real files stay as they are.</p>
          )}
        </Confirm>
      )}
    </>
  );
}

function AppliedNotice({ applied, skipped, refs }: Applied): ReactNode {
  return (
    <Notice tone={skipped.length > 0 ? "warn" : "good"}>
      Applied {counted(applied.length, "file")}.
      <SkippedPaths skipped={skipped} />
      {refs?.map(({ name, ref, command }) => (
        <p key={ref}>
          To take <Code>{name}</Code>, run <Code>{command}</Code>
        </p>
      ))}
    </Notice>
  );
}
