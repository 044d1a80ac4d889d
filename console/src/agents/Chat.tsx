import { useMutation } from "@tanstack/react-query";
import { ArrowLeft, SendHorizontal, Square } from "lucide-react";
import { memo, type ReactNode, useEffect, useState } from "react";
import { Link } from "wouter";
import { Questions } from "../approvals/Questions";
import { refresh, useQuestions } from "../server/queries";
import { post, route } from "../server/request";
import { dateAndTime } from "../ui/format";
import { Failure, Notice } from "../ui/states";
import { Text } from "../ui/Text";
import { AgentBadge } from "./AgentBadge";
import type { AgentSummary, ChatItem, NewMessage } from "./api-types";
import { ToolCall } from "./ToolCall";
import { useChat } from "./useChat";

/** The diffs of older items are fetched only on request. */
const RECENT_ITEMS = 12;

export function Chat({ listed }: { listed: AgentSummary }): ReactNode {
  const { items, status, isLost } = useChat(listed.id);
  const agent = isLost ? listed : (status?.agent ?? listed);
  const questions = useQuestions().data?.questions.filter(({ session }) => session === agent.shell) ?? [];
  const act = useMutation({
    mutationFn: (action: "stop" | "read") => post(route`/api/agents/${agent.id}/${action}`, {}),
    onSettled: () => void refresh("agents"),
  });
  // Going by the stream, an answer counts as read only once it is on the page.
  useEffect(() => {
    if (status && status.agent.unread > 0) act.mutate("read");
  }, [status, act.mutate]);
  return (
    <div className="pane chat">
      <header className="actions">
        <Link href="/agents?view=list" className="back" title="All agents">
          <ArrowLeft />
        </Link>
        <div className="grow">
          <h2>
            <Text>{agent.id}</Text> <AgentBadge agent={agent} />
          </h2>
          <p className="about muted">
            {agent.description && <Text as="prose">{agent.description}</Text>}
            <Text>{`${agent.provider}, ${agent.model}`}</Text>
          </p>
        </div>
        {(agent.processing || agent.state === "running") && (
          <button type="button" onClick={() => act.mutate("stop")}>
            <Square /> Stop
          </button>
        )}
      </header>
      <div className="transcript" role="log" aria-label="Chat">
        <div className="page narrow">
          {!status && !isLost && <p className="loading">Loading…</p>}
          {items.map((item, index) => (
            <Item
              key={item.key}
              item={item}
              shell={agent.shell}
              isRecent={index >= items.length - RECENT_ITEMS}
            />
          ))}
          {status?.draft && <Message kind="assistant" text={status.draft} />}
          {status?.notice && (
            <Notice tone="warn">
              <Text as="prose">{status.notice}</Text>
            </Notice>
          )}
          <Questions questions={questions} />
          {status?.waiting.map((text, index) => (
            <Message key={index} kind="user waiting" text={text} title="Waiting for its turn" />
          ))}
          {agent.problem && <Failure error={new Error(agent.problem)} />}
          {isLost && !agent.problem && (
            <Notice tone="bad">The connection to this agent is lost. Trying again…</Notice>
          )}
          <Failure error={act.error} />
        </div>
      </div>
      <Composer agent={agent.id} />
    </div>
  );
}

function Message({ kind, text, title }: { kind: string; text: string; title?: string }): ReactNode {
  return (
    <p className={`message ${kind}`} title={title}>
      <Text as="prose">{text}</Text>
    </p>
  );
}

// Memoised, since each piece of a streamed answer draws the chat again.
const Item = memo(({ item, ...rest }: { item: ChatItem; shell: string; isRecent: boolean }): ReactNode => {
  if (item.kind === "tool") return <ToolCall call={item} {...rest} />;
  if (item.kind === "error") return <Failure error={new Error(item.text)} />;
  return <Message kind={item.kind} text={item.text} title={dateAndTime(item.time)} />;
});

function Composer({ agent }: { agent: string }): ReactNode {
  // Kept for the tab, so that a look at another page or a reload does not lose it.
  const stored = `shell-execute.draft.${agent}`;
  const [text, setText] = useState(() => sessionStorage.getItem(stored) ?? "");
  useEffect(() => sessionStorage.setItem(stored, text), [stored, text]);
  const send = useMutation({
    mutationFn: (message: string) =>
      post(route`/api/agents/${agent}/messages`, { message } satisfies NewMessage),
    onSuccess: (_, message) => {
      setText((now) => (now.startsWith(message) ? now.slice(message.length) : now));
      refresh("agents");
    },
  });
  const canSend = text.trim() !== "" && !send.isPending;
  return (
    <div className="page narrow composer">
      <Failure error={send.error} />
      <div className="actions">
        <textarea
          className="grow"
          rows={1}
          aria-label="Message"
          placeholder="Send a message"
          title="Enter sends, and Shift+Enter starts a new line"
          data-search
          value={text}
          onChange={(event) => setText(event.target.value)}
          onKeyDown={(event) => {
            if (event.key !== "Enter" || event.shiftKey || event.nativeEvent.isComposing) return;
            event.preventDefault();
            if (canSend) send.mutate(text);
          }}
        />
        <button type="button" className="primary" disabled={!canSend} onClick={() => send.mutate(text)}>
          <SendHorizontal /> Send
        </button>
      </div>
    </div>
  );
}
