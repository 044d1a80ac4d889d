import type { Attempt } from "./callbacks.js";
import { resultOf } from "./errors.js";
import type { Applied, Diff } from "./results.js";
import { fields, listOf, mustBe, text } from "./validate.js";

export interface ApplyOptions {
  /** A result of `diff`. Only what it showed is applied, and what has changed since is skipped as "stale". */
  reviewed?: Diff;
}

// For each diff, its paths alternating with the digests of their content.
const shown = new WeakMap<object, string[]>();

const validateOptions = fields<ApplyOptions>({
  reviewed: mustBe("the very object that diff() gave", (value) => shown.has(value as object)),
});

function selection(paths: readonly string[] | undefined): string[] | undefined {
  if (paths === undefined) return undefined;
  listOf(text)(paths, "paths");
  return [...paths];
}

/** The three calls on the copies, for whoever has them. */
export function copyCalls(ask: Attempt) {
  return {
    async diff(): Promise<Diff> {
      const { diff, digests } = resultOf(await ask<{ diff: Diff; digests: string[] }>({ action: "diff" }));
      shown.set(diff, digests);
      return diff;
    },

    async apply(paths?: readonly string[], options: ApplyOptions = {}): Promise<Applied> {
      validateOptions(options, "options");
      const reviewed = options.reviewed && shown.get(options.reviewed);
      return resultOf(await ask<Applied>({ action: "apply", paths: selection(paths), reviewed }));
    },

    async discard(paths?: readonly string[]): Promise<void> {
      resultOf(await ask({ action: "discard", paths: selection(paths) }));
    },
  };
}

export type CopyCalls = ReturnType<typeof copyCalls>;
