// Runs a driver in child processes, and calls their methods over IPC.
import { fork } from "node:child_process";
import { on, once } from "node:events";

/** @typedef {Record<string, (argument?: any) => Promise<any>>} Methods */
/** @typedef {{ handled: number, pickups: number[] }} Progress */

const PROGRESS_INTERVAL_MS = 5;

/**
 * Resolves once every child has loaded its modules and is ready for calls.
 * @param {number} processCount
 * @param {Progress} progress Accumulates the children's progress.
 * @returns {Promise<((method: string, argument?: unknown) => Promise<any>)[]>} One caller for each child.
 */
export function forkChildren(processCount, progress) {
  const forkChild = async () => {
    const child = fork(process.argv[1], process.argv.slice(2));
    child.on("exit", (code, signal) => {
      throw new Error(`worker process ${child.pid} exited early with ${signal ?? code}`);
    });
    child.on("message", (/** @type {Progress & { reply?: { result: unknown } }} */ message) => {
      progress.handled += message.handled;
      progress.pickups.push(...message.pickups);
      if (message.reply) child.emit("reply", message.reply.result);
    });
    await once(child, "reply");
    return async (/** @type {string} */ method, /** @type {unknown} */ argument) => {
      child.send({ method, argument });
      const [result] = await once(child, "reply");
      return result;
    };
  };
  return Promise.all(Array.from({ length: processCount }, forkChild));
}

/**
 * The child's side. It runs until the parent exits.
 * @param {Methods} methods
 * @param {Progress} progress Reset whenever it is sent to the parent.
 * @returns {Promise<void>}
 */
export async function serveParent(methods, progress) {
  const sendProgress = (/** @type {{ result: unknown } | undefined} */ reply) => {
    if (!reply && !progress.handled) return;
    process.send?.({ ...progress, reply }, (/** @type {Error | null} */ error) => error && process.exit(0));
    Object.assign(progress, { handled: 0, pickups: [] });
  };
  process.on("disconnect", () => process.exit(0));
  setInterval(sendProgress, PROGRESS_INTERVAL_MS);
  sendProgress({ result: null });
  for await (const [{ method, argument }] of on(process, "message")) {
    sendProgress({ result: await methods[method](argument) });
  }
}
