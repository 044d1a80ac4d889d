// Finds and downloads an artifact through GitHub's REST API.

import { createHash } from "node:crypto";
import { createWriteStream } from "node:fs";
import { pipeline } from "node:stream/promises";
import { z } from "zod";
import { MIB, messageOf } from "../base/text.js";
import { PACKAGE } from "../base/version.js";
import { GITHUB_HEADERS, githubApiUrl } from "../jail/github.js";

const MOST_PAGES = 100;

const Artifact = z.object({
  id: z.number().int(),
  name: z.string(),
  expired: z.boolean(),
  created_at: z.string().nullish(),
  digest: z.string().nullish(),
  workflow_run: z
    .object({ id: z.number(), repository_id: z.number(), head_repository_id: z.number() })
    .partial()
    .nullish(),
});
export type Artifact = z.infer<typeof Artifact>;

const EXPIRED = "has expired, and GitHub has deleted it; run the workflow again";

export class Artifacts {
  private readonly base: string;

  constructor(
    private readonly repository: string,
    private readonly token: string | undefined,
  ) {
    this.base = `${githubApiUrl()}/repos/${repository}/actions`;
  }

  /** The newest that fits and has not expired. */
  async find(runId: string | undefined, name: string | undefined): Promise<Artifact> {
    const listed = (await this.list(runId, name)).filter((each) => name === undefined || each.name === name);
    // Anyone can open a pull request whose run uploads an artifact of any name.
    const own = listed.filter(
      ({ workflow_run: run }) => runId || run?.repository_id === run?.head_repository_id,
    );
    const live = own.filter(({ expired }) => !expired);
    const names = [...new Set(live.map((each) => each.name))];
    if (names.length > 1)
      throw new Error(`that run has several artifacts; add --artifact with one of ${names.join(", ")}`);
    const [newest] = live.sort(
      (one, other) => (other.created_at ?? "").localeCompare(one.created_at ?? "") || other.id - one.id,
    );
    if (newest) return newest;
    if (own[0]) throw new Error(`the artifact ${own[0].name} ${EXPIRED}`);
    if (listed[0])
      throw new Error(
        `only runs from forks have an artifact ${name}; if you trust one, name it with --run-id`,
      );
    throw new Error(
      `${runId ? `the run ${runId}` : this.repository} has no artifact${name ? ` named ${name}` : ""}`,
    );
  }

  async download(artifact: Artifact, file: string, mostMib: number): Promise<void> {
    const response = await this.get(`${this.base}/artifacts/${artifact.id}/zip`);
    const hash = createHash("sha256");
    let size = 0;
    async function* counted() {
      for await (const chunk of response.body ?? []) {
        size += chunk.length;
        if (size > mostMib * MIB)
          throw new Error(`the artifact is larger than ${mostMib} MiB; --max-mib raises that`);
        hash.update(chunk);
        yield chunk;
      }
    }
    await pipeline(counted, createWriteStream(file));
    if (artifact.digest?.startsWith("sha256:") && artifact.digest !== `sha256:${hash.digest("hex")}`) {
      throw new Error("the download does not have the digest that GitHub states; try again");
    }
  }

  private async list(runId: string | undefined, name: string | undefined): Promise<Artifact[]> {
    const query = new URLSearchParams({ per_page: "100", ...(name && { name }) });
    const all: Artifact[] = [];
    let url: string | undefined = `${this.base}${runId ? `/runs/${runId}` : ""}/artifacts?${query}`;
    for (let page = 0; url; page++) {
      if (page === MOST_PAGES)
        throw new Error(`there are over ${MOST_PAGES} pages of artifacts; add --run-id`);
      if (new URL(url).origin !== new URL(this.base).origin)
        throw new Error("GitHub's next page is on another host");
      const response = await this.get(url);
      const listed = z
        .object({ artifacts: z.array(Artifact) })
        .safeParse(await response.json().catch(() => {}));
      if (!listed.success)
        throw new Error(`${githubApiUrl()} does not answer as GitHub's API; check GITHUB_API_URL`);
      all.push(...listed.data.artifacts);
      url = /<([^>]+)>; *rel="next"/.exec(response.headers.get("link") ?? "")?.[1];
    }
    return all;
  }

  /** A download is redirected to another host, which must not get the token. `fetch` drops it on the way there. */
  private async get(url: string): Promise<Response> {
    const headers = {
      ...GITHUB_HEADERS,
      "user-agent": PACKAGE.name,
      ...(this.token && { authorization: `Bearer ${this.token}` }),
    };
    const response = await fetch(url, { headers }).catch((error) => {
      throw new Error(`cannot reach ${githubApiUrl()}: ${messageOf(error.cause ?? error)}`);
    });
    const { status } = response;
    if (response.ok) return response;
    if (status === 410) throw new Error(`the artifact ${EXPIRED}`);
    const isLimited = status === 429 || response.headers.get("x-ratelimit-remaining") === "0";
    const token = `set GITHUB_TOKEN to a token that may read the actions of ${this.repository}`;
    const fix =
      status >= 500 || isLimited
        ? "try again later"
        : status === 404
          ? `check --repo and --run-id, and ${token}`
          : token;
    throw new Error(`GitHub answered with the status ${status}; ${fix}`);
  }
}
