import { isIP } from "node:net";

const HUB = "registry-1.docker.io";
const PRIVATE = /^(127|10|192\.168|172\.(1[6-9]|2\d|3[01]))\./;

/** An image's name, in its parts. */
export interface Reference {
  registry: string;
  repository: string;
  /** A tag or a digest. */
  version: string;
  /** Whether the name gives its registry, as one that only Docker knows does not. */
  isQualified: boolean;
}

export function referenceOf(name: string): Reference {
  const [, path, tag = "latest", digest] = /^(.*?)(?::([^:/@]+))?(?:@(.*))?$/s.exec(name)!;
  const [first, ...rest] = path.split("/");
  const isQualified = rest.length > 0 && (/[.:]/.test(first) || first === "localhost");
  const registry = isQualified && !/^(index\.)?docker\.io$/.test(first) ? first : HUB;
  const repository = isQualified ? rest.join("/") : path;
  const isOfficial = registry === HUB && !repository.includes("/");
  return {
    registry,
    repository: isOfficial ? `library/${repository}` : repository,
    version: digest ?? tag,
    isQualified,
  };
}

/** The name without its tag and digest. */
export const nameOf = (name: string) => name.replace(/(:[^:/@]+)?(@.*)?$/s, "");

/** Whether a registry that does not speak TLS may be reached without it. */
export function isNearby(registry: string): boolean {
  const host = registry.replace(/:\d+$/, "");
  return host === "localhost" || host === "[::1]" || isIP(host) === 4 && PRIVATE.test(host);
}
