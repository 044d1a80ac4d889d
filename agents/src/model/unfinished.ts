// Makes an error of an answer that the provider has filtered, refused or cut short. Strands would take it for a
// finished one, and so end a turn with it, or put it in the place of the history as its summary.

import type { GenerateContentResponse, GoogleGenAI } from "@google/genai";
import { type Model, ModelError } from "@strands-agents/sdk";
import type OpenAI from "openai";

/** Trying again would get the same answer. */
export class UnfinishedError extends ModelError {}

const cutShort = (reason: string) => new UnfinishedError(`its answer was cut short (${reason})`);
const refused = (why: string) => new UnfinishedError(`it refused to answer (${why})`);

/** Some servers with OpenAI's format say "eos". Strands has its own error for "maxTokens". */
const USUAL_STOPS = ["endTurn", "stopSequence", "eos", "eosToken", "toolUse", "maxTokens"];

export function withCheckedStops(model: Model): Model {
  const stream = model.stream.bind(model);
  model.stream = async function* (messages, options) {
    let hasToolCall = false;
    for await (const event of stream(messages, options)) {
      hasToolCall ||= event.type === "modelContentBlockStartEvent" && event.start?.type === "toolUseStart";
      if (event.type === "modelMessageStopEvent") {
        const { stopReason } = event;
        if (!USUAL_STOPS.includes(stopReason)) throw cutShort(stopReason);
        if (hasToolCall && stopReason !== "toolUse")
          throw new UnfinishedError(
            `its server ended a tool call with the reason ${stopReason}, so the call was not made`,
          );
      }
      yield event;
    }
  };
  return model;
}

// For Gemini and OpenAI, Strands drops the reason, so it is read from the provider's own client.

/** Passes each stream that the method gives through `check`. */
function checkStreams<Owner extends object, Chunk>(
  owner: Owner,
  method: keyof Owner,
  check: (chunks: AsyncIterable<Chunk>) => AsyncIterable<Chunk>,
): void {
  const start = owner[method] as (...given: unknown[]) => Promise<AsyncIterable<Chunk>>;
  Reflect.set(owner, method, async (...given: unknown[]) => check(await start.apply(owner, given)));
}

async function* checkGemini(chunks: AsyncIterable<GenerateContentResponse>) {
  for await (const chunk of chunks) {
    if (chunk.promptFeedback?.blockReason) throw refused(chunk.promptFeedback.blockReason);
    const reason: string | undefined = chunk.candidates?.[0]?.finishReason;
    if (reason && reason !== "STOP" && reason !== "FINISH_REASON_UNSPECIFIED") throw cutShort(reason);
    yield chunk;
  }
}

async function* checkChatCompletion(chunks: AsyncIterable<OpenAI.ChatCompletionChunk>) {
  let refusal = "";
  for await (const chunk of chunks) {
    refusal += chunk.choices?.[0]?.delta?.refusal ?? "";
    yield chunk;
  }
  if (refusal) throw refused(refusal);
}

async function* checkResponse(events: AsyncIterable<OpenAI.Responses.ResponseStreamEvent>) {
  let isComplete = false;
  for await (const event of events) {
    if (event.type === "response.refusal.done") throw refused(event.refusal);
    if (event.type === "response.incomplete")
      throw cutShort(event.response.incomplete_details?.reason ?? "incomplete");
    isComplete ||= event.type === "response.completed";
    yield event;
  }
  // These are Strands' words for a broken stream of any other provider, which is tried again.
  if (!isComplete) throw new ModelError("Stream ended without completing a message");
}

export function checkedGemini(client: GoogleGenAI): GoogleGenAI {
  checkStreams(client.models, "generateContentStream", checkGemini);
  return client;
}

export function checkedOpenAI(client: OpenAI): OpenAI {
  checkStreams(client.chat.completions, "create", checkChatCompletion);
  checkStreams(client.responses, "create", checkResponse);
  return client;
}
