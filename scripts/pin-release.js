// Writes test/fixtures/release/COMMIT from that commit's build. See docs/releases.md.
// Usage: pin-release.js COMMIT
import { existsSync, readFileSync } from 'node:fs';
import { registerHooks } from 'node:module';
import ts from 'typescript';

const compilerOptions = { target: 'es2024', module: 'esnext' };

// The code is shared with the tests, so it is loaded as jest does: `.js` imports are found as `.ts`, and transpiled.
registerHooks({
  resolve(specifier, context, next) {
    const source = specifier.startsWith('.') && new URL(specifier.replace(/\.js$/, '.ts'), context.parentURL);
    const ours = source && !source.pathname.includes('/node_modules/') && existsSync(source);
    return next(ours ? source.href : specifier, context);
  },
  load(url, context, next) {
    if (!url.endsWith('.ts')) return next(url, context);
    const { outputText } = ts.transpileModule(readFileSync(new URL(url), 'utf8'), { compilerOptions });
    return { format: 'module', source: outputText, shortCircuit: true };
  },
});

const { pin } = await import('../test/release/pin.js');
await pin(process.argv[2] ?? '');
