/** A deprecated module that `graceful-fs` and others still import. Only the file system's constants apply to the sandbox. */

import fs from "node:fs";

export default { ...fs.constants };
