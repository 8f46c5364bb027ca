// node trace_processor.js FOLDER REQUESTS: gives a file of RPC messages to Perfetto's trace processor, and prints its
// replies. FOLDER has the viewer's WebAssembly build, which expects to be a browser's worker.
const fs = require('fs');
const path = require('path');
const vm = require('vm');

const [folder, requests] = process.argv.slice(2);
const worker = vm.createContext({
  console: {log() {}, warn: console.error, error: console.error},
  performance, setTimeout, TextDecoder, URL, Uint8Array,
  crypto: require('crypto').webcrypto,
  location: {href: 'file:///'},
  WorkerGlobalScope: class {},
  XMLHttpRequest: class {
    open(method, name) { this.response = fs.readFileSync(path.join(folder, name)); }
    send() {}
  },
});
worker.self = worker;
vm.runInContext(fs.readFileSync(path.join(folder, 'engine_bundle.js'), 'utf8'), worker);
setTimeout(() => {
  const port = {postMessage: (reply) => process.stdout.write(reply)};
  worker.onmessage({data: port});
  port.onmessage({data: fs.readFileSync(requests)});
});
