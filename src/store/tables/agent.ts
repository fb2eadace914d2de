import { table } from "../table.ts";

/** Vectors of skills' texts, by the SHA-256 of model and text. */
export const embeddings = table({
  columns: { digest: "text", vector: "blob", expires_at: "int" },
  key: ["digest"],
});

export const conversations = table({
  columns: {
    tenant: "text",
    user_id: "text",
    id: "text",
    /** Sealed, as it is the start of the first message. */
    title: "blob",
    /** A sealed `ConversationState`. */
    state: "blob",
    /** Names the turn that may write, until `held_until`. */
    holder: "text",
    held_until: "int",
    created_at: "int",
    updated_at: "int",
    expires_at: "int",
  },
  key: ["tenant", "user_id", "id"],
});

/** Results too large to hand to a model whole. */
export const result_handles = table({
  columns: {
    tenant: "text",
    user_id: "text",
    session: "text",
    handle: "text",
    /** Sealed. */
    data: "blob",
    expires_at: "int",
  },
  key: ["tenant", "user_id", "session", "handle"],
});
