/// <reference lib="esnext.disposable" preserve="true" />

export type {
  CallOptions,
  Capability,
  CredKind,
  RemoveOptions,
  RunOptions,
  ShellRunOptions,
} from "./config.js";
export type { ApplyOptions } from "./copies.js";
export { shellExecuteTool, type ToolDefinition } from "./definition.js";
export type { DockerSandboxConfig } from "./docker-config.js";
export {
  FileTooLargeError,
  NotFoundError,
  PermissionDeniedError,
  ShellError,
  type ShellErrorCode,
} from "./errors.js";
export { Executor, type RemoveResult } from "./executor.js";
export { createShellTool, type Handler, shellExecuteHandler } from "./handler.js";
export type { HistoryOptions, UndoOptions } from "./history.js";
export type { BindConfig, CommandAccess, Config, CredConfig, ShellConfig, ShellLimits } from "./options.js";
export type { PerformToolCall, ResolvedMcpServer, ToolCall } from "./own-tools.js";
export type * from "./results.js";
export { type FileInfo, Shell, type ShellResult } from "./shell.js";
export type * from "./shell-settings.js";
