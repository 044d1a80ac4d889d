// Asks the person what an MCP server wants to know.

import type { ElicitRequestParams, ElicitResult } from "@modelcontextprotocol/sdk/types.js";
import { type AskLine, isYes } from "../base/terminal.js";

interface Field {
  type: string;
  title?: string;
  enum?: string[];
  oneOf?: { const: string }[];
}

function choicesOf(field: Field): string[] | undefined {
  return field.enum ?? field.oneOf?.map((each) => each.const);
}

function parseAnswer(field: Field, answer: string): string | number | boolean | string[] | undefined {
  const choices = choicesOf(field);
  if (choices) return choices.find((each) => each === answer);
  if (field.type === "boolean") return isYes(answer) || (/^no?$/i.test(answer) ? false : undefined);
  if (field.type === "array") return answer.split(",").map((each) => each.trim());
  if (field.type === "string") return answer;
  return (field.type === "integer" ? Number.isInteger : Number.isFinite)(Number(answer))
    ? Number(answer)
    : undefined;
}

export async function fillForm(
  server: string,
  form: ElicitRequestParams,
  ask: AskLine,
  signal: AbortSignal,
): Promise<ElicitResult> {
  // Each line is marked as the server's, so that it cannot pass for one of our own questions.
  let text = `The MCP server ${server} asks:\n${form.message.replace(/^/gm, "  | ")}`;
  const schema = "requestedSchema" in form ? form.requestedSchema : undefined;
  if ("url" in form) text += `\n  | ${form.url}`;
  if (!schema?.required?.length) {
    if (!isYes(await ask(text, "Accept? [y/N] ", signal))) return { action: "decline" };
    text = "";
  }
  const content: NonNullable<ElicitResult["content"]> = {};
  for (const [name, field] of Object.entries<Field>(schema?.properties ?? {})) {
    const choices = field.type === "boolean" ? ["y", "n"] : choicesOf(field);
    const prompt = `${field.title ?? name}${choices ? ` [${choices.join("/")}]` : ""}: `.replaceAll(
      "\n",
      " ",
    );
    for (;;) {
      const answer = (await ask(text, prompt, signal))?.trim();
      text = "";
      if (answer === undefined || (!answer && schema?.required?.includes(name))) return { action: "decline" };
      const value = answer ? parseAnswer(field, answer) : undefined;
      if (value !== undefined) content[name] = value;
      if (value !== undefined || !answer) break;
    }
  }
  return { action: "accept", content };
}
