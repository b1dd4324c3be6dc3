// Python in Pyodide: node pyodide.mjs FOLDER CODE. FOLDER is what .ci/install-pyodide made.
// The project is at /project, and the packages of FOLDER can be imported.
import { join } from "node:path";
import { fileURLToPath, pathToFileURL } from "node:url";

const [folder, code] = process.argv.slice(2);
const { loadPyodide } = await import(pathToFileURL(join(folder, "node_modules/pyodide/pyodide.mjs")));
const python = await loadPyodide({ env: { PYTHONPATH: "/project:/site" } });
const project = fileURLToPath(new URL("../..", import.meta.url));
for (const [place, root] of [["/project", project], ["/site", join(folder, "site")]]) {
  python.FS.mkdir(place);
  python.FS.mount(python.FS.filesystems.NODEFS, { root }, place);
}
try {
  python.runPython(`import importlib; importlib.invalidate_caches()\n${code}`);
} catch (error) {
  console.error(error.message);
  process.exit(1);
}
