import { fromCents, toCents } from "./money.js";

/** What each person pays, in the order of `people`. */
export function splitBill(amount, people) {
  if (people.length === 0) throw new RangeError("nobody is there to pay");
  const total = toCents(amount);
  const share = Math.round(total / people.length);
  return people.map((name) => ({ name, pays: fromCents(share) }));
}
