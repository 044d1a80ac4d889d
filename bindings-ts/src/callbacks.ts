import { AsyncResource } from "node:async_hooks";
import { StringDecoder } from "node:string_decoder";
import type { AnswerWord, Listener, OutcomeWord, Reply, Request } from "./addon.js";
import type { Cancellation } from "./cancellation.js";
import type { RunOptions } from "./config.js";
import type { Config } from "./options.js";
import type { AuditEntry } from "./results.js";

/** Calls a user's function at once. Neither what it throws nor a promise that it rejects goes further. */
export async function callQuietly(call: () => unknown): Promise<void> {
  try {
    await call();
  } catch {}
}

export function reportEntry(entry: AuditEntry | undefined, onAudit: Config["onAudit"]): void {
  if (entry !== undefined) callQuietly(() => onAudit?.(entry));
}

/** Makes one request of the core. */
export type Attempt = <Result>(request: Request) => Promise<Reply<Result>>;

/** The same, and `onAudit` gets the request's entry if it has one. */
export function reporting(attempt: Attempt, onAudit: Config["onAudit"]): Attempt {
  return async <Result>(request: Request) => {
    const reply = await attempt<Result>(request);
    reportEntry(reply.entry, onAudit);
    return reply;
  };
}

/** Those that are given with one call. */
export interface CallCallbacks extends Pick<RunOptions, "onOutput"> {
  perform?: (signal: AbortSignal) => Promise<OutcomeWord>;
}

export type UserCallbacks = Pick<Config, "approve" | "onProgress"> & CallCallbacks;

/** The user's functions for one attempt. They run in the async context of its caller. */
export class Callbacks implements Listener {
  readonly #approve: Config["approve"];
  readonly #onOutput: RunOptions["onOutput"];
  readonly #onProgress: Config["onProgress"];
  readonly #perform: CallCallbacks["perform"];
  readonly #cancellation: Cancellation;
  readonly #decoders = { stdout: new StringDecoder(), stderr: new StringDecoder() };
  #question: AbortController | undefined;
  #toolCall: AbortController | undefined;
  #whyDeclined: string | undefined;

  constructor({ approve, onOutput, onProgress, perform }: UserCallbacks, cancellation: Cancellation) {
    this.#cancellation = cancellation;
    this.#perform = perform && AsyncResource.bind(perform);
    this.#onProgress = onProgress && AsyncResource.bind(onProgress);
    this.#approve = approve && AsyncResource.bind(approve);
    this.#onOutput = onOutput && AsyncResource.bind(onOutput);
  }

  async approve(request: string): Promise<AnswerWord> {
    this.#question = new AbortController();
    try {
      const answer = await this.#approve?.({ ...JSON.parse(request), signal: this.#question.signal });
      if (answer === "shell" || answer === "always") return answer;
      return answer === true ? "once" : "declined";
    } catch (error) {
      this.#whyDeclined = `approve threw${error instanceof Error ? `: ${error.message}` : ""}`;
      return "declined";
    } finally {
      this.#question = undefined;
    }
  }

  async perform(): Promise<OutcomeWord> {
    // The abort may have come while this message waited for the event loop.
    if (this.#cancellation.cancelled) return "failed";
    this.#toolCall = new AbortController();
    const outcome = await this.#perform?.(this.#toolCall.signal).catch(() => undefined);
    this.#toolCall = undefined;
    return outcome ?? "failed";
  }

  output(bytes: Uint8Array, stream: "stdout" | "stderr"): Promise<void> {
    return this.#emit(this.#decoders[stream].write(bytes), stream);
  }

  progress(line: string): void {
    callQuietly(() => this.#onProgress?.(line));
  }

  /** Ends what is unfinished. If approval was declined for a reason that only this side knows, gives that. */
  finish(): string | undefined {
    for (const stream of ["stdout", "stderr"] as const) this.#emit(this.#decoders[stream].end(), stream);
    const why = this.#question ? "it was aborted while it waited for approval" : this.#whyDeclined;
    this.#question?.abort();
    this.#toolCall?.abort();
    return why;
  }

  #emit(text: string, stream: "stdout" | "stderr"): Promise<void> {
    return callQuietly(() => text !== "" && this.#onOutput?.(text, stream));
  }
}
