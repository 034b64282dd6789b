/** The sandbox has no operating system, so only the values that describe the sandbox itself exist. */

import process from "node:process";
import { errno, signals } from "unenv/node/internal/os/constants";

export default {
  EOL: "\n",
  constants: { errno, signals },
  endianness: () => "LE",
  availableParallelism: () => 1,
  platform: () => process.platform,
  arch: () => process.arch,
  type: () => "Linux",
  release: () => "",
  hostname: () => "localhost",
  // Packages compute paths from these while they load. A path exists only if the plugin is granted a directory there.
  homedir: () => process.env.HOME ?? "/",
  tmpdir: () => process.env.TMPDIR ?? "/tmp",
  // Node.js also returns no entries if the information is unavailable.
  cpus: () => [],
  networkInterfaces: () => ({}),
};
