/** A stand-in for an agent, which Node runs in a sandbox: `node gateway_client.js CONVERSATIONS TURNS PROMPT_BYTES`. */
import { request } from "node:http";

const [conversations, turns, promptBytes] = process.argv.slice(2).map(Number);

function post(body) {
  return new Promise((resolve, reject) => {
    request(`${process.env.OPENAI_BASE_URL}/chat/completions`, { method: "POST" }, async (response) => {
      let text = "";
      for await (const piece of response.setEncoding("utf8")) text += piece;
      if (text.endsWith("data: [DONE]\n\n")) resolve(text);
      else reject(new Error(`HTTP ${response.statusCode}: ${text.slice(-200)}`));
    }).on("error", reject).end(JSON.stringify(body));
  });
}

const filler = (label, bytes) => `${label}\n`.padEnd(bytes, "A line of a file, as a tool shows it.\n");

async function converse(_, number) {
  const messages = [{ role: "user", content: filler(`Task ${number}`, promptBytes) }];
  const tools = [{ type: "function", function: { name: "bash" } }];
  for (let turn = 0; turn < turns; turn++) {
    const stream = await post({ model: "m", stream: true, messages, tools });
    const deltas = stream.match(/(?<=^data: )\{.*/gm).map((data) => JSON.parse(data).choices[0]?.delta ?? {});
    const tool_calls = deltas.flatMap((delta) => delta.tool_calls ?? []);
    messages.push(
      { role: "assistant", content: deltas.map(({ content }) => content).join(""), tool_calls },
      { role: "tool", tool_call_id: tool_calls[0].id, content: filler(`Result ${turn}`, 2000) },
    );
  }
}

await Promise.all(Array.from({ length: conversations }, converse));
process.stdout.write(String(Date.now()));
