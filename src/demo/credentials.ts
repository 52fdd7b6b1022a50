import 'reflect-metadata';
import { generateKeyPairSync, KeyObject, randomUUID, webcrypto } from 'node:crypto';
import * as x509 from '@peculiar/x509';
import { LOOPBACK } from './ports.js';

/** PEM text. */
export interface KeyPair {
  cert: string;
  key: string;
}

/** Both are cluster admins. They differ so that the audit log tells the service's requests from the rest. */
export type User = 'admin' | 'fleetcast';

/** What the API servers of one fleet share. */
export interface Credentials {
  ca: string;
  caKey: string;
  /** Valid for 127.0.0.1, `localhost` and `kubernetes.default`. */
  server: KeyPair;
  serviceAccountKey: string;
  users: Record<User, KeyPair & { token: string }>;
}

// Elliptic keys take a millisecond to make, where RSA takes hundreds.
const ALGORITHM = { name: 'ECDSA', namedCurve: 'P-256', hash: 'SHA-256' };
const DAY_MS = 24 * 60 * 60 * 1000;

export async function createCredentials(): Promise<Credentials> {
  const common = {
    signingAlgorithm: ALGORITHM,
    notBefore: new Date(Date.now() - DAY_MS),
    notAfter: new Date(Date.now() + 365 * DAY_MS),
  };
  const caKeys = await generateKeys();
  const ca = await x509.X509CertificateGenerator.createSelfSigned({
    ...common,
    name: `CN=fleetcast-local-${randomUUID()}`,
    keys: caKeys,
    extensions: [
      new x509.BasicConstraintsExtension(true, undefined, true),
      new x509.KeyUsagesExtension(x509.KeyUsageFlags.keyCertSign, true),
    ],
  });

  async function issue(subject: string, extensions: x509.Extension[]): Promise<KeyPair> {
    const { publicKey, privateKey } = await generateKeys();
    const cert = await x509.X509CertificateGenerator.create({
      ...common,
      subject,
      issuer: ca.subject,
      publicKey,
      signingKey: caKeys.privateKey,
      extensions,
    });
    return { cert: `${cert.toString('pem')}\n`, key: toPem(privateKey) };
  }

  async function user(name: User): Promise<KeyPair & { token: string }> {
    const usage = new x509.ExtendedKeyUsageExtension([x509.ExtendedKeyUsage.clientAuth]);
    return { ...(await issue(`O=system:masters, CN=${name}`, [usage])), token: randomUUID() };
  }

  return {
    ca: `${ca.toString('pem')}\n`,
    caKey: toPem(caKeys.privateKey),
    server: await issue('CN=kube-apiserver', [
      new x509.ExtendedKeyUsageExtension([x509.ExtendedKeyUsage.serverAuth]),
      new x509.SubjectAlternativeNameExtension([
        { type: 'ip', value: LOOPBACK },
        { type: 'dns', value: 'localhost' },
        { type: 'dns', value: 'kubernetes.default' },
      ]),
    ]),
    serviceAccountKey: generateKeyPairSync('ec', { namedCurve: 'P-256' })
      .privateKey.export({ type: 'sec1', format: 'pem' })
      .toString(),
    users: { admin: await user('admin'), fleetcast: await user('fleetcast') },
  };
}

function generateKeys(): Promise<webcrypto.CryptoKeyPair> {
  return webcrypto.subtle.generateKey(ALGORITHM, true, ['sign', 'verify']);
}

function toPem(key: webcrypto.CryptoKey): string {
  return KeyObject.from(key).export({ type: 'pkcs8', format: 'pem' }).toString();
}
