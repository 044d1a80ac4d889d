// Which failures of a model pass by themselves, and what to tell a person about the others.

import { setTimeout as sleep } from "node:timers/promises";
import {
  type AfterModelCallEvent,
  ContextWindowOverflowError,
  ExponentialBackoff,
  ModelError,
  ModelRetryStrategy,
  ModelThrottledError,
  type RetryDecision,
} from "@strands-agents/sdk";
import { cutEnd, messageOf } from "../base/text.js";
import type { ModelChoice } from "./choice.js";
import { ADDRESS_VARIABLE, KEY_ADVICE, MissingKeyError } from "./providers.js";
import { UnfinishedError } from "./unfinished.js";

type Kind = "key" | "model" | "refused" | "network" | "busy" | "other";

/** About eight minutes. A refused connection is more often a wrong address, so that gets a quarter of one. */
const ATTEMPTS: Record<Kind, number> = { key: 1, model: 1, other: 1, refused: 5, network: 10, busy: 10 };

interface Cause extends Error {
  code?: unknown;
  status?: number;
  $metadata?: { httpStatusCode?: number };
}

function kindOf(error: unknown): Kind {
  if (error instanceof UnfinishedError) return "other";
  const causes: Cause[] = [];
  for (let each = error; each instanceof Error && causes.length < 8; each = each.cause) causes.push(each);
  const status = causes.map((each) => each.status ?? each.$metadata?.httpStatusCode).find(Boolean) ?? 0;
  const words = causes.map((each) => `${each.name} ${each.code} ${each.message}`).join("\n");
  if (error instanceof MissingKeyError || status === 401 || status === 403) return "key";
  if (/CredentialsProviderError|TokenProviderError|API key not valid/.test(words)) return "key";
  if (status === 404 || /model_not_found|model identifier is invalid|inference profile/.test(words))
    return "model";
  if (error instanceof ContextWindowOverflowError || /insufficient_quota/.test(words)) return "other";
  if (error instanceof ModelThrottledError || status === 408 || status === 429 || status >= 500)
    return "busy";
  if (status >= 400) return "other";
  // These come in the middle of a stream, whose status was 200.
  if (/overloaded|(ServiceUnavailable|InternalServer|ModelStreamError)Exception/i.test(words)) return "busy";
  if (/ECONNREFUSED/.test(words)) return "refused";
  const broken =
    /ECONNRESET|ETIMEDOUT|EPIPE|ENOTFOUND|EAI_AGAIN|E(NET|HOST)UNREACH|UND_ERR|Timeout|Stream ended/;
  return broken.test(words) ? "network" : "other";
}

/** The cause and the fix. `choose` says how this front end names another model. */
export function explainFailure(error: unknown, choice: ModelChoice, choose: string): string {
  if (!(error instanceof ModelError || error instanceof MissingKeyError)) return messageOf(error);
  const provider = choice.model_provider;
  const reach = `check the network, and ${ADDRESS_VARIABLE[provider]} if it is set`;
  const key = choice.aws_profile ? `check the AWS profile "${choice.aws_profile}"` : KEY_ADVICE[provider];
  const fixes: Record<Kind, string> = {
    key: `${key} where shell-execute-agents is started, or choose another provider or model with ${choose}`,
    model: `choose a model that this provider has, with ${choose}`,
    refused: `start the model's server, or correct ${ADDRESS_VARIABLE[provider]}`,
    network: reach,
    busy: "send the message again later",
    other: "",
  };
  const fix = fixes[kindOf(error)];
  const cause = cutEnd(messageOf(error), 1000).replace(/\.$/, "");
  return `the model ${choice.model_id} of ${provider} failed: ${cause}${fix && `. To fix that, ${fix}`}`;
}

/** Strands' own strategy retries only throttling, and cannot be interrupted while it waits. */
export class Retry extends ModelRetryStrategy {
  readonly name = "shell-execute:retry";
  private readonly backoff = new ExponentialBackoff({ baseMs: 1000, maxMs: 240_000, jitter: "equal" });

  constructor(private readonly onNotice: (text: string) => void) {
    super();
  }

  protected async computeRetryDecision({
    error,
    attemptCount,
    agent,
  }: AfterModelCallEvent): Promise<RetryDecision> {
    const signal = agent.cancelSignal;
    if (signal.aborted || attemptCount >= ATTEMPTS[kindOf(error)]) return { retry: false };
    const delay = this.backoff.nextDelay({ attempt: attemptCount, elapsedMs: 0 });
    this.onNotice(
      `The model failed (${cutEnd(messageOf(error), 200)}). Trying again in ${Math.ceil(delay / 1000)} s.`,
    );
    await sleep(delay, undefined, { signal }).catch(() => {});
    return signal.aborted ? { retry: false } : { retry: true, waitMs: 0 };
  }
}
