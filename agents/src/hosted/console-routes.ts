// The routes under /api/agents, which api-types.ts describes. The server has checked the console's key by then.

import type { IncomingMessage, ServerResponse } from "node:http";
import { setTimeout as sleep } from "node:timers/promises";
import { describeIssues, isRecord } from "../base/json.js";
import { cutEnd, MIB, messageOf } from "../base/text.js";
import { DEFAULT_MODELS } from "../model/choice.js";
import type { AgentList, InboxEntry, NewAgent, Sent } from "./api-types.js";
import { ChatFeed } from "./chat-feed.js";
import { askInConsole } from "./console-question.js";
import { RequestError } from "./request-error.js";
import { SendRequest } from "./send-request.js";
import type { Service } from "./service.js";

const MOST_BODY = 8 * MIB;
const FEED_INTERVAL_MS = 100;
const KEEP_ALIVE_MS = 10_000;

const FORM_FIELDS: Record<keyof NewAgent, keyof SendRequest> = {
  id: "agent_id",
  message: "message",
  description: "description",
  systemPrompt: "system_prompt",
  provider: "model_provider",
  model: "model_id",
  awsProfile: "aws_profile",
  awsRegion: "aws_region",
};

async function readForm(request: IncomingMessage): Promise<Record<string, unknown>> {
  const chunks: Buffer[] = [];
  let size = 0;
  for await (const chunk of request) {
    size += chunk.length;
    if (size <= MOST_BODY) chunks.push(chunk);
  }
  if (size > MOST_BODY) throw new RequestError(413, `the request is larger than ${MOST_BODY / MIB} MiB`);
  try {
    const form: unknown = JSON.parse(Buffer.concat(chunks).toString());
    if (isRecord(form)) return form;
  } catch {}
  throw new RequestError(400, "the body must be a JSON object");
}

async function send(service: Service, form: Record<string, unknown>, mustBeNew: boolean): Promise<Sent> {
  const fields = Object.entries(FORM_FIELDS);
  const parsed = SendRequest.safeParse(
    Object.fromEntries(fields.map(([name, field]) => [field, form[name] || undefined])),
  );
  if (!parsed.success) {
    const why = fields.reduce(
      (text, [name, field]) => text.replace(`${field}:`, `${name}:`),
      describeIssues(parsed.error),
    );
    throw new RequestError(400, why);
  }
  const { task } = await service.send(parsed.data, askInConsole, mustBeNew);
  return { id: parsed.data.agent_id, taskId: task.taskId };
}

function list(service: Service): AgentList {
  const { model_provider: usual, model_id } = service.usualModel;
  const providers = Object.entries(DEFAULT_MODELS).map(([name, model]) => ({
    name,
    model: name === usual ? model_id : model,
  }));
  return { agents: service.summaries(), providers, defaultProvider: usual };
}

function inbox(service: Service): InboxEntry[] {
  const entries = service.summaries().flatMap(({ id, description, unread, problem }): InboxEntry[] => {
    if (problem) return [];
    const { queue } = service.folderOf(id);
    const ended = queue.ended();
    const last = (unread > 0 ? ended.filter(({ status }) => status !== "cancelled") : ended).at(-1);
    const task = last && queue.read(last);
    if (!task || task.status === "working") return [];
    return [
      {
        id,
        description,
        unread,
        time: task.updatedAt,
        outcome: task.status,
        preview: cutEnd(task.result, 150),
      },
    ];
  });
  return entries.sort((one, other) => other.time - one.time);
}

async function streamChat(service: Service, id: string, response: ServerResponse): Promise<void> {
  const feed = new ChatFeed(service.folderOf(id));
  const news = () =>
    feed
      .news(service.summaryOf(service.registry.get(id)))
      .map((json) => `data: ${json}\n\n`)
      .join("");
  let text = news();
  // Without chunks, the stream is the same bytes whether the server passes it on as it is or reads it first.
  response.useChunkedEncodingByDefault = false;
  response.writeHead(200, { "content-type": "text/event-stream", "cache-control": "no-store" });
  for (let wroteAt = 0; !response.destroyed; await sleep(FEED_INTERVAL_MS)) {
    // A reader that is behind gets the newest state later, and nothing piles up here.
    if (response.writableNeedDrain) continue;
    text ||= news() || (performance.now() - wroteAt > KEEP_ALIVE_MS ? ":\n\n" : "");
    if (!text) continue;
    response.write(text);
    [text, wroteAt] = ["", performance.now()];
  }
}

async function route(service: Service, request: IncomingMessage, response: ServerResponse): Promise<unknown> {
  const path = request.url?.split("?")[0] ?? "";
  const [, id = "", action] = /^\/api\/agents\/([^/]+)\/(\w+)$/.exec(path) ?? [];
  if (action) service.registry.get(id);
  switch (`${request.method} ${action ?? path}`) {
    case "GET /api/agents":
      return list(service);
    case "GET /api/agents/inbox":
      return { inbox: inbox(service) };
    case "POST /api/agents":
      return send(service, await readForm(request), true);
    case "POST messages":
      return send(service, { id, message: (await readForm(request)).message }, false);
    case "POST stop":
      await service.stop(id);
      return {};
    case "POST read":
      service.folderOf(id).markRead();
      return {};
    case "GET chat":
      return streamChat(service, id, response);
    default:
      throw new RequestError(404, "there is no such route");
  }
}

export async function answerRequest(
  service: Service,
  request: IncomingMessage,
  response: ServerResponse,
): Promise<void> {
  let status = 200;
  const result = await route(service, request, response).catch((error) => {
    status = error instanceof RequestError ? error.status : 500;
    return { code: status, message: messageOf(error) };
  });
  if (response.headersSent) return void response.end();
  const body = JSON.stringify(result);
  const headers = { "content-type": "application/json", "content-length": Buffer.byteLength(body) };
  response
    .writeHead(status, { ...headers, "cache-control": "no-store", "x-content-type-options": "nosniff" })
    .end(body);
}
