// The client needs a TCP socket.

import { Redis } from "ioredis";

export default (job) => new Redis(job.args.origin).get("key");
