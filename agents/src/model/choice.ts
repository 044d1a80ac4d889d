// Which model an agent uses. This file loads no client.

import { z } from "zod";
import { type MODEL_OPTIONS, UsageError, type Values } from "../base/arguments.js";
import { describeIssues } from "../base/json.js";

export const DEFAULT_MODELS = {
  bedrock: "global.anthropic.claude-opus-4-6-v1",
  anthropic: "claude-opus-4-6",
  openai: "gpt-5.4",
  "openai-responses": "gpt-5.4",
  gemini: "gemini-2.5-pro",
  ollama: "qwen3",
};

export type Provider = keyof typeof DEFAULT_MODELS;

// A caller chooses these, and they become parts of a URL. So none can change the host that gets the key.
export const MODEL_FIELDS = {
  model_provider: z.enum(Object.keys(DEFAULT_MODELS) as Provider[]),
  model_id: z
    .string()
    .max(2048)
    .regex(/^[\w./:@+-]+$/, "must be a model's name")
    .refine((id) => !id.includes(".."), "must be a model's name"),
  aws_profile: z.string().regex(/^[\w.@+-]{1,128}$/, "must be a profile's name"),
  aws_region: z
    .string()
    .regex(/^[a-z]{2,4}(-[a-z]{1,16}){1,3}-\d{1,2}$/, "must be a region such as us-east-1"),
};

export const ModelChoice = z.object(MODEL_FIELDS).partial({ aws_profile: true, aws_region: true });
export type ModelChoice = z.infer<typeof ModelChoice>;

/** A new provider brings its own default model, unless one is named too. */
export function changedChoice(old: ModelChoice, change: Partial<ModelChoice>): ModelChoice {
  const provider = change.model_provider ?? old.model_provider;
  return {
    model_provider: provider,
    model_id: change.model_id ?? (provider === old.model_provider ? old.model_id : DEFAULT_MODELS[provider]),
    aws_profile: change.aws_profile ?? old.aws_profile,
    aws_region: change.aws_region ?? old.aws_region,
  };
}

export function choiceInOptions(values: Values<typeof MODEL_OPTIONS>): Partial<ModelChoice> {
  const parsed = ModelChoice.partial().safeParse({
    model_provider: values["model-provider"]?.toLowerCase() || undefined,
    model_id: values["model-id"] || undefined,
  });
  if (!parsed.success) throw new UsageError(describeIssues(parsed.error).replace(/\bmodel_/g, "--model-"));
  return parsed.data;
}

/** The model of a new agent: the options, or else the variables, or else Bedrock's default. */
export function defaultChoice(values: Values<typeof MODEL_OPTIONS>): ModelChoice {
  const { STRANDS_MODEL_PROVIDER, STRANDS_MODEL_ID } = process.env;
  const stated = choiceInOptions({
    "model-provider": values["model-provider"] ?? STRANDS_MODEL_PROVIDER,
    "model-id": values["model-id"] ?? STRANDS_MODEL_ID,
  });
  return changedChoice({ model_provider: "bedrock", model_id: DEFAULT_MODELS.bedrock }, stated);
}
