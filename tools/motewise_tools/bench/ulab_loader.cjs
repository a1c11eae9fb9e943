// Runs Python on MicroPython's wasm build from npm. Standard input is JSON: `build`, the package and
// its wasm file; `steps`, the scripts to run; and `folders`, pairs of a host folder and the place
// where the scripts find a copy of it.
const fs = require("node:fs");
const path = require("node:path");
const { pathToFileURL } = require("node:url");

function copy(files, from, to) {
  files.mkdirTree(to);
  for (const entry of fs.readdirSync(from, { withFileTypes: true })) {
    const source = path.join(from, entry.name);
    if (entry.isDirectory()) copy(files, source, `${to}/${entry.name}`);
    else files.writeFile(`${to}/${entry.name}`, fs.readFileSync(source));
  }
}

async function main() {
  const { build, steps, folders } = JSON.parse(fs.readFileSync(0, "utf8"));
  const loader = require.resolve(build[0]);
  const { loadMicroPython } = await import(pathToFileURL(loader));
  const python = await loadMicroPython({
    url: path.join(path.dirname(loader), build[1]),
    pystack: 16384,
    stdout: console.log,
    stderr: console.error,
  });
  for (const [from, to] of folders) copy(python.FS, from, to);
  for (const step of steps) python.runPython(step);
}

main().catch((error) => {
  console.error(error.message);
  process.exit(1);
});
