import { styleText } from 'node:util';
import { outputOf, runCommand, type CommandOptions } from '../program.js';
import { fleetcast } from '../service.js';

/** Prints the demo: headings, remarks, and commands with what they really answered. */
export class Narrator {
  private steps = 0;

  heading(text: string): void {
    console.log(`\n${styleText('bold', `${++this.steps}. ${text}`)}`);
  }

  say(text: string): void {
    console.log(text.replace(/^(?=.)/gm, '   '));
  }

  /** Shows a command and its output, and fails if the command does. */
  async run(program: 'kubectl' | 'fleetcast', args: string[], options: CommandOptions): Promise<void> {
    this.say(styleText('cyan', `$ ${program} ${args.map(shellWord).join(' ')}`));
    const result = program === 'fleetcast' ? fleetcast(args, options) : runCommand(program, args, options);
    this.say((await outputOf(result)).trimEnd() || '(none)');
  }
}

/** Quotes a word so that it can be pasted into a shell. */
export function shellWord(word: string): string {
  return /^[\w@%+=:,./-]+$/.test(word) ? word : `'${word.replaceAll("'", `'\\''`)}'`;
}
