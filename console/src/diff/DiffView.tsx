import { type ReactNode, useMemo } from "react";
import type { Diff } from "../api-types";
import { Limited } from "../ui/Limited";
import { Notice } from "../ui/states";
import { Code, Text } from "../ui/Text";
import { filesOf } from "./files";
import { Patch } from "./Patch";

export interface Selection {
  paths: Set<string>;
  toggle(path: string): void;
}

/** With a `selection`, each listed path has a checkbox. `isTruncated` says that the lists leave some out. */
export function DiffView(props: { diff: Diff; isTruncated?: boolean; selection?: Selection }): ReactNode {
  const { diff, isTruncated = false, selection } = props;
  const files = useMemo(() => filesOf(diff, isTruncated), [diff, isTruncated]);
  return (
    <>
      <Limited items={files} first={40} noun="files">
        {({ path, name, kind, patches, omitted }) => (
          <section key={path ?? `in the patch: ${name}`} className="card file">
            <header>
              {selection && path ? (
                <label>
                  <input
                    type="checkbox"
                    checked={selection.paths.has(path)}
                    onChange={() => selection.toggle(path)}
                  />
                  <Code>{name}</Code>
                </label>
              ) : (
                <Code>{name}</Code>
              )}
              <span className={kind}>{kind}</span>
            </header>
            {omitted && (
              <p className="muted">
                Not shown: <Text>{omitted}</Text>
              </p>
            )}
            {patches.map((patch, index) => (
              <Patch key={index} patch={patch} />
            ))}
          </section>
        )}
      </Limited>
      {isTruncated && <Notice>There were more changes than the list has room for.</Notice>}
      {diff.refs?.map(({ repository, name, id }) => (
        <section key={`${repository} ${name}`} className="card file">
          <header>
            <span>
              <Code>{name}</Code> is at <Code>{id.slice(0, 12)}</Code> in <Code>{repository}</Code>
            </span>
            <span className="changed">ref</span>
          </header>
        </section>
      ))}
    </>
  );
}

export function SkippedPaths({ skipped }: { skipped: { path: string; message: string }[] }): ReactNode {
  return (
    <Limited items={skipped} first={20} noun="skipped paths">
      {({ path, message }, index) => (
        <p key={index}>
          Skipped <Code>{path}</Code>: <Text>{message}</Text>
        </p>
      )}
    </Limited>
  );
}
