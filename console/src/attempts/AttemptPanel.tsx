import { X } from "lucide-react";
import type { ReactNode } from "react";
import { Link } from "wouter";
import type { Attempt, AttemptDetail } from "../api-types";
import { useAddress } from "../app/address";
import { useGet } from "../server/queries";
import { route, withQuery } from "../server/request";
import { Facts } from "../ui/Facts";
import { dateAndTime, duration, placeName } from "../ui/format";
import { Loaded, Notice } from "../ui/states";
import { Block, Code, Text } from "../ui/Text";
import { AttemptChanges } from "./AttemptChanges";
import { OutcomeBadge } from "./OutcomeBadge";

const REFUSALS = new Map([
  ["not-listed", "The policy does not list it. The Policy page suggests what to add."],
  ["hard-excluded", "No policy can allow this program."],
  ["computed-name", "The program's name is not known until the command runs."],
  ["blocked", "It matches a pattern that the policy blocks."],
  ["rule", "A rule of the policy forbids it."],
  ["declined", "It needed approval, and did not get it."],
  ["syntax", "The command could not be parsed."],
  ["unavailable", "Something that it needs could not be set up."],
]);

/** A page, and beside it the attempt that the address names in `open`. */
export function WithAttemptPanel({ children }: { children: ReactNode }): ReactNode {
  const { query, linkTo } = useAddress();
  // The row that was opened gets the focus back, so that the keyboard goes on from there.
  const focusRow = (): void => {
    const row = document.querySelector<HTMLElement>("[data-row][aria-current=true]");
    requestAnimationFrame(() => row?.focus());
  };
  return (
    <>
      <div className="pane">{children}</div>
      {query.open && (
        <aside key={query.open} className="pane panel" aria-label="Command">
          <Link
            href={linkTo({ open: "" })}
            className="icon close"
            title="Close"
            data-close
            onClick={focusRow}
          >
            <X />
          </Link>
          <Details attemptKey={query.open} />
        </aside>
      )}
    </>
  );
}

function Details({ attemptKey }: { attemptKey: string }): ReactNode {
  const query = useGet<AttemptDetail>(route`/api/attempts/${attemptKey}`, ["entries"]);
  return (
    <div className="page">
      <Loaded query={query}>
        {({ attempt, decisions, output }) => (
          <>
            <header className="actions">
              <OutcomeBadge attempt={attempt} />
              <span className="muted">
                {dateAndTime(attempt.began)}
                {attempt.durationMs !== undefined && `, for ${duration(attempt.durationMs)}`}
              </span>
            </header>
            <Block className="command">{attempt.command}</Block>
            {attempt.reason && (
              <Notice tone="warn">
                <Code>{attempt.reason}</Code> {REFUSALS.get(attempt.reason)}
              </Notice>
            )}
            <AttemptFacts attempt={attempt} />
            {output && (
              <section className="stack">
                <h2>Output</h2>
                <Block className="output">{output}</Block>
              </section>
            )}
            {decisions.length > 0 && <Decisions decisions={decisions} />}
            <AttemptChanges attempt={attempt} />
          </>
        )}
      </Loaded>
    </div>
  );
}

function AttemptFacts({ attempt }: { attempt: Attempt }): ReactNode {
  const place = (
    <Link href={withQuery("/activity", { place: attempt.place, open: attempt.key })}>
      <Text>{placeName(attempt)}</Text>
    </Link>
  );
  return (
    <Facts
      facts={[
        ["ran in", place],
        ["who", attempt.host && `${attempt.user ?? "?"}@${attempt.host}`],
        ["folder", attempt.cwd],
        ["policy", [attempt.policy, attempt.isolation].filter(Boolean).join(", ")],
        ["approval", attempt.approval],
        ["rule", attempt.rule],
        ["programs", attempt.programs.join(", ")],
        ["started", attempt.started?.join(", ")],
        ["id", attempt.id],
      ]}
    />
  );
}

function Decisions({ decisions }: { decisions: Attempt[] }): ReactNode {
  return (
    <section className="stack">
      <h2>Requests and other decisions</h2>
      <ul className="decisions">
        {decisions.map((decision) => (
          <li key={decision.key}>
            <OutcomeBadge attempt={decision} />
            <Code>{decision.url ? `${decision.method ?? ""} ${decision.url}` : decision.command}</Code>
            <span className="muted">
              <Text>{decision.rule ?? decision.reason}</Text>
            </span>
          </li>
        ))}
      </ul>
    </section>
  );
}
