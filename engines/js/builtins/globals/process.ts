import { requireBuiltin } from "../../kernel/api.ts";

export const process = requireBuiltin("node:process");
