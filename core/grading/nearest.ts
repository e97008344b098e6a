/** Beyond this, ids are compared by their starts. */
const COMPARED_LENGTH = 300;

/** The reported id that a declared one was most likely meant to be. */
export async function nearestId(id: string, reported: string[]): Promise<string | null> {
  if (!reported.length) return null;
  const { distance } = await import("fastest-levenshtein");
  const distanceTo = (other: string) =>
    distance(id.slice(0, COMPARED_LENGTH), other.slice(0, COMPARED_LENGTH));
  return reported.map((other) => ({ other, far: distanceTo(other) })).reduce((a, b) => b.far < a.far ? b : a)
    .other;
}
