// GitHub's addresses, and the credentials with which a jail uses a token that it never sees.

import type { CredConfig } from "shell-execute";

const TOKEN_VARIABLE = "CONTAINERIZED_AGENTS_GITHUB_TOKEN";

export const GITHUB_HEADERS = { Accept: "application/vnd.github+json", "X-GitHub-Api-Version": "2022-11-28" };

/** The variables are those of GitHub Actions, which also serve for GitHub Enterprise. */
export function githubApiUrl(): string {
  return (process.env.GITHUB_API_URL || "https://api.github.com").replace(/\/$/, "");
}

/** Empty if the operator has given no token. */
export function githubCredentials(): CredConfig[] {
  if (!process.env[TOKEN_VARIABLE]) return [];
  const server = (process.env.GITHUB_SERVER_URL || "https://github.com").replace(/\/$/, "");
  // The API is first, since on GitHub Enterprise it lies below the server's URL.
  return [
    { url: `${githubApiUrl()}/`, envVar: TOKEN_VARIABLE, placeholders: ["GH_TOKEN", "GITHUB_TOKEN"] },
    { url: `${server}/`, envVar: TOKEN_VARIABLE, kind: "basic", username: "x-access-token" },
  ];
}
