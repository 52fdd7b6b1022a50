import '../support/load-typescript.js';

await import('./command.js');
