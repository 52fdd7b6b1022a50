import type { PublicKey } from 'openpgp';
import type { SecretValues } from '../credentials.js';
import { permanentFailure } from '../failure.js';

const KEY_BLOCK = /-----BEGIN PGP PUBLIC KEY BLOCK-----[^]*?-----END PGP PUBLIC KEY BLOCK-----/g;
const SIGNATURE_HEADER = /(?<=\n)gpgsig(?:-sha256)? ([^\n]*\n(?: [^\n]*\n)*)/;

const refused = (message: string): Error => permanentFailure(message, 'VerificationFailed');

/** Rejects unless the commit object was signed by one of the keys in the Secret. */
export async function verifyCommit(sha: string, object: Buffer, secret: SecretValues): Promise<void> {
  const openpgp = await import('openpgp');
  const verificationKeys: PublicKey[] = [];
  for (const armoredKeys of Object.values(secret).flatMap((value) => value?.match(KEY_BLOCK) ?? [])) {
    verificationKeys.push(...(await openpgp.readKeys({ armoredKeys }).catch(() => [])));
  }
  if (verificationKeys.length === 0) throw refused('The Secret of spec.verify holds no armored OpenPGP public key');

  const text = object.toString('latin1');
  const [header, folded] = SIGNATURE_HEADER.exec(text.slice(0, text.indexOf('\n\n') + 1)) ?? [];
  if (!header || !folded) throw refused(`The commit ${sha} is not signed: it has no signature`);
  const signature = await openpgp.readSignature({ armoredSignature: folded.replaceAll('\n ', '\n') }).catch(() => {
    throw refused(`The signature of commit ${sha} is not an OpenPGP signature`);
  });
  const signers = signature.getSigningKeyIDs();
  if (!verificationKeys.some((key) => signers.some((signer) => key.getKeys(signer).length > 0))) {
    const ids = signers.map((signer) => signer.toHex().toUpperCase()).join(', ');
    throw refused(`The signature of commit ${sha} is by the key ${ids}, which is not in the Secret of spec.verify`);
  }
  const binary = new Uint8Array(Buffer.from(text.replace(header, ''), 'latin1'));
  const message = await openpgp.createMessage({ binary });
  // `null`: a committer's clock may be ahead of ours. The key must still have been valid when it signed.
  await openpgp
    .verify({ message, signature, verificationKeys, expectSigned: true, date: null })
    .catch((error: Error) => {
      throw refused(`The signature of commit ${sha} is not valid: ${error.message}`);
    });
}
