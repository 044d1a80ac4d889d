import type { Attempt } from "./callbacks.js";
import { resultOf } from "./errors.js";
import type { HistoryEntry, UndoResult } from "./results.js";
import { fields, mustBe, text } from "./validate.js";

export interface HistoryOptions {
  /** The most entries, from 1 to 100,000. Default: 100. */
  limit?: number;
}

export interface UndoOptions {
  /** In place of an id: undo this command and every later one. */
  to?: string;
}

const validateHistoryOptions = fields<HistoryOptions>({
  limit: mustBe(
    "a whole number from 1 to 100000",
    (value) => Number.isInteger(value) && (value as number) >= 1 && (value as number) <= 100_000,
  ),
});
const validateUndoOptions = fields<UndoOptions>({ to: text });

/** The two calls on the journal, for an executor or a shell. */
export function historyCalls(ask: Attempt) {
  return {
    async history(options: HistoryOptions = {}): Promise<HistoryEntry[]> {
      validateHistoryOptions(options, "options");
      return resultOf(await ask<HistoryEntry[]>({ action: "history", limit: options.limit }));
    },

    async undo(id?: string, options: UndoOptions = {}): Promise<UndoResult> {
      if (id !== undefined) text(id, "id");
      validateUndoOptions(options, "options");
      const andLater = options.to !== undefined;
      if (andLater && id !== undefined) throw new TypeError("give either id or options.to, not both");
      return resultOf(await ask<UndoResult>({ action: "undo", text: options.to ?? id, andLater }));
    },
  };
}

export type HistoryCalls = ReturnType<typeof historyCalls>;
