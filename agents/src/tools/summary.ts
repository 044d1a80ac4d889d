import { isRecord } from "../base/json.js";

/** A call's arguments as a person reads them: the command, the code, or else JSON. */
export function describeInput(name: string, input: unknown): string {
  const main = isRecord(input) && (name === "shell" ? input.command : name === "python_repl" && input.code);
  return typeof main === "string" ? main : JSON.stringify(input ?? {});
}
