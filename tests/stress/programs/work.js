// Workers, libuv's pool, a signal, files and a child.
const { Worker, isMainThread, parentPort, workerData } = require("worker_threads");
const { once } = require("events");

async function main() {
  const workers = [1, 2, 3].map((seed) => once(new Worker(__filename, { workerData: seed }), "message"));
  console.log((await Promise.all(workers)).join());
  await require("fs").promises.writeFile("written", Buffer.alloc(123456));
  console.log(require("child_process").execFileSync("wc", ["-c", "written"]).toString());
  const alive = setInterval(() => {}, 1000);
  process.on("SIGUSR2", () => clearInterval(alive));
  process.kill(process.pid, "SIGUSR2");
}

if (isMainThread) {
  main();
} else {
  const text = JSON.stringify(Array.from({ length: 200000 }, (_, index) => index * workerData));
  parentPort.postMessage(require("crypto").createHash("sha1").update(require("zlib").gzipSync(text)).digest("hex"));
}
