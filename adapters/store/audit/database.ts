import { existsSync, mkdirSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { Fault, messageOf } from "../../../core/fault.ts";
import { type Database, isBusy, openDatabase, select, transaction } from "../sqlite.ts";
import { MIGRATIONS } from "./schema.ts";

export const AUDIT_FILE = "proctor-audit.db";
const WAIT_MS = 10_000;

/** An open `proctor-audit.db`, with the folder that its run roots are relative to. */
export interface Audit extends Disposable {
  database: Database;
  runsDir: string;
}

function versionOf(database: Database): number {
  const [{ user_version }] = select<{ user_version: number }>(database, "PRAGMA user_version");
  if (user_version > MIGRATIONS.length) throw new Error(`a later proctor wrote its schema ${user_version}`);
  return user_version;
}

function migrate(database: Database): void {
  // SQLite does not wait for a lock while it changes the journal, and two first runs can meet here.
  for (const deadline = Date.now() + WAIT_MS;;) {
    try {
      database.exec("PRAGMA journal_mode = WAL");
      break;
    } catch (error) {
      if (!isBusy(error) || Date.now() > deadline) throw error;
    }
  }
  transaction(database, () => {
    for (const step of MIGRATIONS.slice(versionOf(database))) database.exec(step);
    database.exec(`PRAGMA user_version = ${MIGRATIONS.length}`);
  });
}

export function unusable(runsDir: string, cause: unknown): Fault {
  const message = `cannot use ${join(runsDir, AUDIT_FILE)} (${messageOf(cause)}); ` +
    "repair it or move it aside, as run roots are whole without it";
  return new Fault("audit_database", message, { cause });
}

/** Opens the database for writing, and makes it if need be. */
export function openAudit(runsDir: string): Audit {
  mkdirSync(runsDir, { recursive: true });
  const database = openDatabase(join(runsDir, AUDIT_FILE), { waitMs: WAIT_MS });
  try {
    // In WAL mode this survives any crash of the process, and waits for the disk only at checkpoints.
    database.exec("PRAGMA synchronous = NORMAL");
    if (versionOf(database) < MIGRATIONS.length) migrate(database);
  } catch (error) {
    database.close();
    throw error;
  }
  return { database, runsDir, [Symbol.dispose]: () => database.close() };
}

/** Runs a query without writing. Undefined when there is no database. */
export function readAudit<T>(runsDir: string, query: (audit: Audit) => T): T | undefined {
  const path = join(runsDir, AUDIT_FILE);
  if (!existsSync(path)) return undefined;
  const read = (location: string | URL) => {
    const database = openDatabase(location, { readOnly: true, waitMs: WAIT_MS });
    using audit = { database, runsDir, [Symbol.dispose]: () => database.close() };
    return versionOf(database) ? query(audit) : undefined;
  };
  try {
    return read(path);
  } catch (cause) {
    try {
      // Reading a WAL database makes files beside it, which a read-only folder does not allow.
      return read(new URL(`${pathToFileURL(path)}?immutable=1`));
    } catch {
      throw unusable(runsDir, cause);
    }
  }
}
