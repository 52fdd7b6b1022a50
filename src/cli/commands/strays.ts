import pLimit from 'p-limit';
import type { HeldCopy } from '../../api/inspection.js';
import { LOCAL } from '../../api/v1alpha1/member-cluster.js';
import { describe } from '../../core/model/model.js';
import { InspectError, Inspector, UnidentifiedMember } from '../../inspect/inspector.js';
import { CommandError, confirm, counted, type Format, note, printData, say, Table } from '../output.js';
import type { CliSession } from '../session.js';

interface StraysOptions {
  delete?: boolean;
  yes?: boolean;
  owner?: string;
  output?: Format;
}

const MEMBERS_AT_ONCE = 8;

function rowOf({ member, kind, namespace = '-', name, owner, why = '' }: HeldCopy & { member: string }): string[] {
  return [member, kind, namespace, name, owner, why];
}

export async function strays(session: CliSession, options: StraysOptions, names: string[]): Promise<void> {
  const installation = await session.installation(options.delete ? 'write' : 'read');
  // Under a wrong id, another hub's copies would look like this one's strays.
  if (options.delete && installation.guessed) {
    throw new CommandError(
      "The service is not running, or you may not read its Lease, so give this hub's id with --hub-id.",
    );
  }
  const inspector = new Inspector(session.hub, installation);
  const registered = async (): Promise<string[]> => (await session.members()).map(({ metadata }) => metadata.name);
  const members = new Set(names.length > 0 ? names : [LOCAL, ...(await registered())]);

  let errors = 0;
  const reportError = (error: unknown): never[] => {
    if (!(error instanceof InspectError)) throw error;
    errors++;
    note(`error: ${error.message}`);
    return [];
  };
  const skipOrReport = (error: unknown): never[] => {
    if (names.length > 0 || !(error instanceof UnidentifiedMember)) return reportError(error);
    note(`Skipped: ${error.message}.`);
    return [];
  };
  const isAsked = ({ stray, owner, namespace }: HeldCopy): boolean =>
    stray &&
    (options.owner ?? owner).toLowerCase() === owner.toLowerCase() &&
    (session.options.namespace ?? namespace) === namespace;
  const lists = await pLimit(MEMBERS_AT_ONCE).map(members, async (member) =>
    (await inspector.copies(member).catch(skipOrReport)).filter(isAsked).map((copy) => ({ member, ...copy })),
  );
  const items = lists.flat();

  if (options.output) printData(options.output, { items });
  else if (items.length === 0 && errors === 0) note('No strays found.');
  else new Table(['MEMBER', 'KIND', 'NAMESPACE', 'NAME', 'OWNER', 'WHY']).print(items.map(rowOf));
  if (options.delete && items.length > 0) {
    await confirm(`Delete ${counted(items.length, 'object')}?`, options.yes);
    for (const { member, ...copy } of items) {
      const done = (): void => say(`${describe(copy.kind, copy)} deleted on ${member}`);
      await inspector.deleteStray(member, copy).then(done, reportError);
    }
  }
  if (errors > 0) process.exitCode = 1;
}
