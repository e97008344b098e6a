import * as z from "zod";
import { Bare } from "../yaml.ts";

/** Each field reads an unquoted or quoted scalar as the kind of value that it wants. */

export function text<T extends z.ZodType>(schema: T) {
  return z.preprocess((given) => given instanceof Bare ? given.text : given, schema);
}

export function number(schema: z.ZodNumber) {
  return z.preprocess((given) => {
    if (given instanceof Bare) return Number(given.value);
    return typeof given === "string" && given.trim() && !isNaN(Number(given)) ? Number(given) : given;
  }, schema);
}

export const flag = z.preprocess((given) => {
  const word = given instanceof Bare ? given.text : given;
  if (typeof word !== "string") return given;
  if (/^(true|yes|on|t|y|1)$/i.test(word)) return true;
  return /^(false|no|off|f|n|0)$/i.test(word) ? false : word;
}, z.boolean());

export const someText = text(z.string().min(1));

export const ID = "[A-Za-z0-9][A-Za-z0-9._-]*";
export const id = text(
  z.string().regex(
    new RegExp(`^${ID}$`),
    "must start with a letter or digit, then hold only those and . _ -",
  ),
);

export function optional<T extends z.ZodType>(schema: T) {
  return schema.nullable().default(null);
}

export function mapping<Shape extends z.ZodRawShape>(shape: Shape) {
  return text(z.strictObject(shape));
}

/** A long list is read only as far as its first wrong item, so that a flood of mistakes costs no memory. */
export function list<T extends z.ZodArray>(schema: T) {
  return z.preprocess((given) => {
    if (!Array.isArray(given) || given.length < 100) return given;
    return given.slice(0, given.findIndex((item) => !z.validate(schema.element, item)) + 1 || given.length);
  }, schema);
}
