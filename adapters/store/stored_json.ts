import * as z from "zod";
import { Fault, messageOf } from "../../core/fault.ts";
import { decode } from "../../core/text.ts";
import { readLimited } from "../host/files.ts";

const MAX_BYTES = 256 * 1024 * 1024;

export function damaged(path: string, cause: string): Fault {
  return new Fault("damaged_run", `${path} is damaged (${cause}); restore it from a copy of the run`, {
    exitCode: 1,
  });
}

/** A schema for one of core's types, which checks only the members that it names. */
export function shaped<T>(members: { [Key in keyof T]?: z.ZodType }): z.ZodType<T> {
  return z.object(members) as unknown as z.ZodType<T>;
}

/** Reads a versioned file of a run root, which may have come from another machine or a later proctor. */
export async function readStored<T>(path: string, schema: z.ZodType<T>): Promise<T> {
  let value;
  try {
    value = JSON.parse(decode(await readLimited(path, MAX_BYTES)));
  } catch (error) {
    throw damaged(path, messageOf(error));
  }
  if (value?.version > 1) {
    throw new Fault("too_new", `${path} has format version ${value.version}; upgrade proctor to read it`);
  }
  const [issue] = schema.safeParse(value).error?.issues ?? [];
  if (issue) throw damaged(path, `${issue.path.join(".") || "the document"}: ${issue.message}`);
  // The parsed copy would lack keys that were added within this version.
  return value;
}
