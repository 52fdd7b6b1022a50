import { execFile, spawn, type ChildProcess } from 'node:child_process';
import { once } from 'node:events';
import { closeSync, existsSync, openSync, readFileSync } from 'node:fs';
import { guardedCleanup } from './cleanup.js';
import { eventually } from './wait.js';

const START_TIMEOUT_MS = 120_000;

export interface Exit {
  code: number | null;
  signal: NodeJS.Signals | null;
}

interface Launch {
  command: string;
  args: string[];
  env?: NodeJS.ProcessEnv;
  logFile: string;
}

/** A long-running program that can be stopped and started again, and that never outlives this process. */
export class Program {
  private run?: { child: ChildProcess; exit: Promise<Exit>; ended: AbortSignal };

  constructor(protected readonly launch: Launch) {}

  get pid(): number | undefined {
    return this.run?.child.pid;
  }

  get running(): boolean {
    return this.run?.ended.aborted === false;
  }

  get logFile(): string {
    return this.launch.logFile;
  }

  /** Starts the program without waiting for it to be of use. */
  async spawn(): Promise<void> {
    if (this.running) throw new Error(`${this.launch.command} is already running.`);
    const { command, args, env, logFile } = this.launch;
    // A file, since a pipe that we are too busy to read would block the program.
    const log = openSync(logFile, 'a');
    const child = spawn(command, args, { env, detached: true, stdio: ['ignore', log, log] });
    closeSync(log);
    if (child.pid === undefined) {
      const [cause] = (await once(child, 'error')) as [Error];
      throw new Error(`Cannot start ${command}: ${cause.message}`, { cause });
    }

    const killGroup = guardedCleanup('kill -s KILL -- "-$1"', String(child.pid));
    const ended = new AbortController();
    const exit = once(child, 'exit').then(async (): Promise<Exit> => {
      const { exitCode: code, signalCode: signal } = child;
      ended.abort();
      await killGroup();
      return { code, signal };
    });
    this.run = { child, exit, ended: ended.signal };
  }

  /** Resolves once the current run has ended. */
  exited(): Promise<Exit> {
    return this.run?.exit ?? Promise.resolve({ code: null, signal: null });
  }

  kill(): Promise<Exit> {
    this.run?.child.kill('SIGKILL');
    return this.exited();
  }

  terminate(): Promise<Exit> {
    this.run?.child.kill('SIGTERM');
    this.thaw();
    return this.exited();
  }

  /** Its sockets stay open and accept connections, but nothing answers. */
  freeze(): void {
    this.run?.child.kill('SIGSTOP');
  }

  thaw(): void {
    this.run?.child.kill('SIGCONT');
  }

  /** Standard output and error of every run so far. */
  output(): string {
    return existsSync(this.logFile) ? readFileSync(this.logFile, 'utf8') : '';
  }

  tail(lines = 20): string {
    return this.output().trimEnd().split('\n').slice(-lines).join('\n');
  }

  /** Fails, with the end of the log, as soon as the program ends. */
  async waitUntil(ready: () => unknown): Promise<void> {
    try {
      await eventually(ready, { timeoutMs: START_TIMEOUT_MS, signal: this.run?.ended });
    } catch (cause) {
      const outcome = this.running ? 'did not become ready' : 'ended before it was ready';
      throw new Error(`${this.launch.command} ${outcome}. Its log ends:\n${this.tail()}`, { cause });
    }
  }
}

export interface CommandResult {
  code: number;
  stdout: string;
  stderr: string;
}

export interface CommandOptions {
  input?: string;
  /** Added to this process's environment. */
  env?: NodeJS.ProcessEnv;
  cwd?: string;
  timeoutMs?: number;
}

/** Runs a short command to its end. A non-zero exit code is a result, not an error. */
export function runCommand(command: string, args: string[], options: CommandOptions = {}): Promise<CommandResult> {
  const { input, env, cwd, timeoutMs = 60_000 } = options;
  return new Promise((resolve, reject) => {
    const settings = { env: { ...process.env, ...env }, cwd, timeout: timeoutMs, maxBuffer: 256 * 1024 * 1024 };
    const child = execFile(command, args, settings, (error, stdout, stderr) => {
      const code = error ? error.code : 0;
      if (typeof code === 'number') resolve({ code, stdout, stderr });
      else reject(new Error(`${command} did not finish: ${error?.message}`, { cause: error }));
    });
    // A command may end without reading its input.
    child.stdin?.on('error', () => undefined).end(input);
  });
}

/** The standard output of a command that has to succeed. */
export async function outputOf(result: Promise<CommandResult>): Promise<string> {
  const { code, stdout, stderr } = await result;
  if (code !== 0) throw new Error(`A command ended with code ${code}: ${stderr.trim()}`);
  return stdout;
}
