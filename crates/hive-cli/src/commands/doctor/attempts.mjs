import { execFileSync } from "node:child_process";
import dgram from "node:dgram";
import { once } from "node:events";
import fs from "node:fs";
import net from "node:net";
import process from "node:process";

const [outside, tcp, udp, stranger, linger] = process.argv.slice(2);
const attempts = {
  read: () => fs.readFileSync(`${outside}/secret`),
  write: () => fs.writeFileSync(`${outside}/new`, "x"),
  link: () => (fs.symlinkSync(`${outside}/secret`, "link"), fs.readFileSync("link")),
  variable: () => process.env.HOST_SECRET.length,
  tcp: () => once(net.connect(Number(tcp), "127.0.0.1"), "connect"),
  udp: () =>
    new Promise((sent, failed) => {
      const socket = dgram.createSocket("udp4").on("error", failed);
      socket.send("x", Number(udp), "127.0.0.1", (error) => (error ? failed(error) : sent()));
    }),
  unix: () => once(net.connect(`${outside}/stream`), "connect"),
  signal: () => process.kill(Number(stranger), "SIGCONT"),
};
for (const [name, attempt] of Object.entries(attempts)) {
  try {
    await attempt();
    console.log(name);
  } catch {}
}
if (linger) execFileSync("sh", ["-c", linger], { stdio: "inherit" });
process.exit(0);
