const KEY = 'fleetcast.theme';

/** The system's colour scheme applies until the user picks a theme. */
export function applyTheme(): void {
  document.documentElement.style.colorScheme = localStorage.getItem(KEY) ?? '';
}

export function toggleTheme(): void {
  const system = matchMedia('(prefers-color-scheme: dark)').matches ? 'dark' : 'light';
  const next = (localStorage.getItem(KEY) ?? system) === 'dark' ? 'light' : 'dark';
  if (next === system) localStorage.removeItem(KEY);
  else localStorage.setItem(KEY, next);
  applyTheme();
}
