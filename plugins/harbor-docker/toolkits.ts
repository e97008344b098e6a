/**
 * Keeps each toolkit once, in a volume. A volume cannot be renamed or labelled anew, so a toolkit is two of them: one
 * with a random name that holds the files, and an empty one with a fixed name whose label points to it. The second
 * is made last, and the first process to make it wins, so nobody ever finds a volume that is still being filled.
 */
import { randomBytes } from "node:crypto";
import type { ToolkitName, ToolkitToKeep } from "../../core/plugin.ts";
import { absent, type Api, refused, SLOW_REPLY_MS } from "./api.ts";
import { LABELS, removeContainer } from "./container.ts";
import { partsOf } from "./image_info.ts";

/** On both volumes: the name of the one that points. */
const TOOLKIT_LABEL = "proctor.toolkit";
/** On the one that points: the name of the one with the files. */
const FILES_LABEL = "proctor.files";
const FILLER = "toolkit";
const PREFIX = "proctor-toolkit-";

interface Volume {
  Name: string;
  Labels?: Record<string, string> | null;
}

const pointerOf = ({ name, hash }: ToolkitName) =>
  `${PREFIX}${name.replaceAll(/[^\w.-]/g, "_")}-${hash.replaceAll(/\W/g, "").slice(0, 24)}`;

const inspect = (api: Api, name: string, signal: AbortSignal) =>
  api.json<Volume>("GET", `/volumes/${name}`, { signal }).catch(absent);

/** Given a name that is taken, the engine answers with the volume that has it. */
const create = (api: Api, Name: string, Labels: Record<string, string>) =>
  api.json<Volume>("POST", "/volumes/create", { json: { Name, Labels } });

/** Nothing is forced, so a volume that a container uses stays. */
function remove(api: Api, name: string): Promise<boolean> {
  return api.json("DELETE", `/volumes/${name}`, { timeoutMs: SLOW_REPLY_MS }).then(() => true, (error) => {
    if (refused(error, 404, 409)) return false;
    throw error;
  });
}

/** The engine makes a missing volume when a container asks for it, empty and without labels. */
async function isKept(api: Api, id: string, signal: AbortSignal): Promise<boolean> {
  return Boolean((await inspect(api, id, signal))?.Labels?.[TOOLKIT_LABEL]);
}

export async function findToolkit(api: Api, toolkit: ToolkitName, signal: AbortSignal) {
  const id = (await inspect(api, pointerOf(toolkit), signal))?.Labels?.[FILES_LABEL];
  return id && await isKept(api, id, signal) ? id : undefined;
}

export async function requireToolkits(api: Api, toolkits: Record<string, string>, signal: AbortSignal) {
  await Promise.all(
    Object.entries(toolkits).map(async ([name, id]) => {
      if (await isKept(api, id, signal)) return;
      const message = `the ${name} toolkit is no longer on the Docker engine; run again to copy it anew`;
      throw api.host.fault("image_missing", message, { retryable: true });
    }),
  );
}

export async function keepToolkit(api: Api, toolkit: ToolkitToKeep, signal: AbortSignal): Promise<string> {
  await removeAbandoned(api, signal);
  const pointer = pointerOf(toolkit);
  const id = `${pointer}-${randomBytes(4).toString("hex")}`;
  const expires = new Date(Date.now() + SLOW_REPLY_MS).toISOString();
  let kept: string | undefined;
  try {
    await create(api, id, { [TOOLKIT_LABEL]: pointer, [LABELS.expires]: expires });
    await fill(api, id, toolkit, expires, signal);
    for (;;) {
      const { Labels } = await create(api, pointer, { [TOOLKIT_LABEL]: pointer, [FILES_LABEL]: id });
      const winner = Labels?.[FILES_LABEL];
      if (winner === id || winner && await isKept(api, winner, signal)) return kept = winner;
      if (!await remove(api, pointer)) return kept = id;
    }
  } finally {
    await removeContainer(api, id);
    if (kept !== id) await remove(api, id).catch(() => {});
  }
}

/**
 * The container lends its mount, and marks the volume as this process's until it is whole. It is never started, so
 * the task's image cannot touch the toolkit.
 */
async function fill(api: Api, id: string, toolkit: ToolkitToKeep, expires: string, signal: AbortSignal) {
  const path = `/${id}`;
  const { name: Image, platform } = partsOf(toolkit.image);
  const json = {
    Image,
    Entrypoint: ["/bin/sh"],
    Labels: {
      [LABELS.run]: toolkit.owner.run_id,
      [LABELS.attempt]: toolkit.owner.attempt_id,
      [LABELS.process]: toolkit.owner.process,
      [LABELS.role]: FILLER,
      [LABELS.expires]: expires,
    },
    HostConfig: {
      NetworkMode: "none",
      Mounts: [{ Type: "volume", Source: id, Target: path, VolumeOptions: { NoCopy: true } }],
    },
  };
  await api.json("POST", "/containers/create", { query: { name: id, platform }, json });
  const request = { query: { path }, archive: toolkit.archive(), signal, timeoutMs: SLOW_REPLY_MS };
  await api.json("PUT", `/containers/${id}/archive`, request);
}

/** For a container that was just reaped: if it was filling a volume, removes that too, unless it became whole. */
export async function removeUnfinished(api: Api, id: string, signal: AbortSignal): Promise<void> {
  const pointer = id.startsWith(PREFIX) && (await inspect(api, id, signal))?.Labels?.[TOOLKIT_LABEL];
  if (pointer && (await inspect(api, pointer, signal))?.Labels?.[FILES_LABEL] !== id) await remove(api, id);
}

async function listVolumes(api: Api, signal: AbortSignal): Promise<Volume[]> {
  const query = { filters: { label: [TOOLKIT_LABEL] } };
  return (await api.json<{ Volumes: Volume[] | null }>("GET", "/volumes", { query, signal })).Volumes ?? [];
}

/** A killed process leaves the container that it filled through, which has the volume's name. */
async function removeFiles(api: Api, id: string): Promise<boolean> {
  await removeContainer(api, id);
  return await remove(api, id);
}

async function removeAbandoned(api: Api, signal: AbortSignal): Promise<void> {
  const volumes = await listVolumes(api, signal);
  const whole = new Set(volumes.map(({ Labels }) => Labels?.[FILES_LABEL]));
  for (const { Name, Labels } of volumes) {
    if (!whole.has(Name) && Date.parse(Labels?.[LABELS.expires] ?? "") < Date.now()) {
      await removeFiles(api, Name);
    }
  }
}

/** Removes the toolkits among `ids`, or all of them with what is left of unfinished ones, and names those. */
export async function pruneToolkits(api: Api, ids: string[] | undefined, signal: AbortSignal) {
  const volumes = await listVolumes(api, signal);
  const wanted = (id: string) => ids?.includes(id) ?? true;
  const removed: string[] = [];
  for (const { Name, Labels } of volumes) {
    if (!Labels?.[FILES_LABEL] && wanted(Name) && await removeFiles(api, Name)) removed.push(Name);
  }
  for (const { Name, Labels } of volumes) {
    const id = Labels?.[FILES_LABEL];
    if (id && wanted(id) && !await isKept(api, id, signal)) await remove(api, Name);
  }
  return removed;
}
