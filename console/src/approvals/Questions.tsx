import { useMutation } from "@tanstack/react-query";
import { Timer } from "lucide-react";
import { type KeyboardEvent, type ReactNode, useEffect, useState } from "react";
import type { Answer, OpenQuestion } from "../api-types";
import { refresh } from "../server/queries";
import { hasStatus, post, route } from "../server/request";
import { useNow } from "../ui/clock";
import { Facts } from "../ui/Facts";
import { placeName } from "../ui/format";
import { Failure, Notice } from "../ui/states";
import { Text } from "../ui/Text";

const OFFER_NAMES: Record<string, string> = {
  always: "Always allow",
  program: "Allow the program",
  reading: "Allow all reading",
  shell: "Allow in this shell",
};
const STRESSED_FACTS = ["warning", "unlisted", "rule"];
const TIME_TO_NOTICE = 600;

export function Questions({ questions }: { questions: OpenQuestion[] }): ReactNode {
  const [wasTooLate, setWasTooLate] = useState(false);
  const moves = useRemovals(questions);
  return (
    <>
      {questions.map((question) => (
        <Question key={question.id} question={question} moves={moves} onAnswered={setWasTooLate} />
      ))}
      {wasTooLate && (
        <Notice tone="warn">
          Your last answer was not used: the question had expired, or was answered or withdrawn.
        </Notice>
      )}
    </>
  );
}

/** How often a question has left the list, which moves the others on the screen. */
function useRemovals(questions: OpenQuestion[]): number {
  const [last, setLast] = useState({ questions, removals: 0 });
  if (last.questions !== questions) {
    const open = new Set(questions.map(({ id }) => id));
    setLast({ questions, removals: last.removals + Number(last.questions.some(({ id }) => !open.has(id))) });
  }
  return last.removals;
}

/**
 * False for a moment after a question appears or moves. Otherwise a click that was meant for another one
 * would allow a command that nobody has read.
 */
function useHasSettled(moves: number): boolean {
  const [settledAfter, setSettledAfter] = useState<number>();
  useEffect(() => {
    const timer = setTimeout(() => setSettledAfter(moves), TIME_TO_NOTICE);
    return () => clearTimeout(timer);
  }, [moves]);
  return settledAfter === moves;
}

function Question(props: {
  question: OpenQuestion;
  moves: number;
  onAnswered: (wasTooLate: boolean) => void;
}): ReactNode {
  const { question } = props;
  const send = useMutation({
    mutationFn: (answer: string) => post(route`/api/questions/${question.id}`, { answer } satisfies Answer),
    onSettled: (_, error) => {
      props.onAnswered(hasStatus(error, 404));
      refresh("questions");
    },
  });
  const isReady = useHasSettled(props.moves) && !send.isPending && !send.isSuccess;
  const button = (answer: string, label: ReactNode, className?: string): ReactNode => (
    <button type="button" className={className} disabled={!isReady} onClick={() => send.mutate(answer)}>
      {label}
    </button>
  );
  const onKeyDown = (event: KeyboardEvent): void => {
    const answer = { y: "once", n: "no" }[event.key];
    if (answer && isReady && !(event.repeat || event.ctrlKey || event.metaKey || event.altKey))
      send.mutate(answer);
  };
  return (
    <article className="card question stack" data-row tabIndex={-1} onKeyDown={onKeyDown}>
      <header className="heading">
        <h2>
          <Text>{placeName(question)}</Text> <span className="muted">asks to run</span>
        </h2>
        <Countdown deadline={question.deadline} />
      </header>
      {/* The whole command comes before the buttons, with no part of it scrolled out of sight. */}
      <ol className="command lines">
        {question.lines.map((line, index) => (
          <li key={index}>
            <Text>{line}</Text>
          </li>
        ))}
      </ol>
      <Facts
        facts={question.facts.map(({ label, text }) => [
          label,
          text,
          STRESSED_FACTS.includes(label) ? "stressed" : undefined,
        ])}
      />
      <Failure error={send.error} />
      <div className="actions">
        {button("once", "Allow once", "primary")}
        {button("no", "Decline")}
        <span className="muted key-hint">
          <kbd>y</kbd> allows, <kbd>n</kbd> declines
        </span>
      </div>
      {question.offers.length > 0 && (
        <ul className="offers">
          {question.offers.map(({ name, text }) => (
            <li key={name}>
              {button(name, OFFER_NAMES[name] ?? name)}
              <span className="muted">
                <Text>{text}</Text>
              </span>
            </li>
          ))}
        </ul>
      )}
    </article>
  );
}

function Countdown({ deadline }: { deadline: number }): ReactNode {
  const seconds = Math.max(0, Math.round((deadline - useNow(1000)) / 1000));
  return (
    <span className={`countdown ${seconds <= 30 ? "bad" : "plain"}`} role="timer">
      <Timer /> declined in {Math.floor(seconds / 60)}:{String(seconds % 60).padStart(2, "0")}
    </span>
  );
}
