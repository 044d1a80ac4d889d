// Checks JSON from files, callers and servers against its schema.

import { z } from "zod";
import { readText } from "./files.js";
import { MIB } from "./text.js";

export type Fields = Record<string, unknown>;

export function isRecord(value: unknown): value is Fields {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

const NEWER = "it is from a newer version of shell-execute-agents";

/** The version of each stored format. Files of the Strands programs have none. */
export const VERSION = z.literal(1, NEWER).default(1);

export function describeIssues(error: z.ZodError): string {
  // The other complaints about a newer format would only confuse.
  const newer = error.issues.find(({ message }) => message === NEWER);
  return newer
    ? NEWER
    : error.issues
        .map(({ path, message }) => (path.length ? `${path.join(".")}: ` : "") + message)
        .join("; ");
}

/** Reads a file that this program wrote. One that is damaged is left as it is. */
export function readStored<T>(path: string, schema: z.ZodType<T>): T | undefined {
  const text = readText(path, 256 * MIB);
  if (text === undefined) return undefined;
  try {
    return schema.parse(JSON.parse(text));
  } catch (error) {
    const why = error instanceof z.ZodError ? describeIssues(error) : "it is not JSON";
    throw new Error(`cannot use ${path} (${why}); repair it, or move it away`);
  }
}

/** What a tool's caller may send, as JSON Schema. */
export function inputSchemaOf(schema: z.ZodType): Fields {
  const { $schema: _, ...inputSchema } = z.toJSONSchema(schema, { io: "input" });
  return inputSchema;
}
