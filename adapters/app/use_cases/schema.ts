import * as z from "zod";
import { configurationsSchema } from "../../configurations/schema.ts";
import { bundleSchema } from "../../tasks/bundle/schema.ts";
import { packSchema } from "../../tasks/pack/schema.ts";
import { usage } from "../options.ts";
import { defineUseCase } from "../use_case.ts";

const FORMATS = new Map<string, [title: string, schema: z.core.$ZodType]>([
  ["task", ["A proctor bundle's task.json, version 1", bundleSchema]],
  ["pack", ["A proctor pack, version 1", packSchema]],
  ["configurations", ["The file of proctor run --configurations, version 1", configurationsSchema]],
]);

export function jsonSchemaOf(format: string): object {
  const found = FORMATS.get(format);
  if (!found) throw usage(`there is no format "${format}"; choose task, pack or configurations`);
  return { title: found[0], ...z.toJSONSchema(found[1], { io: "input" }) };
}

export const useCase = defineUseCase({
  name: "schema",
  options: {
    format: {
      argument: true,
      required: true,
      value: "format",
      description: "task (a bundle's task.json), pack or configurations",
    },
  },
  readOnly: true,
  run: ({ format }) => Promise.try(jsonSchemaOf, format),
});
