// Builds an earlier commit of this repository, once, and prints the folder of that build.
// Usage: build-release.js COMMIT
import { execFileSync, spawnSync } from 'node:child_process';
import {
  existsSync,
  lstatSync,
  mkdirSync,
  mkdtempSync,
  readFileSync,
  realpathSync,
  renameSync,
  rmSync,
  symlinkSync,
  writeFileSync,
} from 'node:fs';
import { dirname, join } from 'node:path';
import { build, hasPackagesOf, installDependencies } from './checkout.js';
import { announce, ROOT, toolsFolder } from './tools.js';

const [commit] = process.argv.slice(2);

try {
  if (!/^[0-9a-f]{7,40}$/.test(commit)) throw new Error('Usage: build-release.js COMMIT');
  const folder = join(toolsFolder(), 'releases', commit);
  if (!isUsable(folder)) buildInto(folder);
  console.log(folder);
} catch (error) {
  console.error(error.message);
  process.exit(1);
}

/** A build that borrows this checkout's packages goes out of date when one of them changes. */
function isUsable(folder) {
  const packages = join(folder, 'node_modules');
  if (!existsSync(packages)) return false;
  return !lstatSync(packages).isSymbolicLink() || hasPackagesOf(join(folder, 'package-lock.json'));
}

function buildInto(folder) {
  if (spawnSync('git', ['cat-file', '-e', `${commit}^{commit}`], { cwd: ROOT }).status !== 0) {
    throw new Error(
      `The release ${commit} is built from Git history, and this checkout lacks that commit. ` +
        'In a shallow clone, run "git fetch --unshallow". In a copy with no history, clone the repository.',
    );
  }

  announce(`Building the release ${commit}`);
  mkdirSync(dirname(folder), { recursive: true });
  // Renamed only once it is whole, so that an interrupted build is never used.
  const draft = mkdtempSync(`${folder}-`);
  try {
    const input = execFileSync('git', ['archive', commit], { cwd: ROOT, maxBuffer: Infinity });
    execFileSync('tar', ['-x', '-f', '-', '-C', draft], { input });
    if (hasPackagesOf(join(draft, 'package-lock.json'))) {
      symlinkSync(realpathSync(join(ROOT, 'node_modules')), join(draft, 'node_modules'));
    } else {
      installDependencies(draft);
    }
    skipTypeCheck(draft);
    build(draft);
    rmSync(folder, { recursive: true, force: true });
    renameSync(draft, folder);
  } finally {
    rmSync(draft, { recursive: true, force: true });
  }
}

/** The types were checked before the release. That takes most of a build's time, and changes nothing in its output. */
function skipTypeCheck(folder) {
  const file = join(folder, 'tsconfig.json');
  const settings = JSON.parse(readFileSync(file, 'utf8'));
  writeFileSync(file, JSON.stringify({ ...settings, compilerOptions: { ...settings.compilerOptions, noCheck: true } }));
}
