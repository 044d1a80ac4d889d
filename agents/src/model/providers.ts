// Makes the Strands model for a choice. The keys come from this process's variables, which no jail gets.
// Each client's own retries are off, since `Retry` does that for all of them, and says so.

import { NodeHttpHandler } from "@smithy/node-http-handler";
import { BedrockModel, type Model } from "@strands-agents/sdk";
import type { ModelChoice, Provider } from "./choice.js";
import { checkedGemini, checkedOpenAI, withCheckedStops } from "./unfinished.js";

const SILENCE_MS = 600_000;

export const KEY_ADVICE: Record<Provider, string> = {
  bedrock: "set AWS_BEARER_TOKEN_BEDROCK, or AWS_PROFILE, or AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY",
  anthropic: "set ANTHROPIC_API_KEY",
  openai: "set OPENAI_API_KEY",
  "openai-responses": "set OPENAI_API_KEY",
  gemini: "set GEMINI_API_KEY",
  ollama: "set OLLAMA_API_KEY",
};

export const ADDRESS_VARIABLE: Record<Provider, string> = {
  bedrock: "AWS_ENDPOINT_URL_BEDROCK_RUNTIME",
  anthropic: "ANTHROPIC_BASE_URL",
  openai: "OPENAI_BASE_URL",
  "openai-responses": "OPENAI_BASE_URL",
  gemini: "GOOGLE_GEMINI_BASE_URL",
  ollama: "OLLAMA_HOST",
};

export class MissingKeyError extends Error {}

function key(value: string | undefined): string {
  if (!value) throw new MissingKeyError("there is no key");
  return value;
}

function ollamaUrl(host = "127.0.0.1"): string {
  const url = host.includes("://") ? host : `http://${host}${/:\d+$/.test(host) ? "" : ":11434"}`;
  return `${url.replace(/\/$/, "")}/v1`;
}

async function providersModel(choice: ModelChoice): Promise<Model> {
  const { model_provider: provider, model_id: modelId, aws_profile: profile } = choice;
  const env = process.env;
  const address = env[ADDRESS_VARIABLE[provider]] || undefined;
  switch (provider) {
    case "bedrock":
      return new BedrockModel({
        modelId,
        region: choice.aws_region ?? (env.AWS_REGION || env.AWS_DEFAULT_REGION || "us-east-1"),
        // The system prompt's cache point covers the tools too.
        ...(modelId.includes("anthropic.") && { cacheConfig: { strategy: "auto", toolsTTL: false } }),
        clientConfig: {
          profile,
          endpoint: address,
          // A bearer token in the environment would otherwise win over the agent's own profile.
          ...(profile && { authSchemePreference: ["sigv4"] }),
          maxAttempts: 1,
          // The default is HTTP/2, which many proxies and gateways do not speak.
          requestHandler: new NodeHttpHandler({ socketTimeout: SILENCE_MS }),
        },
      });
    case "anthropic": {
      const apiKey = key(env.ANTHROPIC_API_KEY);
      const { AnthropicModel } = await import("@strands-agents/sdk/models/anthropic");
      return new AnthropicModel({ modelId, apiKey, maxTokens: 32_000, clientConfig: { maxRetries: 0 } });
    }
    case "gemini": {
      const apiKey = key(env.GEMINI_API_KEY || env.GOOGLE_API_KEY);
      const { GoogleModel } = await import("@strands-agents/sdk/models/google");
      const { GoogleGenAI } = await import("@google/genai");
      const client = checkedGemini(new GoogleGenAI({ apiKey, httpOptions: { baseUrl: address } }));
      return new GoogleModel({ modelId, client });
    }
    default: {
      // A local server needs no key, but the client wants one.
      const isOllama = provider === "ollama";
      const apiKey = key(isOllama ? env.OLLAMA_API_KEY || "none" : env.OPENAI_API_KEY || (address && "none"));
      const baseURL = isOllama ? ollamaUrl(address) : address;
      const { OpenAI } = await import("openai");
      const client = checkedOpenAI(new OpenAI({ apiKey, baseURL, maxRetries: 0 }));
      const { OpenAIModel } = await import("@strands-agents/sdk/models/openai");
      return provider === "openai-responses"
        ? new OpenAIModel({ api: "responses", modelId, client })
        : new OpenAIModel({ api: "chat", modelId, client });
    }
  }
}

export async function makeModel(choice: ModelChoice): Promise<Model> {
  return withCheckedStops(await providersModel(choice));
}
