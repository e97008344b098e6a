import { chooseSandboxes } from "../sandbox_choice.ts";
import { whole } from "../options.ts";
import { defineUseCase } from "../use_case.ts";

export const useCase = defineUseCase({
  name: "sandbox reap-daytona",
  options: {
    scanLimit: {
      value: "n",
      description: "The most sandboxes to look at",
      number: whole(1, 500),
      default: 100,
    },
    deleteLimit: {
      value: "n",
      description: "The most sandboxes to delete",
      number: whole(1, 100),
      default: 20,
    },
  },
  readOnly: true,
  async run({ scanLimit, deleteLimit }, context) {
    const [{ provider, call }] = await chooseSandboxes(["harbor-daytona"], {}, context);
    return await provider.reapExpired!({ scan: scanLimit, remove: deleteLimit }, call);
  },
  exitCode: ({ unconfirmed }) => unconfirmed.length ? 2 : 0,
});
