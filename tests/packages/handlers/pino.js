import pino from "pino";

export default async () => {
  const lines = [];
  const logger = pino({ base: null, timestamp: false, redact: ["password"] }, { write: (line) => lines.push(line) });
  logger.child({ job: 1 }).info({ password: "secret" }, "Hello %s", "Zoë");
  pino.destination().write("Standard output is writable\n");
  return { lines };
};
