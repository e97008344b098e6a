/** Gives numbers in the open interval from 0 to 1. */
export type Random = () => number;

/** A Weyl sequence through MurmurHash3's finaliser: the same numbers for a seed on every machine. */
export function seeded(seed: number): Random {
  let state = seed | 0;
  return () => {
    state = (state + 0x9e3779b9) | 0;
    let bits = Math.imul(state ^ (state >>> 16), 0x85ebca6b);
    bits = Math.imul(bits ^ (bits >>> 13), 0xc2b2ae35);
    return (((bits ^ (bits >>> 16)) >>> 0) + 0.5) / 2 ** 32;
  };
}

/** A draw from the gamma distribution, for a shape of 1 or more, by Marsaglia and Tsang's method. */
export function gamma(shape: number, random: Random): number {
  if (shape === 1) return -Math.log(random());
  const d = shape - 1 / 3;
  while (true) {
    const normal = Math.sqrt(-2 * Math.log(random())) * Math.cos(2 * Math.PI * random());
    const v = (1 + normal / Math.sqrt(9 * d)) ** 3;
    if (v > 0 && Math.log(random()) < normal * normal / 2 + d - d * v + d * Math.log(v)) return d * v;
  }
}
