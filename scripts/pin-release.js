// Writes test/fixtures/release/COMMIT from that commit's build. See docs/releases.md.
// Usage: pin-release.js COMMIT
import '../test/support/load-typescript.js';

const { pin } = await import('../test/release/pin.js');
await pin(process.argv[2] ?? '');
