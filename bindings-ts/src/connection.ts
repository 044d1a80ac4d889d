import { Addon, type Configuration, configureRequest, type Reply, type Request } from "./addon.js";
import { Callbacks, type CallCallbacks, reportEntry, type UserCallbacks } from "./callbacks.js";
import { Cancellation, cancelAll } from "./cancellation.js";
import { resultOf } from "./errors.js";
import { Gate } from "./gate.js";
import type { Config } from "./options.js";
import type { Refusal, Verdict } from "./results.js";
import { describeValue } from "./validate.js";

const DEFAULT_CONCURRENCY = 64;
const REFUSALS_AT_ONCE = 2;
const ABORTED: Refusal = { code: "declined", message: "the command was aborted before it started" };
const REFUSABLE: ReadonlySet<Request["action"]> = new Set(["run", "read", "write", "list", "remove", "tool"]);

const dropped = new FinalizationRegistry<number>((engine) => Addon.get().drop(engine));

/** Refuses a value that cannot reach the core unchanged: one that is no string, or has a lone surrogate. */
export function refusalOfValue(value: unknown, noun: string): Refusal | undefined {
  if (typeof value !== "string") {
    return { code: "empty", message: `The ${noun} must be a non-empty string, not ${describeValue(value)}` };
  }
  if (value.isWellFormed()) return undefined;
  return { code: "syntax", message: `The ${noun} holds a lone surrogate, which is not text` };
}

/** One native executor or shell, with the queue of its calls. */
export class Connection {
  readonly #engine = Addon.get().add();
  readonly #noun: string;
  readonly #callbacks: UserCallbacks;
  readonly #turns: Gate;
  // A refusal needs a thread for its audit entry, but must not wait behind commands.
  readonly #refusals = new Gate(REFUSALS_AT_ONCE);
  readonly #attempts = new Set<Cancellation>();
  #onIdle: (() => void) | undefined;
  #closing: Promise<void> | undefined;

  /** Throws a TypeError for wrong options. `config` is read only once they have passed. */
  constructor(configuration: Configuration, config: UserCallbacks & { concurrency?: number }) {
    dropped.register(this, this.#engine, this);
    this.#resultOrDrop(Addon.get().performNow(this.#engine, configureRequest(configuration)));
    this.#noun = configuration.isShell ? "shell" : "executor";
    this.#callbacks = { approve: config.approve, onProgress: config.onProgress };
    this.#turns = new Gate(configuration.isShell ? 1 : (config.concurrency ?? DEFAULT_CONCURRENCY));
  }

  openNow<Settings>(): Settings {
    return this.#resultOrDrop(Addon.get().performNow<Settings>(this.#engine, { action: "open" }));
  }

  async open<Settings>(): Promise<Settings> {
    return this.#resultOrDrop(await this.attempt<Settings>({ action: "open" }));
  }

  check(text: string, refusal?: Refusal): Verdict {
    this.#assertOpen();
    return resultOf(Addon.get().performNow<Verdict>(this.#engine, { action: "check", text, refusal }));
  }

  /** Waits for its turn, unless it is refused already or `takesTurn` is false. */
  async attempt<Result>(
    given: Request,
    signal?: AbortSignal,
    { onOutput, perform }: CallCallbacks = {},
    takesTurn = true,
  ): Promise<Reply<Result> & { whyDeclined?: string }> {
    this.#assertOpen();
    const { approve, onProgress } = this.#callbacks;
    const cancellation = new Cancellation(signal);
    const callbacks =
      approve || onOutput || onProgress || perform
        ? new Callbacks({ approve, onOutput, onProgress, perform }, cancellation)
        : undefined;
    const listening = {
      canApprove: approve !== undefined,
      streamsOutput: onOutput !== undefined,
      reportsProgress: onProgress !== undefined,
    };
    // Here and below, spread syntax with further keys would cost a few percent of a short command's time.
    const request: Request = Object.assign(listening, given);
    this.#attempts.add(cancellation);
    const mayRun = takesTurn && request.refusal === undefined && !cancellation.cancelled;
    const admitted = mayRun && (this.#turns.tryEnter() || (await this.#waitForTurn(request, cancellation)));
    if (!admitted && !this.#refusals.tryEnter()) await this.#refusals.queue().entered;
    try {
      if (!REFUSABLE.has(request.action) && cancellation.cancelled) this.#assertOpen();
      if (cancellation.cancelled) request.refusal ??= ABORTED;
      const { done, stop } = Addon.get().start<Result>(this.#engine, request, callbacks);
      cancellation.interrupt = stop;
      return Object.assign(await done, { whyDeclined: callbacks?.finish() });
    } finally {
      (admitted ? this.#turns : this.#refusals).leave();
      cancellation.release();
      this.#attempts.delete(cancellation);
      if (this.#attempts.size === 0) this.#onIdle?.();
    }
  }

  /** `onAudit` gets the entry of a shell's EXIT trap. */
  close(onAudit?: Config["onAudit"]): Promise<void> {
    if (this.#closing === undefined) {
      const idle = new Promise<void>((resolve) => {
        this.#onIdle = resolve;
        if (this.#attempts.size === 0) resolve();
      });
      this.#closing = idle.then(async () => {
        const { entry } = await Addon.get().start(this.#engine, { action: "close" }).done;
        this.#drop();
        reportEntry(entry, onAudit);
      });
      cancelAll(this.#attempts);
    }
    return this.#closing;
  }

  #resultOrDrop<Settings>(reply: Reply<Settings>): Settings {
    if (reply.error) this.#drop();
    return resultOf(reply);
  }

  #drop(): void {
    dropped.unregister(this);
    Addon.get().drop(this.#engine);
  }

  #assertOpen(): void {
    if (this.#closing !== undefined) throw new Error(`the ${this.#noun} is closed; make a new one`);
  }

  #waitForTurn(request: Request, cancellation: Cancellation): Promise<boolean> {
    // The caller may reuse its buffers meanwhile.
    if (typeof request.stdin === "object") request.stdin = new Uint8Array(request.stdin);
    if (typeof request.content === "object") request.content = new Uint8Array(request.content);
    const { entered, giveUp } = this.#turns.queue();
    cancellation.interrupt = giveUp;
    return entered;
  }
}
