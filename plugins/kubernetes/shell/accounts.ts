export interface Account {
  uid: number;
  gid: number;
  groups: number[];
  /** Both are empty for a number that the image does not know. */
  name: string;
  home: string;
}

const rowsOf = (file = "") =>
  file.split("\n").map((line) => line.trim().split(":")).filter((row) => row.length > 2);

/**
 * Reads `USER[:GROUP]` as a container engine does. `accounts` is /etc/passwd, a NUL, and /etc/group. Undefined if the
 * image lacks a name.
 */
export function accountOf(given: string, accounts: string): Account | undefined {
  const [users, groups] = accounts.split("\0").map(rowsOf);
  const [user, group] = (given || "0").split(":");
  const find = (rows: string[][] = [], wanted: string) =>
    rows.find(([name, , id]) => (/^\d+$/.test(wanted) ? id : name) === wanted);
  const numberOf = (row: string[] | undefined, wanted: string) =>
    Number(row?.[2] ?? (wanted === "root" ? 0 : wanted));
  const row = find(users, user);
  const [name = "", , , ownGid = "0", , home = ""] = row ?? [];
  const uid = numberOf(row, user);
  const gid = group ? numberOf(find(groups, group), group) : Number(ownGid);
  if (!Number.isInteger(uid) || !Number.isInteger(gid)) return undefined;
  const others = group || !name ? [] : groups?.filter((row) => row[3]?.split(",").includes(name)) ?? [];
  return { uid, gid, groups: [...new Set([gid, ...others.map((row) => Number(row[2]))])], name, home };
}
