import { basename } from "node:path";
import type { Request, Settings } from "./addon.js";
import { reporting } from "./callbacks.js";
import type { RemoveOptions, RunOptions } from "./config.js";
import { Connection, refusalOfValue } from "./connection.js";
import { type CopyCalls, copyCalls } from "./copies.js";
import { type HistoryCalls, historyCalls } from "./history.js";
import { nativeOptions } from "./native-options.js";
import type { Config } from "./options.js";
import type { AuditEntry, Refusal, RunResult, Verdict } from "./results.js";
import { isObject } from "./validate.js";

export interface Outcome {
  result: RunResult;
  /** Present if the config has `onAudit`. */
  entry?: AuditEntry;
}

export interface Overrides {
  /** A model reads the refusals, so their advice names only commands. */
  isToolHandler?: boolean;
  /** The tool's definition passes `requiresApproval: true` to the framework, so that no callback is needed. */
  frameworkAsks?: boolean;
  /** The config's `cwd` cannot be used, and every command gets this refusal. */
  cwdRefusal?: Refusal;
  /** Refuses `sudo` even if it is listed, as Reactive Agents does. */
  refusesSudo?: boolean;
  /** A client that the config lists reaches any public host unless URLs are stated, and gh has its token. */
  connectsListedClients?: boolean;
}

function textOf(value: unknown): string {
  return typeof value === "string" ? value : "";
}

/** The ways to read a command that a pattern is tried on, so that extra white space cannot evade it. */
function formsOf(command: string): string[] {
  const joined = command.replaceAll("\\\n", "");
  const lines = joined.split(/[\r\n]+/).map((line) => line.replace(/[ \t]+/g, " ").trim());
  return [...new Set([command, command.replace(/[\r\n]+/g, " ").trim(), lines.join(" ").trim(), ...lines])];
}

/** Checks the config, and opens nothing yet. */
export function connectionOf(config: Config<never>, overrides: Overrides = {}): Connection {
  const options = nativeOptions(config);
  if (isObject(options)) {
    if (overrides.frameworkAsks && options.requiresApproval === true) options.requiresApproval = undefined;
    if (overrides.cwdRefusal) options.cwd = undefined;
    if (process.env.RA_SANDBOX?.trim().toLowerCase() === "docker") options.sandbox ??= "docker";
  }
  const { isToolHandler, connectsListedClients } = overrides;
  return new Connection({ options, isToolHandler, connectsListedClients }, config);
}

export interface Opened {
  connection: Connection;
  settings: Settings;
}

/** For a caller that must not hold up the event loop while a copy is taken. */
export async function openInBackground(config: Config<never>): Promise<Opened> {
  const connection = connectionOf(config);
  return { connection, settings: await connection.open<Settings>() };
}

/** One native executor: what `Executor` and the handlers of both entries share. */
export class Engine {
  readonly settings: Settings;
  readonly copies: CopyCalls;
  readonly journal: HistoryCalls;
  readonly #connection: Connection;
  readonly #patterns: RegExp[];
  readonly #cwdRefusal: Refusal | undefined;
  readonly #refusesSudo: boolean;

  constructor(config: Config<never>, overrides: Overrides = {}, opened?: Opened) {
    this.#connection = opened?.connection ?? connectionOf(config, overrides);
    this.settings = opened?.settings ?? this.#connection.openNow();
    // The entry of a call on the copies has every field of the drop-in's entries too.
    const ask = reporting(
      (request) => this.#connection.attempt(request),
      config.onAudit as Config["onAudit"],
    );
    this.copies = copyCalls(ask);
    this.journal = historyCalls(ask);
    // Clones, so that no `lastIndex` is shared with the caller. Without `y`, a match may be anywhere.
    this.#patterns = (config.blockedPatterns ?? []).map(
      (each) => new RegExp(each, each.flags.replace(/[gy]/g, "")),
    );
    this.#cwdRefusal = overrides.cwdRefusal;
    this.#refusesSudo =
      overrides.refusesSudo === true && this.settings.programs.some((name) => basename(name) === "sudo");
  }

  check(command: unknown): Verdict {
    return this.#connection.check(textOf(command), this.#refusalOf(command));
  }

  run(command: unknown, { stdin, signal, timeoutMs, onOutput }: RunOptions): Promise<Outcome> {
    const refusal = this.#refusalOf(command);
    return this.#attempt(
      { action: "run", text: textOf(command), refusal, stdin, timeoutMs },
      signal,
      onOutput,
    );
  }

  removeFile(path: unknown, { signal, recursive }: RemoveOptions): Promise<Outcome> {
    return this.#attempt(
      { action: "remove", text: textOf(path), recursive, refusal: refusalOfValue(path, "path") },
      signal,
    );
  }

  close(): Promise<void> {
    return this.#connection.close();
  }

  #refusalOf(command: unknown): Refusal | undefined {
    const text = textOf(command);
    const refusal = refusalOfValue(command, "command") ?? (text.trim() === "" ? undefined : this.#cwdRefusal);
    // A character is at most two units, so the core refuses this as too long; a pattern could take ages on it.
    if (refusal !== undefined || text.length > 2 * this.settings.maxCommandLength) return refusal;
    const forms = this.#patterns.length > 0 ? formsOf(text) : [];
    const match = this.#patterns.find((each) => forms.some((form) => each.test(form)));
    if (match === undefined) return this.#refusalOfSudo(text);
    return {
      code: "blocked",
      message: `Command blocked by security policy: it matches ${match} in the custom blocklist`,
      rule: String(match),
      fix: "take that pattern out of blockedPatterns",
    };
  }

  #refusalOfSudo(text: string): Refusal | undefined {
    if (!this.#refusesSudo) return undefined;
    const { programs } = this.#connection.check(text);
    if (!programs.some((program) => basename(program) === "sudo")) return undefined;
    return {
      code: "blocked",
      message: "Command blocked by security policy: sudo gains privilege",
      rule: "sudo",
    };
  }

  async #attempt(
    request: Request,
    signal?: AbortSignal,
    onOutput?: RunOptions["onOutput"],
  ): Promise<Outcome> {
    const { result, entry, whyDeclined } = await this.#connection.attempt<RunResult>(request, signal, {
      onOutput,
    });
    if (!result.executed && whyDeclined !== undefined) {
      result.refusal.message += `: ${whyDeclined}`;
      result.error = result.refusal.message;
    }
    return { result, entry };
  }
}
