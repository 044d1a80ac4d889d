import { useInfiniteQuery } from "@tanstack/react-query";
import { Fragment, type ReactNode } from "react";
import { Link } from "wouter";
import type { Attempt, AttemptPage, Changes } from "../api-types";
import { useAddress } from "../app/address";
import { get } from "../server/request";
import { counted, dateAndTime, dayOf, duration, placeName, timeOfDay } from "../ui/format";
import { Loaded } from "../ui/states";
import { Text } from "../ui/Text";
import { OutcomeBadge } from "./OutcomeBadge";
import { type Filter, searchPath } from "./search";

/** More than a row has room for. The rest is shown when the command is opened. */
const ROW_CHARACTERS = 300;

/** The attempts that pass a filter, newest first, kept up to date. */
export function AttemptList(props: { filter: Filter; showsPlace?: boolean; empty: ReactNode }): ReactNode {
  const query = useInfiniteQuery({
    queryKey: ["attempts", props.filter],
    queryFn: ({ pageParam, signal }) =>
      get<AttemptPage>(searchPath("/api/attempts", props.filter, { limit: 50, before: pageParam }), signal),
    initialPageParam: "",
    getNextPageParam: (page) => page.next,
    meta: { topics: ["entries"] },
  });
  return (
    <Loaded query={query}>
      {({ pages }) => {
        const attempts = pages.flatMap((page) => page.attempts);
        const searchedTo = pages.at(-1)?.searchedTo;
        if (attempts.length === 0 && !query.hasNextPage) return props.empty;
        return (
          <>
            {attempts.length > 0 && <AttemptRows attempts={attempts} showsPlace={props.showsPlace} />}
            {query.hasNextPage && (
              <div className="actions">
                <button
                  type="button"
                  disabled={query.isFetchingNextPage}
                  onClick={() => query.fetchNextPage()}
                >
                  Look further back
                </button>
                {searchedTo !== undefined && (
                  <span className="muted">
                    {counted(attempts.length, "match", "matches")} since {dateAndTime(searchedTo)}
                  </span>
                )}
              </div>
            )}
          </>
        );
      }}
    </Loaded>
  );
}

export function AttemptRows({
  attempts,
  showsPlace,
}: {
  attempts: Attempt[];
  showsPlace?: boolean;
}): ReactNode {
  const { query, linkTo } = useAddress();
  const days = attempts.map((attempt) => dayOf(attempt.began));
  return (
    <ol className="card rows" aria-label="Commands">
      {attempts.map((attempt, index) => (
        <Fragment key={attempt.key}>
          {days[index] !== days[index - 1] && <li className="day">{days[index]}</li>}
          <li>
            <Link href={linkTo({ open: attempt.key })} aria-current={attempt.key === query.open} data-row>
              <span className="time muted">{timeOfDay(attempt.began)}</span>
              <code className="command">
                <Text>{attempt.command.slice(0, ROW_CHARACTERS)}</Text>
              </code>
              <span className="about muted">
                {showsPlace && <Text>{placeOf(attempt)}</Text>}
                {attempt.reason && attempt.reason !== "declined" && <Text>{attempt.reason}</Text>}
                {attempt.durationMs !== undefined && <span>{duration(attempt.durationMs)}</span>}
                {attempt.changes && <ChangeCounts changes={attempt.changes} />}
                {attempt.changes?.truncated && <span>and more</span>}
              </span>
              <OutcomeBadge attempt={attempt} />
            </Link>
          </li>
        </Fragment>
      ))}
    </ol>
  );
}

function placeOf(attempt: Attempt): string {
  const { user, host, isLocal } = attempt;
  const name = placeName(attempt);
  return isLocal ? name : `${name} · ${user ?? "?"}@${host ?? "?"}`;
}

function ChangeCounts({ changes }: { changes: Changes }): ReactNode {
  return (["added", "changed", "deleted"] as const).map(
    (kind) =>
      changes[kind].length > 0 && (
        <span key={kind} className={kind}>
          {changes[kind].length} {kind}
        </span>
      ),
  );
}
