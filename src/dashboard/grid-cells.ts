/** What one cell of the grid shows. Row 0 holds the members' names, and column 0 the owners'. */
import { fillIfChanged, h } from './dom.js';
import { type Column, keyOf, type Row, type Table } from './table.js';

/** A sign as well as a colour, for those who cannot tell the colours apart. */
const SIGNS = { Succeeded: '✓', Pending: '…', Failed: '!' };

export interface Cell {
  element: HTMLElement;
  row: number;
  column: number;
}

function label(cell: HTMLElement, state: string, text: string): void {
  // Writing a state that is already there would still have the browser restyle the cell.
  if (cell.dataset.state !== state) cell.dataset.state = state;
  cell.title = text;
  cell.ariaLabel = text;
}

function paintMember(cell: HTMLElement, { name, ready, reason, failed, pending }: Column): void {
  let [state, note] = ['Succeeded', ready ? 'Ready' : ''];
  if (pending > 0) [state, note] = ['Pending', `${pending} pending`];
  if (failed > 0) [state, note] = ['Failed', `${failed} failed`];
  if (ready === false) [state, note] = ['Failed', reason ?? 'Not ready'];
  label(cell, state, note ? `${name}: ${note}` : name);
  fillIfChanged(cell, h('b', {}, name), h('small', {}, note));
}

function paintOwner(cell: HTMLElement, { owner, state }: Row): void {
  label(cell, state, `${keyOf(owner)}: ${state}${owner.suspended ? ', suspended' : ''}`);
  const namespace = owner.namespace && h('span', { class: 'muted' }, `${owner.namespace} / `);
  const name = h('span', {}, namespace, h('b', {}, owner.name));
  fillIfChanged(cell, name, owner.suspended && h('em', {}, 'suspended'), h('small', {}, owner.kind));
}

export function paintCell({ element: cell, ...position }: Cell, table: Table, compact: boolean): void {
  const [row, column] = [table.rows[position.row - 1], table.columns[position.column - 1]];
  if (row && column) {
    const meaning = table.legend[row.owner.cells.charAt(column.index)];
    label(cell, meaning?.state ?? '', `${row.owner.name} on ${column.name}: ${meaning?.reason ?? 'not placed'}`);
    const text = meaning ? (compact ? SIGNS[meaning.state] : meaning.reason) : '';
    if (cell.textContent !== text) cell.textContent = text;
  } else if (row) {
    paintOwner(cell, row);
  } else if (column) {
    paintMember(cell, column);
  } else {
    const count = (n: number, noun: string): string => `${n.toLocaleString()} ${noun}${n === 1 ? '' : 's'}`;
    fillIfChanged(cell, `${count(table.rows.length, 'object')} on ${count(table.columns.length, 'member')}`);
  }
}
