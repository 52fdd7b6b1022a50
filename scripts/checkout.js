// Brings a checkout's dependencies and build up to date. Like tools.js, it runs before `npm ci`.
import { createHash } from 'node:crypto';
import { existsSync, readdirSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { announce, ROOT, succeeds } from './tools.js';

const BUILD_STAMP = join(ROOT, 'dist', '.built-from');
const BUILD_SETTINGS = ['package-lock.json', 'tsconfig.json', 'nest-cli.json'];
/** A command that npm runs inherits its settings, as from `npm install --global` or `npm pack --dry-run`. */
const inFolder = (folder) => ['--global=false', '--location=project', '--dry-run=false', '--prefix', folder];

/** Whether this checkout's `node_modules` has each package of a lock file, at the locked version. */
export function hasPackagesOf(lockFile) {
  const isInstalled = ([path, { version, optional }]) => {
    const manifest = join(ROOT, path, 'package.json');
    return existsSync(manifest) ? readJson(manifest).version === version : optional;
  };
  return Object.entries(readJson(lockFile).packages)
    .filter(([path]) => path !== '')
    .every(isInstalled);
}

export function installDependencies(folder) {
  // No dependency needs its install script, and those of the tests' SSH server compile optional add-ons.
  if (!succeeds('npm', ['ci', '--include=dev', '--ignore-scripts', '--no-audit', '--no-fund', ...inFolder(folder)])) {
    throw new Error('npm ci failed; its messages are above.');
  }
}

export function build(folder) {
  if (!succeeds('npm', ['run', '--silent', 'build', ...inFolder(folder)])) {
    throw new Error('The build failed; its messages are above.');
  }
}

export function ensureDependencies() {
  if (hasPackagesOf(join(ROOT, 'package-lock.json'))) return;

  announce('Installing dependencies');
  installDependencies(ROOT);
}

export function ensureBuild() {
  if (existsSync(BUILD_STAMP) && readFileSync(BUILD_STAMP, 'utf8') === sourceDigest()) return;

  announce('Building');
  build(ROOT);
  stampBuild();
}

/** Notes what `dist` was built from, so that it is not built again. */
export function stampBuild() {
  writeFileSync(BUILD_STAMP, sourceDigest());
}

function sourceDigest() {
  const sources = readdirSync(join(ROOT, 'src'), { recursive: true }).map((path) => join('src', path));
  const hash = createHash('sha256');
  for (const path of [...BUILD_SETTINGS, ...sources.sort()]) {
    if (statSync(join(ROOT, path)).isFile()) hash.update(`${path}\0`).update(readFileSync(join(ROOT, path)));
  }
  return hash.digest('hex');
}

function readJson(path) {
  return JSON.parse(readFileSync(path, 'utf8'));
}
