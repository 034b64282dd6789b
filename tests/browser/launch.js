import { execSync } from "node:child_process";
import { chromium } from "playwright-core";

// Launches the system's Chromium, restricted to the loopback address.
export const launchBrowser = () =>
  chromium.launch({
    executablePath: execSync("command -v chromium", { encoding: "utf8" }).trim(),
    args: ["--no-proxy-server", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"],
  });
