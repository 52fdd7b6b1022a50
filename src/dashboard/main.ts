import type { Identity } from '../api/rest.js';
import { Client, HttpError } from './client.js';
import { byId, fillIfChanged } from './dom.js';
import { FleetView } from './fleet-view.js';
import { applyTheme, toggleTheme } from './theme.js';

const POLL_MS = 2000;
/** These keys are in sessionStorage, so that closing the tab forgets the token. */
const TOKEN = 'fleetcast.token';
const SIGN_OUT_REASON = 'fleetcast.farewell';

const form = byId('sign-in', HTMLFormElement);
const tokenField = byId('token', HTMLInputElement);

/** Reloads the page, so that none of the last user's data stays in it. */
function signOut(why = ''): void {
  sessionStorage.removeItem(TOKEN);
  sessionStorage.setItem(SIGN_OUT_REASON, why);
  location.reload();
}

function askForToken(why: string): void {
  form.hidden = false;
  byId('sign-in-error', HTMLElement).textContent = why;
  tokenField.select();
}

function showConnection(state: 'Succeeded' | 'Failed', text: string): void {
  const element = byId('connection', HTMLElement);
  element.dataset.state = state;
  fillIfChanged(element, text);
  document.body.classList.toggle('stale', state === 'Failed');
}

async function keepPolling(view: FleetView): Promise<void> {
  for (;;) {
    try {
      if (!document.hidden) await view.poll();
      showConnection('Succeeded', 'Live');
    } catch (error) {
      if (error instanceof HttpError && error.status === 401) return signOut(error.message);
      showConnection('Failed', `Out of date: ${(error as Error).message}`);
    }
    await new Promise((resolve) => setTimeout(resolve, POLL_MS));
  }
}

async function signIn(token: string): Promise<void> {
  if (!/^[!-~]+$/.test(token)) return askForToken('A token is one word of ASCII characters.');
  const client = new Client(token);
  form.inert = true;
  const identity = await client.call<Identity>('/whoami').catch((error: Error) => error);
  form.inert = false;
  if (identity instanceof Error) return askForToken(identity.message);
  sessionStorage.setItem(TOKEN, token);
  form.remove();
  byId('username', HTMLElement).textContent = identity.username;
  byId('sign-out', HTMLElement).hidden = false;
  await keepPolling(new FleetView(client));
}

applyTheme();
byId('theme', HTMLElement).addEventListener('click', toggleTheme);
byId('sign-out', HTMLElement).addEventListener('click', () => signOut());
form.addEventListener('submit', (event) => {
  event.preventDefault();
  void signIn(tokenField.value.trim().replace(/^bearer\s+/i, ''));
});

const stored = sessionStorage.getItem(TOKEN);
if (stored) void signIn(stored);
else askForToken(sessionStorage.getItem(SIGN_OUT_REASON) ?? '');
sessionStorage.removeItem(SIGN_OUT_REASON);
