/** The steps that turn an image's repository into the state that solver and verifier both start from. */
import { entriesOf } from "../../files/file_set.ts";
import type { Task } from "../../task/task.ts";
import type { SandboxWorkspace } from "../sandbox/workspace.ts";
import { startTime } from "./file_times.ts";
import { NAME_USERS, numberedUsers } from "./user_names.ts";

/** The repository may belong to anyone, and neither its hooks nor the image's settings may get in the way. */
const GIT = `
export GIT_CONFIG_GLOBAL="$scratch/gitconfig" GIT_CONFIG_NOSYSTEM=1
printf '[safe]\\ndirectory = *\\n[core]\\nhooksPath = /dev/null\\n[gc]\\nauto = 0\\n' >"$GIT_CONFIG_GLOBAL"
printf '[user]\\nname = proctor\\nemail = proctor@localhost\\n' >>"$GIT_CONFIG_GLOBAL"
`;

/** Uncommitted set-up edits are kept, unless the image is at another commit. Prints the folder's real path, then the tracked paths. */
const CHECK_OUT = `
dir=$1 scratch=$2 base=$3 in_image=$4
[ -z "$in_image" ] || [ -d "$dir" ] || { echo "the image has no folder $dir; correct repo.path" >&2; exit 1; }
[ -d "$dir" ] || [ ! -L "$dir" ] || dir=$(readlink -m "$dir") || exit
[ -d "$dir" ] || mkdir -p "$dir" || exit
cd -P "$dir" || exit
printf '%s\\0' "$PWD"
command -v git >/dev/null && [ -e .git ] || exit 0
${GIT}
if [ -n "$base" ] && [ "$(git rev-parse HEAD)" != "$base" ]; then
  git checkout -q -f --detach "$base" ||
    { echo "the repository at $dir has no commit $base; correct repo.base_commit" >&2; exit 1; }
fi
git ls-files -z --recurse-submodules 2>/dev/null || git ls-files -z
`;

/**
 * No old object survives, since even the past holds earlier copies of the hidden tests. The new repository has one
 * commit, under the nearest tag, for builds that take their version from git.
 */
const CUT_HISTORY = `
scratch=$1 user=$2 init=$3 nameless=$4; shift 4
${GIT}
command -v git >/dev/null || init=
tag= ignored="$scratch/tracked-but-ignored"
: >"$ignored"
if [ -n "$init" ] && [ -e .git ]; then
  tag=$(git describe --tags --abbrev=0 2>/dev/null)
  git ls-files -z -ci --exclude-standard >"$ignored" 2>/dev/null
fi
[ $# = 0 ] || rm -rf -- "$@" || exit
if [ -n "$init" ]; then
  export GIT_AUTHOR_DATE="2000-01-01T00:00:00Z" GIT_COMMITTER_DATE="2000-01-01T00:00:00Z"
  git init -q --template= . && git symbolic-ref HEAD refs/heads/main && git add -A 2>/dev/null &&
    git update-index -z --add --remove --stdin <"$ignored" &&
    git -c core.logAllRefUpdates=false commit -q --allow-empty -m "Starting state" || exit
  git config user.name solver && git config user.email solver@localhost
  [ -z "$tag" ] || git tag -- "$tag"
fi
rm -f "$ignored" "$GIT_CONFIG_GLOBAL" 2>/dev/null
${NAME_USERS}
[ -n "$user" ] || exit 0
# Changing a file's owner copies it into this layer, even if the owner stays the same.
give() { find "$1" ! -user "\${user%%:*}" -exec chown -h "$user" {} + 2>/dev/null || chown -hR "$user" "$1"; }
give . || exit
# An image that was built as root keeps tools and dependencies (.m2, .cargo, .nvm) in root's home.
if [ -d /root ]; then give /root; fi
`;

export interface Placed {
  /** The repository's real path. An image's working directory may be a link to it. */
  dir: string;
  /** The paths that git tracks there. */
  tracked: string[];
}

/** The script may hold the answer, so it is read from stdin and leaves no copy. */
async function setUp(workspace: SandboxWorkspace, script: Uint8Array): Promise<void> {
  const line = `scratch=$1 script=$(cat)\ncd "$2" || exit\n${GIT}\neval "$script"`;
  const { dir, scratch } = workspace;
  await workspace.script("run the task's repo.setup", line, [scratch, dir], {
    root: true,
    brief: false,
    cwd: scratch,
    stdin: script,
  });
}

/** Puts the task's repository in place, as its author left it. */
export async function placeRepository(workspace: SandboxWorkspace, { spec, files }: Task): Promise<Placed> {
  const { base_commit = "", in_image } = spec.workspace;
  const { scratch } = workspace;
  const args = [workspace.dir, scratch, base_commit, in_image ? "yes" : ""];
  if (spec.workspace.setup) await setUp(workspace, await files.check.read(spec.workspace.setup));
  const checkOut = () =>
    workspace.script("set up the repository", CHECK_OUT, args, { root: true, cwd: scratch });
  const [dir, ...tracked] = workspace.capabilities.includes("images")
    ? (await checkOut()).split("\0").slice(0, -1)
    : [workspace.dir];
  if (files.workspace.files.size) await workspace.at(dir).put(dir, entriesOf(files.workspace), startTime());
  return { dir, tracked };
}

export const addsWorkdir = ({ spec, files }: Task) =>
  Boolean(spec.workspace.path || files.workspace.files.size);

/** For a task that is captured as a snapshot. What the image already has keeps its owner. */
export async function placeWorkdir(
  workspace: SandboxWorkspace,
  { files }: Task,
  user: string | null,
): Promise<void> {
  const { dir, scratch } = workspace;
  const make = '[ -d "$1" ] || { mkdir -p "$1" && chown "$2" "$1"; }';
  await workspace.script(`make the folder ${dir}`, make, [dir, user || "0"], { root: true, cwd: scratch });
  if (files.workspace.files.size) await workspace.put(dir, entriesOf(files.workspace));
}

export function runWithGit(workspace: SandboxWorkspace, doing: string, line: string): Promise<string> {
  return workspace.script(doing, `scratch=$1; shift\n${GIT}\n${line}`, [workspace.scratch], {
    root: true,
    brief: false,
  });
}

export interface Scrub {
  /** Withheld files and their compiled caches. */
  files: string[];
  /** Every `.git`, those of submodules included. */
  repositories: string[];
}

/** Removes what the solver must not see, hands the workspace to `user`, and names the task's users. */
export async function scrub(
  workspace: SandboxWorkspace,
  task: Task,
  what: Scrub,
  user: string | null,
): Promise<void> {
  await workspace.remove(what.files, { root: true });
  const hasUsers = workspace.capabilities.includes("isolation") && workspace.capabilities.includes("images");
  const owner = hasUsers ? user : null;
  const nameless = hasUsers ? numberedUsers([user, task.spec.verifier.user]) : "";
  // A pack's workspace is exactly its fixture.
  const init = task.spec.format !== "pack";
  if (!owner && !nameless && !init && !what.repositories.length) return;
  const args = [workspace.scratch, owner ?? "", init ? "yes" : "", nameless, ...what.repositories];
  await workspace.script("cut the repository's history", CUT_HISTORY, args, { root: true });
}
