/** Fetches one commit of a repository of tasks into the cache. */
import { existsSync } from "node:fs";
import { mkdir, rename, rm } from "node:fs/promises";
import { dirname, join } from "node:path";
import { sha256 } from "../../../core/json.ts";
import { decode } from "../../../core/text.ts";
import { siblingOf } from "../../host/files.ts";
import { git } from "../../host/git.ts";
import { type Fetcher, fetchInto, nameInUrl } from "../../host/git_remote.ts";
import { temporaryFolder } from "../../host/temporary.ts";

const FULL_COMMIT = /^[0-9a-f]{40}$/;

/** `revision` is a full commit id, a branch or a tag. Only a commit id is used without asking the server. */
export async function checkOut(url: string, revision: string, fetcher: Fetcher): Promise<string> {
  const { cacheDir } = fetcher;
  const name = nameInUrl(url);
  const placeOf = (commit: string) => join(cacheDir, "harbor", `${sha256(url).slice(0, 16)}-${commit}`, name);
  if (FULL_COMMIT.test(revision) && existsSync(placeOf(revision))) return placeOf(revision);

  using repository = temporaryFolder("git");
  const cwd = repository.path;
  await git(["init", "--quiet", "--bare", "--template="], { cwd });
  await fetchInto(cwd, url, revision, fetcher);
  const commit = decode((await git(["rev-parse", "FETCH_HEAD^{commit}"], { cwd })).stdout).trim();
  const place = placeOf(commit);
  if (existsSync(place)) return place;
  await mkdir(dirname(place), { recursive: true });
  const draft = siblingOf(place);
  try {
    await mkdir(draft);
    await git(["read-tree", "--reset", "-u", commit], {
      cwd: draft,
      env: { GIT_DIR: cwd, GIT_WORK_TREE: draft },
    });
    await rename(draft, place).catch((error) => {
      // Another process has fetched the same commit.
      if (!existsSync(place)) throw error;
    });
  } finally {
    await rm(draft, { recursive: true, force: true });
  }
  return place;
}
