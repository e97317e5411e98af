import { appendFile } from "node:fs/promises";
import { defineDebugTool } from "@retake/tool-sdk";

const saveNote = defineDebugTool({
  name: "save_note",
  sideEffectLevel: "write",
  defaultReplayPolicy: "reuse_result",
  async execute({ file, text }) {
    await appendFile(file, `${text}\n`);
    return { saved: text };
  },
});

export default {
  id: "notes",
  register(api) {
    api.registerTool({
      name: saveNote.name,
      label: "Save note",
      description: "Appends a line of text to a file.",
      parameters: {
        type: "object",
        properties: { file: { type: "string" }, text: { type: "string" } },
        required: ["file", "text"],
      },
      async execute(_callId, params, signal) {
        const result = await saveNote.execute(params, signal);
        return { content: [{ type: "text", text: JSON.stringify(result) }], details: result };
      },
    });
  },
};
