/**
 * Temporary files and folders carry their process's identity in their name. So what a killed process leaves can
 * be told from what a live one is using, without a lock or a list that could itself go stale.
 */
import { lstatSync, mkdirSync, readdirSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { isAlive, processIdentity } from "./process.ts";

const OWNED = /^(?:\..*\.)?proctor-(?:[a-z-]+-)?([0-9a-f]{12}\.[\d.]+)-[0-9a-f]{8}(?:\.tmp)?$/s;
/** Release 0.1.0 named no owner: these are its temporary folders and half-made run roots. */
const UNOWNED = /^(?:proctor-(?:git|plugin-test|host-only)-[^\W_]{6}|\.proctor-[0-9a-f]{12})$/;
/** When the owner cannot be asked, as it ran on another machine, this long without a change counts as its death. */
const ABANDONED_MS = 24 * 60 * 60_000;

const swept = new Set<string>();

/** The first time, it also clears `dir`, which is how folders that proctor keeps no note of get cleared. */
function ownedPath(dir: string, start: string, end: string): string {
  if (!swept.has(dir)) removeAbandoned(dir);
  swept.add(dir);
  return join(dir, `${start}${processIdentity()}-${crypto.randomUUID().slice(0, 8)}${end}`);
}

/** An unused hidden path in `dir`, for what will be renamed to `name` there. */
export function draftPath(dir: string, name: string): string {
  return ownedPath(dir, `.${name.slice(0, 40).toWellFormed()}.proctor-`, ".tmp");
}

/** Makes a private folder in `parent`. `purpose` is a lower-case word or two, joined by "-". */
export function temporaryFolder(purpose: string, parent = tmpdir()): { path: string } & Disposable {
  const path = ownedPath(parent, `proctor-${purpose}-`, "");
  mkdirSync(path, { mode: 0o700 });
  return { path, [Symbol.dispose]: () => rmSync(path, { recursive: true, force: true }) };
}

/** `Host.temporaryFolder`. A socket's whole path may have about 100 bytes, and the folder's own name takes 65. */
export function folderForPlugin(): { path: string } & Disposable {
  return temporaryFolder("plugin", tmpdir().length > 20 ? "/tmp" : tmpdir());
}

/** Removes what this user's dead processes left directly in `dir`. What cannot be removed waits for the next time. */
export function removeAbandoned(dir: string): void {
  for (const name of quietly(() => readdirSync(dir)) ?? []) {
    const owner = OWNED.exec(name)?.[1];
    if (!owner && !UNOWNED.test(name)) continue;
    quietly(() => {
      const { uid, mtimeMs } = lstatSync(join(dir, name));
      const alive = (owner ? isAlive(owner) : undefined) ?? Date.now() - mtimeMs < ABANDONED_MS;
      if (!alive && uid === process.getuid?.()) rmSync(join(dir, name), { recursive: true, force: true });
    });
  }
}

function quietly<T>(work: () => T): T | undefined {
  try {
    return work();
  } catch {
    return undefined;
  }
}
