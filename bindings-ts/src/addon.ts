// Loads the native module (native/addon.cpp), and hands its messages to the calls that wait for them.

import { existsSync } from "node:fs";
import { dirname, join } from "node:path";
import type { AuditEntry, Refusal } from "./results.js";

export interface Configuration {
  /** The user's config, through `nativeOptions`. */
  options: unknown;
  isShell?: boolean;
  isToolHandler?: boolean;
  connectsListedClients?: boolean;
}

/** What the config and the policy come to. */
export interface Settings {
  cwd: string;
  readOnly: boolean;
  programs: readonly string[];
  /** Present if the list is too long for a tool's description. */
  programSummary?: string;
  syntax: "full" | "literal";
  allowedUrls: readonly string[];
  allowedTcp: readonly string[];
  timeoutMs: number;
  maxCommandLength: number;
  maxOutputChars: number;
  /** Present if it is on. */
  docker?: { scope: "inline" | "all"; workspace: string; network: string };
  requiresApproval?: boolean;
}

export interface Request {
  action:
    | "configure"
    | "open"
    | "close"
    | "check"
    | "run"
    | FileAction
    | "get"
    | "set"
    | "diff"
    | "apply"
    | "discard"
    | "history"
    | "undo"
    | "tool"
    | "resolve"
    | "consent";
  /** The command, the path, the variable's or the tool's name, the id to undo, or what needs consent. */
  text?: string;
  /** Of the file, or of the variable; or a tool's arguments. */
  content?: string | Uint8Array;
  server?: string;
  recursive?: boolean;
  canApprove?: boolean;
  streamsOutput?: boolean;
  reportsProgress?: boolean;
  refusal?: Refusal;
  timeoutMs?: number;
  stdin?: string | Uint8Array;
  paths?: readonly string[];
  reviewed?: readonly string[];
  limit?: number;
  andLater?: boolean;
}

export type FileAction = "read" | "write" | "list" | "remove";

export interface Reply<Result> {
  /** Absent if there is an `error`. */
  result: Result;
  error?: { code: string; message: string };
  /** Present if the config has `onAudit`, and the request is one that is audited. */
  entry?: AuditEntry;
}

/** The command waits until each of the first three settles. None may reject. */
export interface Listener {
  perform(): Promise<OutcomeWord>;
  approve(request: string): Promise<AnswerWord>;
  output(bytes: Uint8Array, stream: "stdout" | "stderr"): Promise<void>;
  progress(line: string): void;
}

interface Native {
  listen(listener: (call: number, topic: number, body: string & Uint8Array) => void): void;
  keepAlive(keep: boolean): void;
  add(engine: number): void;
  drop(engine: number): void;
  performNow(engine: number, request: Request): string;
  start(call: number, engine: number, request: Request): void;
  answer(call: number, word: AnswerWord | OutcomeWord | "taken"): void;
  stop(call: number): void;
  forget(call: number): void;
  shutDown(): void;
}

interface Waiter {
  resolve(reply: Reply<never>): void;
  reject(error: Error): void;
  listener?: Listener;
  content?: Uint8Array;
}

export type AnswerWord = "once" | "shell" | "always" | "declined";
export type OutcomeWord = "succeeded" | "failed" | "started-task";

// The same numbers are in bridge/message.h.
const Topic = {
  done: 0,
  failed: 1,
  approve: 2,
  output: 3,
  errorOutput: 4,
  progress: 5,
  content: 6,
  perform: 7,
};

const NATIVE_FOLDER = join(__dirname, "native");

/** In a checkout only the build is ours to protect: the sources may be what the agent works on. */
function ownFiles(): string[] {
  const root = dirname(__dirname);
  return [existsSync(join(root, "CMakeLists.txt")) ? __dirname : root];
}

export function configureRequest(configuration: Configuration): Request {
  const launcher = join(NATIVE_FOLDER, "shell-execute-launcher");
  const variables = Object.entries(process.env).flatMap(([name, value]) =>
    value === undefined ? [] : [name, String(value)],
  );
  const request = {
    action: "configure",
    ...configuration,
    launcher,
    ownFiles: ownFiles(),
    variables,
  } as const;
  return request;
}

// Unlike require, dlopen gives each evaluation of this file (test runners make several) its own instance.
function loadNative(): Native {
  const file = join(NATIVE_FOLDER, "shell-execute.node");
  const loaded = { exports: {} };
  try {
    process.dlopen(loaded, file);
  } catch (cause) {
    throw new Error(
      `cannot load ${file}; keep shell-execute out of your bundle, or install it from git to build it for this machine`,
      { cause },
    );
  }
  return loaded.exports as Native;
}

export class Addon {
  static #shared: Addon | undefined;

  readonly #native = loadNative();
  readonly #waiters = new Map<number, Waiter>();
  #lastId = 0;

  static get(): Addon {
    Addon.#shared ??= new Addon();
    return Addon.#shared;
  }

  private constructor() {
    this.#native.listen((call, topic, body) => this.#receive(call, topic, body));
    process.once("exit", () => this.#native.shutDown());
  }

  /** Gives the number of a new engine, which the first two requests must configure and open. */
  add(): number {
    this.#native.add(++this.#lastId);
    return this.#lastId;
  }

  /** Once for each engine. One that is open is closed in the background. */
  drop(engine: number): void {
    this.#native.drop(engine);
  }

  performNow<Result>(engine: number, request: Request): Reply<Result> {
    return JSON.parse(this.#native.performNow(engine, request));
  }

  start<Result>(
    engine: number,
    request: Request,
    listener?: Listener,
  ): { done: Promise<Reply<Result>>; stop(): void } {
    const call = ++this.#lastId;
    this.#native.start(call, engine, request);
    if (this.#waiters.size === 0) this.#native.keepAlive(true);
    return {
      done: new Promise((resolve, reject) => this.#waiters.set(call, { resolve, reject, listener })),
      stop: () => this.#native.stop(call),
    };
  }

  #receive(call: number, topic: number, body: string & Uint8Array): void {
    const waiter = this.#waiters.get(call);
    if (topic === Topic.approve) {
      waiter?.listener?.approve(body).then((word) => this.#native.answer(call, word));
    } else if (topic === Topic.perform) {
      waiter?.listener?.perform().then((word) => this.#native.answer(call, word));
    } else if (topic === Topic.output || topic === Topic.errorOutput) {
      const stream = topic === Topic.output ? "stdout" : "stderr";
      waiter?.listener?.output(body, stream).then(() => this.#native.answer(call, "taken"));
    } else if (topic === Topic.progress) {
      waiter?.listener?.progress(body);
    } else if (topic === Topic.content) {
      if (waiter) waiter.content = body;
    } else {
      this.#native.forget(call);
      this.#waiters.delete(call);
      if (this.#waiters.size === 0) this.#native.keepAlive(false);
      if (topic === Topic.done) {
        const reply = JSON.parse(body);
        if (waiter?.content) reply.result = waiter.content;
        waiter?.resolve(reply);
      } else {
        waiter?.reject(new Error(`shell-execute failed: ${body}`));
      }
    }
  }
}
