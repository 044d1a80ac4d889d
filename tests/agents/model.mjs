// A scripted model, in each provider's wire format. A message made by `plan` says which tools it is to call.

import { LLMock } from "@copilotkit/aimock";

/** Each step is [tool, arguments], or a list of those to call at once. The answer has all their results. */
export function plan(...steps) {
  return `PLAN ${Buffer.from(JSON.stringify(steps)).toString("hex")}`;
}

export const shell = (command) => ["shell", { command }];

export function textOf({ content }) {
  return typeof content === "string" ? content : (content ?? []).map((part) => part.text ?? "").join("");
}

let calls = 0;

export function followPlan({ messages }) {
  const start = messages.findLastIndex((each) => each.role === "user" && textOf(each) !== "");
  const request = textOf(messages[start]);
  const hex = /^PLAN (\w+)$/m.exec(request)?.[1];
  if (!hex) return { content: `Heard: ${request}` };
  const since = messages.slice(start + 1);
  const step = JSON.parse(Buffer.from(hex, "hex"))[since.filter(({ role }) => role === "assistant").length];
  if (!step)
    return {
      content: `Done: ${since
        .filter(({ role }) => role === "tool")
        .map(textOf)
        .join(" | ")}`,
    };
  const wanted = Array.isArray(step[0]) ? step : [step];
  return {
    toolCalls: wanted.map(([name, input]) => ({
      name,
      arguments: JSON.stringify(input),
      id: `call_${++calls}`,
    })),
  };
}

export async function startModel() {
  const mock = new LLMock({ port: 0, chunkSize: 200 });
  // The mock's own record drops large requests.
  mock.asked = [];
  const response = async (request) => {
    mock.asked.push(request);
    return (await mock.override?.(request)) ?? followPlan(request);
  };
  mock.addFixture({ match: { predicate: () => true }, response });
  await mock.start();
  return mock;
}

/** Points every provider at the mock, so that no client looks anywhere else for a model or for keys. */
export function modelVariables(url) {
  return {
    STRANDS_MODEL_PROVIDER: "openai",
    OPENAI_BASE_URL: `${url}/v1`,
    OPENAI_API_KEY: "openai-key-0123456789",
    ANTHROPIC_BASE_URL: url,
    ANTHROPIC_API_KEY: "anthropic-key-0123456789",
    GOOGLE_GEMINI_BASE_URL: url,
    GEMINI_API_KEY: "gemini-key-0123456789",
    OLLAMA_HOST: url,
    AWS_ENDPOINT_URL_BEDROCK_RUNTIME: url,
    AWS_ACCESS_KEY_ID: "AKIDDUMMY",
    AWS_SECRET_ACCESS_KEY: "aws-key-0123456789",
    AWS_EC2_METADATA_DISABLED: "true",
  };
}
