import { createHash, X509Certificate } from 'node:crypto';
import ipaddr from 'ipaddr.js';
import { unlessThrown } from '../../unless-thrown.ts';
import type { ClusterSettings } from './cluster-settings.ts';
import { firstHost, hostOf } from './ranges.ts';

/** Times are in milliseconds. `left` is by the host's clock, and negative once it has expired. */
export interface Certificate {
  path: string;
  subject: string;
  ends: number;
  lifetime: number;
  left: number;
}

/** A short-lived certificate is not due until its last third, or every apply would renew it. */
export function isDue({ left, lifetime }: Certificate, days: number): boolean {
  return left < Math.min(days * 86_400_000, lifetime / 3);
}

export function canonicalNames(names: readonly string[]): string[] {
  return [...new Set(names.map((name) => (ipaddr.isValid(name) ? ipaddr.parse(name).toString() : name)))].sort();
}

export function namesIn(certificate: Buffer): string[] {
  const entries = new X509Certificate(certificate).subjectAltName?.split(', ') ?? [];
  return canonicalNames(entries.map((entry) => entry.slice(entry.indexOf(':') + 1)));
}

/** The names that kubeadm gives every API server's certificate. */
export function automaticNames(
  { name, ip, endpoint }: { name: string; ip: string; endpoint: string },
  settings: Pick<ClusterSettings, 'kubernetes_dns_domain' | 'kubernetes_service_cidr'>,
): string[] {
  const service = ['kubernetes', 'kubernetes.default', 'kubernetes.default.svc'];
  service.push(`kubernetes.default.svc.${settings.kubernetes_dns_domain}`);
  return [name, ...service, ip, firstHost(settings.kubernetes_service_cidr), hostOf(endpoint)];
}

/** Undefined for what is none: a run that died may have left half a file. */
export function parseCertificate(pem: Buffer | string): X509Certificate | undefined {
  return unlessThrown(() => new X509Certificate(pem));
}

/** Of the CA's public key, as in `kubeadm join --discovery-token-ca-cert-hash`. It outlasts a renewed certificate. */
export function fingerprint(certificate: Buffer): string | undefined {
  const key = parseCertificate(certificate)?.publicKey.export({ type: 'spki', format: 'der' });
  return key && `sha256:${createHash('sha256').update(key).digest('hex')}`;
}

/** The node that a kubelet's certificate is for. */
export function nodeNameIn({ subject }: { subject: string }): string | undefined {
  return /^CN=system:node:(.*)/m.exec(subject)?.[1];
}
