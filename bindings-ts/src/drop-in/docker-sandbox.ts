import type { YieldableError } from "effect/Cause";
import type * as DataModule from "effect/Data";
import type * as EffectModule from "effect/Effect";
import type { DockerSandboxConfig } from "../docker-config.js";
import { connectionOf, Engine } from "../engine.js";
import { quoted } from "../quote.js";
import { oneOf, text } from "../validate.js";
import {
  buildSandboxImage,
  dockerSucceeds,
  INTERPRETERS,
  RUNNER_IMAGES,
  type RunnerLanguage,
  SANDBOX_IMAGES,
} from "./docker-images.js";
import type { FaultFields, ToolExecutionError } from "./handlers.js";
import { type Tails, trimmedStreams, withTails } from "./translate.js";

export interface DockerExecResult extends Tails {
  readonly output: string;
  readonly stderr: string;
  readonly exitCode: number;
  readonly durationMs: number;
  /** Never set: the container is gone. */
  readonly containerId?: string;
  readonly truncated: boolean;
  readonly image: string;
}

interface TimeoutFields {
  readonly message: string;
  readonly toolName: string;
  readonly timeoutMs: number;
}

export type ToolTimeoutError = YieldableError & TimeoutFields & { readonly _tag: "ToolTimeoutError" };

type Options = Partial<DockerSandboxConfig>;
type Execution = EffectModule.Effect<DockerExecResult, ToolExecutionError | ToolTimeoutError>;

export interface DockerSandbox {
  readonly execute: (code: string, language: RunnerLanguage, config?: Options) => Execution;
  /** The command may name the programs of the `build` preset. */
  readonly executeShell: (command: string, config?: Options) => Execution;
  readonly available: () => EffectModule.Effect<boolean>;
  readonly buildImages: () => EffectModule.Effect<Record<RunnerLanguage, boolean>>;
  readonly imageStatus: () => EffectModule.Effect<
    Record<RunnerLanguage, { hardened: boolean; fallback: boolean }>
  >;
}

const toolName = "docker-execute";
const LANGUAGES = Object.keys(RUNNER_IMAGES) as RunnerLanguage[];

async function byLanguage<T>(find: (language: RunnerLanguage) => Promise<T>) {
  const pairs = await Promise.all(LANGUAGES.map(async (language) => [language, await find(language)]));
  return Object.fromEntries(pairs) as Record<RunnerLanguage, T>;
}

async function statusOf(language: RunnerLanguage) {
  const exists = (image: string) => dockerSucceeds(["image", "inspect", image]);
  return {
    hardened: await exists(SANDBOX_IMAGES[language]),
    fallback: await exists(RUNNER_IMAGES[language]),
  };
}

function validateDockerConfig(config: Options): void {
  try {
    connectionOf({ dockerEscalation: { config } }).close();
  } catch (error) {
    // Here the user passed that part alone.
    if (error instanceof TypeError) error.message = error.message.replace("config.dockerEscalation.", "");
    throw error;
  }
}

function lineFor(code: string, language: RunnerLanguage): string {
  oneOf(LANGUAGES)(language, "language");
  text(code, "code");
  return `${INTERPRETERS[language]} ${language === "python" ? "-c" : "--eval"} ${quoted(code)}`;
}

export function dockerSandboxMaker(
  Effect: typeof EffectModule,
  Data: typeof DataModule,
): (config?: Options) => DockerSandbox {
  class Fault extends Data.TaggedError("ToolExecutionError")<FaultFields> {}
  class Timeout extends Data.TaggedError("ToolTimeoutError")<TimeoutFields> {}

  return (base = {}) => {
    validateDockerConfig(base);
    // Kept for their spare containers.
    const kept: { host?: Engine; docker?: Engine } = {};

    function open(sandbox: "host" | "docker", config: Options): Engine {
      const { timeoutMs = 30_000, maxOutputChars = 4000 } = config;
      const dockerEscalation = { enabled: true, config };
      return new Engine({ policy: "ci", sandbox, timeoutMs, maxOutputChars, dockerEscalation });
    }

    async function run(engine: Engine, line: string, signal: AbortSignal): Promise<DockerExecResult> {
      const { result } = await engine.run(line, { signal });
      if (!result.executed) throw new Error(result.error);
      const { timeoutMs, maxOutputChars } = engine.settings;
      if (result.timedOut) {
        throw new Timeout({
          message: `The Docker container timed out after ${timeoutMs}ms`,
          toolName,
          timeoutMs,
        });
      }
      const { exitCode, durationMs, image = "unknown" } = result;
      return withTails({ ...trimmedStreams(result, maxOutputChars), exitCode, durationMs, image }, result);
    }

    const execution = (sandbox: "host" | "docker", line: () => string, overrides?: Options): Execution =>
      Effect.tryPromise({
        async try(signal) {
          if (overrides === undefined) {
            kept[sandbox] ??= open(sandbox, base);
            return run(kept[sandbox], line(), signal);
          }
          const engine = open(sandbox, { ...base, ...overrides });
          try {
            return await run(engine, line(), signal);
          } finally {
            await engine.close();
          }
        },
        catch: (cause) =>
          cause instanceof Timeout
            ? cause
            : new Fault({ message: (cause as Error).message, toolName, cause }),
      });

    return {
      execute: (code, language, config) => execution("host", () => lineFor(code, language), config),
      executeShell: (command, config) => execution("docker", () => command, config),
      available: () => Effect.promise(() => dockerSucceeds(["version"])),
      buildImages: () => Effect.promise(() => byLanguage(buildSandboxImage)),
      imageStatus: () => Effect.promise(() => byLanguage(statusOf)),
    };
  };
}
