/** What runs inside a sandbox, as the user of Daytona's daemon (root, unless the image names another). */

export const SCRATCH = "/tmp/proctor";
export const SPARE_HOME = `${SCRATCH}/home`;
/** Output, exit codes and transfers pass through here. Only the daemon's user can enter it. */
export const CONTROL = "/tmp/.proctor-control";

/** A line that means the same to sh, bash and zsh, since Daytona picks the shell. */
export function commandLine(script: string, args: string[]): string {
  return ["/bin/sh", "-c", script, "sh", ...args].map((word) => `'${word.replaceAll("'", "'\\''")}'`).join(
    " ",
  );
}

/**
 * Checks the image and makes the folders, given the user, the workspace and the programs that must run. Its last
 * line is the `uid:gid` that commands will have, then the words that switch to that user.
 */
export const SET_UP = `
user=$1 workspace=$2; shift 2
for tool in cat chown env grep head id mkdir mkfifo rm sleep tail tar wc; do
  command -v $tool >/dev/null || { echo "it has no $tool"; exit 1; }
done
for program; do "$program" --version >/dev/null 2>&1 </dev/null || { echo "it cannot run $program"; exit 1; }; done
me=$(id -u):$(id -g) switch=
case $user in
  "" | *[0-9]:[0-9]*) ;;
  *[!0-9]*) user=$(id -u "\${user%:*}"):$(id -g "\${user%:*}") || exit 1 ;;
  *) user=$user:0 ;;
esac
if [ "$user" ] && [ "$user" != "$me" ]; then
  for way in "setpriv --reuid=\${user%:*} --regid=\${user#*:} --clear-groups --no-new-privs" "chroot --userspec=$user /"; do
    if $way /bin/sh -c : 2>/dev/null; then me=$user switch=$way; break; fi
  done
fi
mkdir -p "$workspace" ${SPARE_HOME} && mkdir -m 700 -p ${CONTROL} || exit 1
[ -z "$switch" ] || chown "$me" "$workspace" ${SCRATCH} ${SPARE_HOME} || exit 1
echo "$me $switch"`;

const KEPT_BLOCKS = 128 * 1024 * 2;
const KEPT_END_BYTES = 1024 * 1024;

/**
 * Runs a command, given its number and its argv, and exits as that does. `result` is then a line with the length of
 * stdout and whether memory ran out, followed by both streams. A stream keeps its first 128 MiB and its end.
 * The number also marks the command and its descendants, as their limit on file locks, which Linux ignores.
 */
export const RUN = `
dir=${CONTROL}/$1 mark=$1; shift
exec </dev/null >/dev/null 2>&1
mkdir -p $dir; cd $dir || exit 125
[ ! -e status ] || exit "$(cat status)"
kills() { grep -hs '^oom_kill ' /sys/fs/cgroup/memory.events /sys/fs/cgroup/memory/memory.oom_control; }
keep() {
  (ulimit -f ${KEPT_BLOCKS}; trap '' XFSZ; exec cat) || { printf '\\n[output cut]\\n'; tail -c ${KEPT_END_BYTES}; }
}
before=$(kills)
cat part-* >in; mkfifo -m 666 1 2; : >out; : >err
keep <1 >>out & out=$!
keep <2 >>err & err=$!
(ulimit -x $mark || ulimit -w $mark; exec "$@" <in >1 2>2)
status=$?
# What the command left running may hold its streams open.
trap : USR1; (sleep 2; kill -USR1 $$) & timer=$!
wait $out $err; kill $timer
size=$(wc -c <out); [ "$(kills)" = "$before" ]
{ echo $size $?; head -c $size out; cat err; } >result
rm -f in out err part-*; echo $status >status; exit $status`;

/** Gives up its place to the command, given a folder, whether to choose a home, and the argv. */
export const ENTER = `
[ -z "$2" ] || [ -w "$HOME" ] || export HOME=${SPARE_HOME}
cd "$1" || exit 126
unset OLDPWD; shift 2; exec "$@"`;

/** Kills every process that bears a mark. A second pass finds what forked during the first. */
export const KILL = `
for pass in 1 2 3; do
  for file in $(grep -ls "^Max file locks  *$1 " /proc/[0-9]*/limits); do
    file=\${file#/proc/}; kill -9 \${file%/limits}
  done
done 2>/dev/null; exit 0`;

/** Unpacks a transfer into a folder. A repeat finds no parts, and has nothing to do. */
export const UNPACK = `
[ -d ${CONTROL}/$1 ] || exit 0
cat ${CONTROL}/$1/part-* | tar -xpf - -C "$2" && rm -r ${CONTROL}/$1`;

export const ABSENT = 44;

/** Packs a name within a folder as a transfer. GNU tar exits with 1 when a file changed as it was read. */
export const PACK = `
[ -e "$2/$3" ] || [ -L "$2/$3" ] || exit ${ABSENT}
mkdir -p ${CONTROL}/$1 && cd "$2" || exit 2
TAR_OPTIONS="--no-unquote --format=pax" tar -cf ${CONTROL}/$1/result -- "$3" && exit
[ $? = 1 ] && tar --version 2>/dev/null | grep -q GNU`;
