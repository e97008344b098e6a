/** What runs in a pod. Each is for any POSIX shell, and the names that begin with `_p` are proctor's. */

export const SCRATCH = "/proctor";
export const SPARE_HOME = `${SCRATCH}/home`;
/** What an image must have beside `/bin/sh`. */
export const TOOLS = ["cat", "head", "sleep", "tar"];

export const quote = (word: string) => `'${word.replaceAll("'", `'\\''`)}'`;
export const withArguments = (args: string[], script: string) =>
  `set -- ${args.map(quote).join(" ")}\n${script}`;

/** Process 1. Waiting reaps orphans. Of the signals from inside the container, only one can reach it. */
export const KEEPER = `trap 'exit 0' USR1
command -v sleep >/dev/null || { echo 'the image has no sleep' >&2; exit 127; }
while :; do command eval 'sleep 86400 & wait $!' 2>/dev/null; done`;
export const END_KEEPER = "kill -USR1 1";

/** The whole command of every exec, so that the cluster's audit log sees no argument or variable of a task's. */
export const READER = ["/bin/sh", "-c", 'while IFS= read -r _p; do eval "$(printf "$_p")"; done'];

/** A line for `READER`. */
export function lineOf(script: string): string {
  const bytes = Array.from(new TextEncoder().encode(script), (byte) => {
    const char = String.fromCharCode(byte);
    return byte < 32 || byte > 126 || "%\\".includes(char) ? `\\${byte.toString(8).padStart(3, "0")}` : char;
  });
  return `${bytes.join("")}\n`;
}

/**
 * A shell's first job, given its mark. That is set as the limit on file locks, which Linux ignores and every
 * descendant inherits. `_p_end` prints a job's token on both streams, and on stdout also its exit code, how many
 * processes the memory limit has killed, and whether the shell is spent. It is if the container has processes that it
 * had not before, or if the job has left a stream non-blocking, as Bun does, since later jobs would lose output.
 */
export const PRELUDE = `
trap : HUP INT QUIT TERM
exec 3>&2 2>/dev/null
ulimit -x "$1" || ulimit -w "$1"
_p_server="$KUBERNETES_SERVICE_HOST $KUBERNETES_SERVICE_PORT"
for _p in PORT PORT_443_TCP PORT_443_TCP_ADDR PORT_443_TCP_PORT PORT_443_TCP_PROTO SERVICE_HOST SERVICE_PORT \\
  SERVICE_PORT_HTTPS; do unset "KUBERNETES_$_p"; done
_p_own() { LD_PRELOAD= LD_LIBRARY_PATH= TAR_OPTIONS=--no-unquote PATH=/usr/bin:/bin:$PATH "$@"; }
_p_begin() { set -- /proc/[0-9]*; _p_before=$*; }
_p_end() {
  _p_kills=0 _p_spent=0
  for _p in /sys/fs/cgroup/memory.events /sys/fs/cgroup/memory/memory.oom_control; do
    [ ! -r $_p ] || while read -r _p_name _p_count; do [ "$_p_name" != oom_kill ] || _p_kills=$_p_count; done <$_p
  done
  for _p in /proc/[0-9]*; do case " $_p_before " in *" $_p "*) ;; *) _p_spent=1 ;; esac; done
  for _p in 1 3; do
    _p_count=04000
    while read -r _p_name _p_value; do [ "$_p_name" != flags: ] || _p_count=$_p_value; done </proc/$$/fdinfo/$_p
    [ $((_p_count & 04000)) = 0 ] || _p_spent=1
  done
  until printf '\\376%s%03d%09d%d' "$1" "$2" "$_p_kills" $_p_spent; do _p_own sleep 1; done
  until printf '\\376%s' "$1" >&3; do _p_own sleep 1; done
}`;
/** How many bytes follow the token on stdout. */
export const ENDING_BYTES = 13;

/** Kills all that bears a mark. Where marks cannot be read, it kills all that it can. */
export const KILLER = `
marked() {
  while read -r _p_line; do
    case $_p_line in "Max file locks"*) set -- "$1" $_p_line; [ "$5" = "$1" ] || [ "$6" = "$1" ]; return ;; esac
  done <"$2/limits"
  return 1
}
exec 2>/dev/null
(ulimit -x 7 || ulimit -w 7; marked 7 /proc/self) || { kill -9 -1; exit 0; }
rounds=0
while [ $((rounds += 1)) -le 50 ]; do
  alive=
  for process in /proc/[0-9]*; do
    marked "$1" "$process" && kill -9 "\${process##*/}" && read -r state <"$process/stat" || continue
    case \${state##*) } in Z*) ;; *) alive=yes ;; esac
  done
  [ "$alive" ] || exit 0
  [ $rounds -lt 3 ] || sleep 0.1
done
exit 1`;

/** Makes the scratch folder if it can, and prints `uid:gid`, then the tools that are missing. */
export const GREETING = `
[ -d ${SPARE_HOME} ] || { mkdir -p ${SPARE_HOME} && chmod 1777 ${SCRATCH} ${SPARE_HOME}; } 2>/dev/null
while read -r name id _; do case $name in Uid:) printf %s: "$id" ;; Gid:) echo "$id" ;; esac; done </proc/self/status
for tool in ${TOOLS.join(" ")}; do command -v $tool >/dev/null || echo $tool; done`;

export const ACCOUNTS =
  "_p_own cat /etc/passwd 2>/dev/null; printf '\\000'; _p_own cat /etc/group 2>/dev/null; :";

/**
 * Starts a command, given its folder, where HOME comes from, and its argv. A user who was handed /root has it as
 * home, since an image that was built as root keeps its tools' files there.
 */
export const LAUNCH = `
case $2 in user) [ ! -O /root ] || export HOME=/root ;; esac
case $2 in user | image) [ -w "$HOME" ] && [ "$HOME" != / ] || export HOME=${SPARE_HOME} ;; esac
cd "$1" || exit 126
shift 2; unset OLDPWD; exec "$@"`;

/** Runs the rest as another user, given its uid, gid, groups and name. An exec cannot choose a user by itself. */
export const BECOME = `
if _p_own setpriv --help 2>&1 | { while read -r _p; do case $_p in --reuid*) exit 0 ;; esac; done; exit 1; }; then
  _p_tool=$(PATH=/usr/bin:/bin:$PATH command -v setpriv) _p_user=$1 _p_group=$2 _p_groups=$3; shift 4
  exec "$_p_tool" --reuid="$_p_user" --regid="$_p_group" --groups="$_p_groups" "$@"
fi
_p_tool=$(PATH=/usr/bin:/bin:$PATH command -v su) _p_user=$4; shift 4
exec "$_p_tool" -p -s /bin/sh -c 'exec "$0" "$@"' -- "$_p_user" "$@"`;

/** Succeeds if `BECOME` can work, given the user's name. */
export const CAN_BECOME = `
case $(_p_own setpriv --help 2>&1) in *--reuid*) exit 0 ;; esac
[ "$1" ] && PATH=/usr/bin:/bin:$PATH command -v su`;
